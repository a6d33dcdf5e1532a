"""From what a user names to a match: a new one, or one that was saved."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from card_tennis_agents.files import AnyPath, output_file, user_path
from card_tennis_agents.registry import MODULE_AND_FACTORY, NAMES
from card_tennis_env import CardTennisError, Rules

from ..translation import Refusal
from .record import HUMAN, SEATS, Damaged, Record, lasting_name
from .rival import Rivalry
from .session import Session
from .store import Store
from .summary import Summary, summaries

OnDamage = Callable[[Damaged], None]


def named_players(*names: str | None) -> list[str]:
    return [HUMAN if name.lower() == HUMAN else name for name in names if name]


def start(store: Store, rules: Rules, named: Sequence[str], seed: int | None, record: AnyPath | None) -> Session:
    """Start a match. Two names fill both seats. One is your opponent, and with none that is the champion."""
    players = list(named) if len(named) == len(SEATS) else [HUMAN, *(named or ["champion"])]
    if record is not None and user_path(record).is_file():
        raise Refusal("{} exists. Add --resume, or choose another --record.", user_path(record))
    path = output_file(store.new_path() if record is None else record)
    return Rivalry(store).start(Record.new(rules, players, seed), path, trusted=named)


def resume(store: Store, named: Sequence[str], record: AnyPath | None, on_damage: OnDamage) -> Session:
    """Open this record, or else the latest unfinished match of those named. They make the shots from here on."""
    path = _latest_unfinished(store, named, on_damage) if record is None else user_path(record)
    session = Session.open(path, named)
    if newcomers := _newcomers(session.record, named):
        Rivalry(store).replace_players(session, newcomers)
    if moved := [player for player in session.record.players if _has_moved(player)]:
        raise Refusal("{} has moved. To go on, name its new path or another agent, and add --resume.", moved[0])
    session.load_agents()
    return session


def rematch(store: Store, session: Session) -> Session:
    """Start another match of the same players under the same rules, with new deals."""
    record = session.record.rematch()._replace(screens=1)
    return Rivalry(store).start(record, store.new_path(), session.trusted)


def latest(store: Store, on_damage: OnDamage) -> Path:
    for match in _sound_matches(store, on_damage):
        return match.path
    raise Refusal("{} holds no match. Play one, or name a record.", store.folder)


def resume_command(session: Session) -> str:
    """Return the command that resumes it. A user's own agent is named again, since a record alone runs no code."""
    first, second = session.record.players
    named = []
    if MODULE_AND_FACTORY.fullmatch(first) or MODULE_AND_FACTORY.fullmatch(second):
        named = [second] if first == HUMAN else [first, "--against", second]
    return f'{shlex.join(["card-tennis", "play", *named, "--resume"])} --record "{session.path}"'


def _latest_unfinished(store: Store, named: Sequence[str], on_damage: OnDamage) -> Path:
    """Return the latest match of those named, or else one in which they would replace a Bot that has moved."""
    abandoned = None
    for match in _sound_matches(store, on_damage):
        record = match.record
        if match.score.winner is not None or record.screens == 2:  # one screen would show the friend's cards
            continue
        if not record.people and len(named) < len(SEATS):
            continue
        newcomers = _newcomers(record, named)
        if not newcomers:
            return match.path
        if HUMAN not in newcomers.values() and all(_has_moved(record.players[seat]) for seat in newcomers):
            abandoned = abandoned or match.path
    if abandoned:
        return abandoned
    if named:
        raise Refusal(
            "{} holds no unfinished match with {}. Leave out --resume to start one, or pick another with --record.",
            store.folder,
            ", ".join(named),
        )
    raise Refusal("{} holds no unfinished match. Leave out --resume to start one.", store.folder)


def _newcomers(record: Record, named: Sequence[str]) -> dict[int, str]:
    """Return those of the named who do not have their seat yet. One name is the opponent's."""
    owner = record.people[0] if record.people else 0
    seats = SEATS if len(named) == len(SEATS) else [1 - owner]
    return {seat: name for seat, name in zip(seats, named, strict=False) if not _is_same(name, record.players[seat])}


def _is_same(name: str, recorded: str) -> bool:
    return name.lower() == recorded.lower() if name.lower() in NAMES else lasting_name(name) == recorded


def _has_moved(player: str) -> bool:
    try:
        lasting_name(player)
    except CardTennisError:
        return True
    return False


def _sound_matches(store: Store, on_damage: OnDamage) -> Iterator[Summary]:
    for match in summaries(store.paths()):
        if isinstance(match, Damaged):
            on_damage(match)
        else:
            yield match
