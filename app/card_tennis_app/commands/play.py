"""play and replay."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ..console import note
from .options import AGENT, Language, Options, rules_for, with_rule_flags


@with_rule_flags
def play(
    options: Options,
    agent: Annotated[str | None, Argument(help=f"Your opponent: human, {AGENT}. Default: champion.")] = None,
    against: Annotated[str | None, Option(help="The same; with AGENT too, you watch the two play.")] = None,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
    lan: Annotated[bool, Option("--lan", help="For --web: let in other devices on your network, by a link.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --web; 0 picks a free one.")] = 8642,
    browser: Annotated[bool, Option(help="For --web: open the page.")] = True,
    resume: Annotated[bool, Option("--resume", help="Go on with the latest match, or with --record.")] = False,
    record: Annotated[
        str | None, Option(metavar="PATH", help="The match's file. Default: in your data folder.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes the deals and the opponent's choices.")] = None,
    language: Language = None,
) -> None:
    """Play a match, in the terminal or the browser. It is one set, unless --match says otherwise."""
    from ..matches import opening
    from ..matches.record import HUMAN
    from ..matches.store import Store
    from ..words import chosen_language, refusals_worded, speaker

    if lan and not web:
        raise BadParameter("--lan is for the browser. Add --web.")
    if web and (record is not None or resume or seed is not None):
        raise BadParameter("--record, --resume and --seed are for the terminal. The page lists your saved matches.")
    if resume and (options or seed is not None):
        raise BadParameter("A resumed match keeps its own rules and seed. Leave those flags out.")
    named, spoken = opening.named_players(agent, against), chosen_language(language)
    rules = rules_for({"match": "set", **options}, *(name for name in named if name != HUMAN))
    if web:
        from ..web.serve import serve

        return serve(Store(), rules, named, language and spoken, port, browser=browser, lan=lan)

    from card_tennis_agents.roster.champion import NoChampion

    from ..terminal.play import Terminal
    from ..terminal.screen import waiting

    warnings.simplefilter("ignore", NoChampion)  # the terminal says that in the player's language
    with waiting(say := speaker(spoken)), refusals_worded(say):
        if resume:
            session = opening.resume(Store(), named, record, on_damage=_tell)
        else:
            session = opening.start(Store(), rules, named, seed, record)
    return Terminal(session, spoken).play()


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
    from ..terminal.replay import list_matches, step_through
    from ..terminal.screen import Screen
    from ..words import chosen_language

    spoken = chosen_language(language)
    if not file and gif is None and not review:
        return list_matches(Store(), spoken)
    file = file or opening.latest(Store(), on_damage=_tell)
    if gif is not None:
        from ..terminal.gif import write_gif

        write_gif(file, gif)
    if review:
        from ..terminal.coach import show_reviews

        session = Session.open(file)
        return show_reviews(session, Screen(session, spoken))
    return None if gif else step_through(Session.open(file), spoken)


def _tell(damage: Exception) -> None:
    note(str(damage))
