"""Rematches between friends. Their records are `NAME~2.json` and so on, after the first, so one link opens all."""

import re
from pathlib import Path
from typing import NamedTuple

from card_tennis_env.game.umpire import Say

from .store import Store, id_of
from .summary import Summary

_REMATCH = re.compile(r"(.+)~([2-9]|[1-9][0-9]{1,5})", re.DOTALL)


class Meeting(NamedTuple):
    first: str  # the id of the friends' first match
    number: int  # counted from 1


def meeting(name: str) -> Meeting:
    found = _REMATCH.fullmatch(name)
    return Meeting(found[1], int(found[2])) if found else Meeting(name, 1)


def rematch_path(path: Path) -> Path:
    first, number = meeting(path.stem)
    return path.with_stem(f"{first}~{number + 1}")


def latest_meeting(store: Store, first: str) -> str:
    """Return the id of the last rematch, or else of the first match."""
    names = (name for name in map(id_of, store.files()) if meeting(name).first == first)
    return max(names, key=meeting, default=first)


def between_friends(match: Summary, say: Say) -> str | None:
    """Return what tells one match between two people from another, in a listing."""
    if len(match.record.people) < 2:
        return None
    if match.record.screens == 1:
        return say("a friend, on this screen")
    number = meeting(id_of(match.path)).number
    return say("a friend, by link") if number == 1 else say("a friend, by link, rematch {}", number - 1)
