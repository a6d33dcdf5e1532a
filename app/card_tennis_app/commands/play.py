"""play, replay and habits."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..console import note
from .options import AGENT, Language, Options, rules_for, with_rule_flags

if TYPE_CHECKING:
    from card_tennis_env import CardTennisError


@with_rule_flags
def play(
    options: Options,
    agent: Annotated[str | None, Argument(help=f"Your opponent: human, {AGENT}. Default: champion.")] = None,
    against: Annotated[str | None, Option(help="The same; with AGENT too, you watch the two play.")] = None,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
    lan: Annotated[bool, Option("--lan", help="For --web: let in other devices on your network, by a link.")] = False,
    address: Annotated[
        str | None, Option(help="For --lan: the one address or interface to serve. Default: all private ones.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="For --web; 0 picks a free one.")] = 8642,
    browser: Annotated[bool, Option(help="For --web: open the page.")] = True,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the latest match against AGENT, or with --record.")
    ] = False,
    record: Annotated[
        str | None, Option(metavar="PATH", help="The match's file. Default: in your data folder.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes the deals and the opponent's choices.")] = None,
    language: Language = None,
    forget: Annotated[bool, Option("--forget", help="First make the rival forget your earlier matches.")] = False,
) -> None:
    """Play a match, in the terminal or the browser. It is one set, unless --match says otherwise."""
    from card_tennis_agents.levels import NoChampion

    from ..matches import opening
    from ..matches.record import HUMAN
    from ..matches.rival import Rivalry
    from ..matches.store import Store
    from ..translation import Refusal, chosen_language, speaker

    say = speaker(spoken := chosen_language(language))
    warnings.simplefilter("ignore", NoChampion)  # both interfaces say that in the player's language
    with _faults_told(say):
        if lan and not web:
            raise Refusal("--lan is for the browser. Add --web.")
        if address is not None and not lan:
            raise Refusal("--address picks a network for --lan. Add --web --lan.")
        if web and (record is not None or resume or seed is not None):
            raise Refusal("--record, --resume and --seed are for the terminal. The page lists your matches.")
        if resume and (options or seed is not None):
            raise Refusal("A resumed match keeps its own rules and seed. Leave those flags out.")
        if resume and forget:
            raise Refusal("A resumed match keeps its own rival. Leave out --forget.")
        named = opening.named_players(agent, against)
        rules = rules_for({"match": "set", **options}, *(name for name in named if name != HUMAN))
        if forget:
            Rivalry(Store()).forget()
            note(say("The rival has forgotten your earlier matches."))
        if web:
            from ..web.server import serve

            return serve(Store(), rules, named, language and spoken, port, browser=browser, lan=lan, address=address)

        from ..terminal.play import Terminal
        from ..terminal.screen import waiting

        with waiting(say):
            if resume:
                session = opening.resume(Store(), named, record, on_damage=partial(_tell, say))
            else:
                session = opening.start(Store(), rules, named, seed, record)
        return Terminal(Store(), session, spoken).play()


def replay(
    file: Annotated[Path | None, Argument(help="A match record. Without one, your saved matches are listed.")] = None,
    gif: Annotated[str | None, Option(metavar="PATH", help="Write it, or the latest, here as an animation.")] = None,
    review: Annotated[bool, Option("--review", help="Show the coach's review of it, or of the latest.")] = False,
    language: Language = None,
) -> None:
    """Step through a saved match."""
    from ..matches import opening
    from ..matches.session import Session
    from ..matches.store import Store
    from ..terminal.saved import list_matches, step_through
    from ..terminal.screen import Screen
    from ..translation import Refusal, chosen_language, speaker

    say = speaker(spoken := chosen_language(language))
    with _faults_told(say):
        if not file and gif is None and not review:
            list_matches(Store(), spoken)
            return
        file = file or opening.latest(Store(), on_damage=partial(_tell, say))
        if gif is not None:
            from ..terminal.gif import write_gif

            write_gif(file, gif)
        if review:
            from ..terminal.play import show_reviews

            session = Session.open(file)
            # With refill, it would show cards that each of two people still holds.
            if session.needs_cover and session.rules.refill and session.match.mover is not None:
                raise Refusal("The review comes after the match.")
            try:
                show_reviews(session, Screen(session, spoken))
            except EOFError:
                print()
        elif gif is None:
            step_through(Session.open(file), spoken)


def habits(language: Language = None) -> None:
    """Show your record, your habits, and what your mistakes cost."""
    from ..matches.store import Store
    from ..terminal.saved import show_habits
    from ..translation import chosen_language, speaker

    with _faults_told(speaker(spoken := chosen_language(language))):
        show_habits(Store(), spoken)


@contextmanager
def _faults_told(say: Callable[..., str]) -> Iterator[None]:
    """End on an error as every command does, but in the player's language."""
    from card_tennis_env import CardTennisError

    from ..translation import message_of

    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly when the reader has gone
    except (CardTennisError, OSError) as error:
        note(say("Error: {}", message_of(error).worded(say)))
        raise Exit(1) from None


def _tell(say: Callable[..., str], damage: "CardTennisError") -> None:
    note(damage.message.worded(say))
