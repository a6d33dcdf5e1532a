"""What the players are called on a screen."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from os.path import commonprefix
from pathlib import PurePath

from card_tennis_agents.roster.champion import stand_in
from card_tennis_agents.roster.names import NAMES
from card_tennis_env import Rules
from card_tennis_env.game.umpire import Say

from .record import HUMAN, SEATS, Record

RIVAL = "rival"
_BLIND = "the champion for hidden hands"  # as a stand-in
_LONGEST = 22  # characters: two lines of a phone's scoreboard
_HEAD = 6  # of those, kept from the start of a long name


def labels(players: Sequence[str]) -> list[str]:
    """Return short names, which differ wherever the players do. A path is cut down to its file or its run."""
    return list(_labels(tuple(players)))


@lru_cache(maxsize=256)  # a listing asks about the same few players thousands of times
def _labels(players: tuple[str, ...]) -> list[str]:
    distinct = list(dict.fromkeys(players))
    tails = [_shortest_tail(player, distinct) for player in distinct]
    short = [_shortened(tail, tails) for tail in tails]
    numbered = [f"{name} {place + 1}" if short.count(name) > 1 else name for place, name in enumerate(short)]
    return [numbered[distinct.index(player)] for player in players]


def stand_in_notice(players: Sequence[str], rules: Rules, say: Say) -> str | None:
    for player in players:
        if substitute := stand_in(player, rules):
            if player.lower() == RIVAL:
                return say("These rules have no rival. In its place: {}.", translated(substitute, say))
            return say("These rules have no champion. In its place: {}.", translated(substitute, say))
    return None


def titles(record: Record, say: Say) -> list[str]:
    """Return who really plays in each seat, after any who played there before."""
    return _told_apart([_after_former(_title(record, seat, translated, say), record, seat, say) for seat in SEATS])


def names_on_court(record: Record, say: Say) -> list[str]:
    """Return the names that the umpire uses. Against a person, any agent is the Bot."""
    names = _told_apart([_title(record, seat, _as_a_name, say) for seat in SEATS])
    if len(record.people) == 1:
        names[1 - record.people[0]] = say("Bot")
    return names


def opponents(records: Sequence[Record], say: Say) -> list[str]:
    """Return who played the person in each match, by names that differ wherever the agents do."""
    seats = [(record, 1 - record.people[0]) for record in records]
    names = labels([record.players[seat] for record, seat in seats])
    return [
        _after_former(_with_stand_in(translated(name, say), record.stand_ins[seat], say), record, seat, say)
        for name, (record, seat) in zip(names, seats, strict=True)
    ]


def translated(name: str, say: Say) -> str:
    """Translate the name of one of our agents. A user's is no template, and no word to look up."""
    own = {
        "easy": say("easy"),
        "medium": say("medium"),
        "champion": say("champion"),
        RIVAL: say("rival"),
        "heuristic": say("heuristic"),
        "random": say("random"),
        "equilibrium": say("equilibrium"),
        _BLIND: say("the champion for hidden hands"),
    }
    return own.get(name.lower(), name)


def _title(record: Record, seat: int, worded: Callable[[str, Say], str], say: Say) -> str:
    label, substitute = labels(record.players)[seat], record.stand_ins[seat]
    if label == HUMAN:
        return say("Player {}", seat + 1) if len(record.people) == 2 else say("Player")
    return _with_stand_in(worded(label, say), substitute, say)


def _after_former(title: str, record: Record, seat: int, say: Say) -> str:
    formers = record.formerly_in(seat)
    names = labels([*(former.player for former in formers), record.players[seat]])
    for former, name in reversed(list(zip(formers, names, strict=False))):
        earlier = say("Player") if name == HUMAN else _with_stand_in(translated(name, say), former.stand_in, say)
        title = say("{}, then {}", earlier, title)
    return title


def _with_stand_in(name: str, substitute: str | None, say: Say) -> str:
    if not substitute:
        return name
    return f"{name} ({say('ignores open hands') if substitute == _BLIND else translated(substitute, say)})"


def _as_a_name(label: str, say: Say) -> str:
    """Return a name that fits in a sentence. Our agents go by common words, and “easy misses” would not do."""
    return say("{} Bot", translated(label, say).capitalize()) if label.lower() in NAMES else label


def _told_apart(names: list[str]) -> list[str]:
    return [f"{names[seat]} {seat + 1}" for seat in SEATS] if names[0] == names[1] else names


def _parts(player: str) -> tuple[str, ...]:
    parts = PurePath(player).parts
    return parts[:-1] if len(parts) > 1 and parts[-1] == "bot.onnx" else parts


def _shortest_tail(player: str, everyone: Sequence[str]) -> str:
    own, others = _parts(player), [_parts(other) for other in everyone if other != player]
    length = 1
    while length < len(own) and any(other[-length:] == own[-length:] for other in others):
        length += 1
    return "/".join(own[-length:])


def _shortened(name: str, everyone: Sequence[str]) -> str:
    """Cut a long name down to its start, and its end or the part where it differs from the most like it."""
    if len(name) <= _LONGEST:
        return name
    room = _LONGEST - _HEAD - 1
    rivals = [other for other in everyone if other != name and other[:_HEAD] == name[:_HEAD]]
    differs_at = max((len(commonprefix([name, rival])) for rival in rivals), default=len(name))  # noqa: RUF071
    start = max(differs_at - room // 2, _HEAD)
    if start + room >= len(name):
        return f"{name[:_HEAD]}…{name[-room:]}"
    return f"{name[:_HEAD]}…{name[start : start + room - 1]}…"
