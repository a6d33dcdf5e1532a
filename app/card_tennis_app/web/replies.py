"""JSON replies, and every failure in a player's words. The details go to the server's terminal."""

import html
import json

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from card_tennis_env import CardTennisError, IllegalAction
from card_tennis_env.game import Say

from ..console import note
from ..matches.record import Damaged, NotSaved
from ..matches.session import AgentFault
from ..translation import LANGUAGES, Refusal, speaker


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    pass


class Stale(Refusal):
    pass


class TooLarge(Refusal):
    pass


class TooMany(Refusal):
    pass


_STATUS = {Forbidden: 403, NotFound: 404, Stale: 409, TooLarge: 413, TooMany: 429, NotSaved: 507}
_PAGE = (
    '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta name="color-scheme" content="dark"><title>{0}</title><h2>{0}</h2>'
)
EXPECTED = (CardTennisError, HTTPException, RequestValidationError, OSError)


def reply(content: object, status: int = 200) -> Response:
    """Return JSON in ASCII, since a record or a file's name may hold text that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")


async def refuse(request: Request, error: Exception) -> Response:
    status, text = _worded(error, _speaker_for(request))
    if isinstance(error, AgentFault | Damaged | OSError):
        note(str(error))
    if "text/html" in request.headers.get("accept", ""):  # someone has followed a link, and no page will word it
        return HTMLResponse(_PAGE.format(html.escape(text)), status)
    return reply({"error": text, "replace": error.seat} if isinstance(error, AgentFault) else {"error": text}, status)


def _speaker_for(request: Request) -> Say:
    asked = request.query_params.get("lang") or request.headers.get("accept-language", "")[:2]
    return speaker(asked if asked in LANGUAGES else "en")


def _worded(error: Exception, say: Say) -> tuple[int, str]:
    match error:
        case Refusal():
            return _STATUS.get(type(error), 400), error.worded(say)
        case AgentFault():
            return 400, say("That Bot has moved, or cannot play this match. Pick another.")
        case Damaged():
            return 400, error.brief.worded(say)
        case IllegalAction():
            return 400, say("That shot cannot be played now.")
        case CardTennisError():
            return 400, say("Those options cannot be played. Change them, or reload the page.")
        case RequestValidationError():
            return 400, say("That request is not well formed.")
        case HTTPException():
            return error.status_code, say("There is no such page.")
        case OSError():
            return 507, say("The match's file cannot be read.")
    return 500, say("Something went wrong. Your match is saved.")
