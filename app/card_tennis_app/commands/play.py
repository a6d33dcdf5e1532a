"""play and replay."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import AGENT, Language, Options, rules_for, with_rule_flags


@with_rule_flags
def play(
    options: Options,
    agent: Annotated[str | None, Argument(help=f"Your opponent: {AGENT}. Default: champion.")] = None,
    against: Annotated[str | None, Option(help="The same; with AGENT too, you watch the two play.")] = None,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --web; 0 picks a free one.")] = 8642,
    browser: Annotated[bool, Option(help="For --web: open the page.")] = True,
    resume: Annotated[bool, Option("--resume", help="Go on with the latest match, or with --record.")] = False,
    record: Annotated[Path | None, Option(help="The match's file. Default: in your data folder.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes the deals and the opponent's choices.")] = None,
    language: Language = None,
) -> None:
    """Play a match, in the terminal or the browser. It is one set, unless --match says otherwise."""
    from ..matches.record import HUMAN, Record
    from ..matches.session import Session
    from ..matches.store import Store

    named = [name for name in (agent, against) if name]
    rules, store = rules_for({"match": "set", **options}, *named), Store()
    if web:
        from ..web.serve import serve

        if record or resume or seed is not None:
            raise BadParameter("--record, --resume and --seed are for the terminal. The page lists your saved matches.")
        return serve(store, rules, named, language and _language(language), port, browser)

    from ..terminal.play import Terminal

    if resume:
        if options or seed is not None:
            raise BadParameter("A resumed match keeps its own rules and seed. Leave those flags out.")
        session = Session.open(record or store.latest_unfinished(), trusted=named)
        if named:
            session.replace_agents(named)
    else:
        players = named if len(named) == 2 else [HUMAN, *(named or ["champion"])]
        session = Session.start(Record.new(rules, players, seed), record or store.new_path(), trusted=named)
    return Terminal(session, _language(language)).play()


def replay(
    file: Annotated[Path | None, Argument(help="A match record. Without one, your saved matches are listed.")] = None,
    gif: Annotated[Path | None, Option(help="Write the match here as an animation.")] = None,
    review: Annotated[bool, Option("--review", help="Show the coach's review instead.")] = False,
    language: Language = None,
) -> None:
    """Step through a saved match."""
    from ..matches.session import Session
    from ..matches.store import Store
    from ..terminal import replay as replays
    from ..terminal.play import Terminal

    if not file:
        if gif or review:
            raise BadParameter("Name the record. card-tennis replay lists them.")
        return replays.list_matches(Store(), _language(language))
    session = Session.open(file)
    if gif:
        return replays.write_gif(session, gif)
    return Terminal(session, _language(language)).review() if review else replays.step(session, _language(language))


def _language(chosen: str | None) -> str:
    from card_tennis_env.game.errors import one_of

    from ..words import LANGUAGES, system_language

    return one_of("--lang", chosen or system_language(), LANGUAGES)
