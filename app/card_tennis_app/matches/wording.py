"""How the screens name the players, explain the rules and describe a habit."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from os.path import commonprefix
from pathlib import PurePath

from card_tennis_agents.levels import GRANDMASTER, fallback
from card_tennis_agents.registry import NAMES
from card_tennis_env import Rules
from card_tennis_env.game import MAX_RANKS, RANK_NAMES, Say

from .record import HUMAN, SEATS, Record

RIVAL = "rival"
_BLIND = "the champion for hidden hands"  # as a fallback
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


def fallback_notice(players: Sequence[str], rules: Rules, say: Say) -> str | None:
    for player in players:
        if substitute := fallback(player, rules):
            if player.lower() == GRANDMASTER:
                return say("The grandmaster plays only with --refill. In its place: {}.", translated(substitute, say))
            if player.lower() == RIVAL:
                return say("These rules have no rival. In its place: {}.", translated(substitute, say))
            return say("These rules have no champion. In its place: {}.", translated(substitute, say))
    return None


def titles(record: Record, say: Say) -> list[str]:
    """Return who really plays in each seat, after any who played there before."""
    return _told_apart([_after_former(_title(record, seat, translated, say), record, seat, say) for seat in SEATS])


def names_on_court(record: Record, say: Say) -> list[str]:
    """Return the names that the umpire uses. Against a person, any agent is the computer."""
    names = _told_apart([_title(record, seat, _as_a_name, say) for seat in SEATS])
    if len(record.people) == 1:
        names[record.agents[0]] = say("Computer")
    return names


def opponents(records: Sequence[Record], say: Say) -> list[str]:
    """Return who played the person in each match, by names that differ wherever the agents do."""
    seats = [(record, record.agents[0]) for record in records]
    names = labels([record.players[seat] for record, seat in seats])
    return [
        _after_former(_with_fallback(translated(name, say), record.stand_ins[seat], say), record, seat, say)
        for name, (record, seat) in zip(names, seats, strict=True)
    ]


def translated(name: str, say: Say) -> str:
    """Translate the name of one of our agents. A user's is no template, and no word to look up."""
    own = {
        "easy": say("easy"),
        "medium": say("medium"),
        "champion": say("champion"),
        GRANDMASTER: say("grandmaster"),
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
    return _with_fallback(worded(label, say), substitute, say)


def _after_former(title: str, record: Record, seat: int, say: Say) -> str:
    formers = record.formerly_in(seat)
    names = labels([*(former.player for former in formers), record.players[seat]])
    for former, name in reversed(list(zip(formers, names, strict=False))):
        earlier = say("Player") if name == HUMAN else _with_fallback(translated(name, say), former.stand_in, say)
        title = say("{}, then {}", earlier, title)
    return title


def _with_fallback(name: str, substitute: str | None, say: Say) -> str:
    if not substitute:
        return name
    return f"{name} ({say('ignores open hands') if substitute == _BLIND else translated(substitute, say)})"


def _as_a_name(label: str, say: Say) -> str:
    """Return a name that fits in a sentence. Our agents go by common words, and “easy misses” would not do."""
    return say("{} Agent", translated(label, say).capitalize()) if label.lower() in NAMES else label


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
    alike = [other for other in everyone if other != name and other[:_HEAD] == name[:_HEAD]]
    differs_at = max((len(commonprefix([name, other])) for other in alike), default=len(name))  # noqa: RUF071
    start = max(differs_at - room // 2, _HEAD)
    if start + room >= len(name):
        return f"{name[:_HEAD]}…{name[-room:]}"
    return f"{name[:_HEAD]}…{name[start : start + room - 1]}…"


def setting(rules: Rules, say: Say) -> list[str]:
    """Return words for the surface, and for each card rule that is not at its default."""
    words = {
        "mode": say("Random mode"),
        "ties": say("equal ranks are good"),
        "ranks": say("{} ranks", rules.ranks),
        "hand_size": say("hands of {}", rules.hand_size),
        "open_hands": say("open hands"),
        "refill": say("drawing cards"),
    }
    return [say(rules.surface), *(words[option] for option in rules.unusual if option != "surface")]


def length(rules: Rules, say: Say) -> str:
    return {
        "point": say("one point"),
        "game": say("one game"),
        "tiebreak": say("tiebreak"),
        "set": say("one set"),
        "best_of_3": say("best of 3"),
        "best_of_5": say("best of 5"),
    }[rules.match]


def rules_in_a_minute(rules: Rules, say: Say) -> list[str]:
    return [*_cards(rules, say), *_hands(rules, say), *_scoring(rules, say)]


def _cards(rules: Rules, say: Say) -> list[str]:
    surfaces = {
        "clay": say("On clay, each card must be higher than the last."),
        "hard": say("On a hard court, each card must be lower than the last."),
        "grass": say("On grass, two replies go higher, the next two lower, and so on."),
    }
    lowest = say(RANK_NAMES[rules.lowest])
    small_deck = say("The deck is small: it has only the ranks from {} to the ace.", lowest)
    return [
        *([small_deck] if rules.ranks < MAX_RANKS else []),
        say("The server plays any card. Then you take turns, and whoever cannot beat the last card loses the point."),
        surfaces[rules.surface],
        say("The ace is the top card, but the {} counts as higher than the ace. Suits do not matter.", lowest),
        say("A card of the same rank is good.") if rules.ties == "good" else say("A card of the same rank is a miss."),
    ]


def _hands(rules: Rules, say: Say) -> list[str]:
    if not rules.classic:
        return [say("You pick your cards from a face-down pile, so it is all luck. An empty pile loses the point.")]
    lines = [
        say("You hold a left hand and a right hand. Aim each shot at one of your opponent's: they answer from it."),
        say("A good shot aimed at an empty hand wins the point at once."),
    ]
    if rules.open_hands:
        lines.append(say("All four hands lie face up."))
    if not rules.refill:
        return [*lines, say("Every point has a fresh deal.")]
    lines.append(say("You draw after every shot, and keep your hands from point to point."))
    if rules.match == "point":
        return lines
    return [
        *lines,
        say("So do not just lead with your best card: save it for big points, and shed weak cards on others."),
        say("Watch the discards and the last misses: a hand that has missed is likely to be weak."),
    ]


def _scoring(rules: Rules, say: Say) -> list[str]:
    if rules.match == "point":
        return [say("One point decides the match.")]
    if rules.match == "tiebreak":
        return [
            say("The match is one tiebreak: the first to 7 points wins, two points clear."),
            say("The serve changes after the first point, and then after every two."),
        ]
    lines = [say("A game is scored as in tennis: 15, 30, 40, game.")]
    if rules.no_ad:
        lines.append(say("40-40 is deuce, and the next point takes the game."))
    else:
        lines.append(say("40-40 is deuce: from there it takes two points in a row."))
    if rules.match == "game":
        return [*lines, say("One game decides the match.")]
    return [*lines, say("The serve changes every game. Six games take a set, two games clear."), *_sets(rules, say)]


def _sets(rules: Rules, say: Say) -> list[str]:
    at_six_all = {
        "tiebreak": say("a tiebreak to 7 points"),
        "tiebreak_10": say("a tiebreak to 10 points"),
        "advantage": say("play until someone is two games clear"),
    }
    if rules.match == "set":
        return [say("At 6-6: {}.", at_six_all[rules.final_set]), say("One set decides the match.")]
    lines = [say("At 6-6: {}.", at_six_all["tiebreak"])]
    if rules.final_set != "tiebreak":
        lines.append(say("At 6-6 in the final set: {}.", at_six_all[rules.final_set]))
    return [*lines, say("The first to win {} sets takes the match.", 2 if rules.match == "best_of_3" else 3)]


def habit_in_words(name: str, say: Say) -> str:
    """Return a sentence with no full stop, so that how often can follow."""
    return {
        "serves_strongest": say("You serve your strongest card"),
        "serves_second_strongest": say("You serve your second strongest card"),
        "serves_weakest": say("You serve your weakest card"),
        "serves_from_left": say("You serve from the left hand"),
        "serves_from_right": say("You serve from the right hand"),
        "replies_strongest": say("You reply with your strongest good card"),
        "replies_weakest": say("You reply with your weakest good card"),
        "aims_left": say("You aim left"),
        "aims_right": say("You aim right"),
        "aims_at_shorter": say("You aim at the hand with fewer cards"),
        "aims_at_longer": say("You aim at the hand with more cards"),
        "aims_straight": say("You aim at the side that you play from"),
        "aims_across": say("You aim away from the side that you play from"),
        "slips": say("You miss with a good card in hand"),
    }[name]


def how_often(kept: int, chances: int, say: Say) -> str:
    """Return the nearest plain fraction. Only what has no exception is "every time"."""
    if kept == chances:
        return say("every time")
    fractions = {
        1 / 10: say("one time in ten"),
        1 / 5: say("one time in five"),
        1 / 3: say("one time in three"),
        2 / 5: say("two times in five"),
        1 / 2: say("half the time"),
        3 / 5: say("three times in five"),
        2 / 3: say("two times in three"),
        3 / 4: say("three times in four"),
        4 / 5: say("four times in five"),
        9 / 10: say("nine times in ten"),
        1: say("nearly every time"),
    }
    return fractions[min(fractions, key=lambda share: abs(share - kept / chances))]
