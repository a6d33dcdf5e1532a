"""From what a user names to a match: a new one, or one that was saved."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from card_tennis_agents.files.paths import AnyPath, output_file, user_path
from card_tennis_agents.players.guest import GUEST
from card_tennis_env import Rules

from ..words import Refusal
from .record import HUMAN, SEATS, Record
from .record_file import Damaged
from .rival import Rivalry
from .session import Session
from .store import Store
from .summary import Summary, summaries

OnDamage = Callable[[Damaged], None]


def named_players(*names: str | None) -> list[str]:
    return [HUMAN if name.lower() == HUMAN else name for name in names if name]


def start(store: Store, rules: Rules, named: Sequence[str], seed: int | None, record: AnyPath | None) -> Session:
    """Two names fill both seats. One is your opponent, and with none that is the champion."""
    players = list(named) if len(named) == len(SEATS) else [HUMAN, *(named or ["champion"])]
    if record is not None and user_path(record).is_file():
        raise Refusal("{} exists. Add --resume, or choose another --record.", user_path(record))
    path = output_file(store.new_path() if record is None else record)
    return Rivalry(store).start(Record.new(rules, players, seed), path, trusted=named)


def resume(store: Store, named: Sequence[str], record: AnyPath | None, on_damage: OnDamage) -> Session:
    """Those named take the recorded players' places: one name, the opponent's."""
    session = Session.open(_latest_unfinished(store, on_damage) if record is None else user_path(record), named)
    if len(named) == len(SEATS):
        session.replace_players(dict(enumerate(named)))
    elif named:
        session.replace_players({1 - (session.owner or 0): named[0]})
    session.load_agents()
    return session


def latest(store: Store, on_damage: OnDamage) -> Path:
    for match in _sound_matches(store, on_damage):
        return match.path
    raise Refusal("{} holds no match. Play one, or name a record.", store.folder)


def resume_command(session: Session) -> str:
    """A user's own agent must be named again, since a record alone runs no code."""
    first, second = session.record.players
    named = []
    if GUEST.fullmatch(first) or GUEST.fullmatch(second):
        named = [second] if first == HUMAN else [first, "--against", second]
    return f'{shlex.join(["card-tennis", "play", *named, "--resume"])} --record "{session.path}"'


def _latest_unfinished(store: Store, on_damage: OnDamage) -> Path:
    """A match on two screens is passed over: one screen would show the friend's cards."""
    for match in _sound_matches(store, on_damage):
        if match.score.winner is None and match.record.people and match.record.screens == 1:
            return match.path
    raise Refusal("{} holds no unfinished match. Leave out --resume to start one.", store.folder)


def _sound_matches(store: Store, on_damage: OnDamage) -> Iterator[Summary]:
    for match in summaries(store.paths()):
        if isinstance(match, Damaged):
            on_damage(match)
        else:
            yield match
