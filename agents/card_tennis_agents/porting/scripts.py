"""Whole matches, written out so that a port can play them through and check its rules and its scoring."""

from collections.abc import Callable, Iterator
from typing import Any

from card_tennis_env import Card, Rules, Score, View
from card_tennis_env.game.rules import MATCH_FORMAT

from .games import ScriptedShot, close_match, long_rally

_SEEDS = 200  # to look through for a match that gets where it should
# Each format, and a score that its match must pass through.
_FORMATS: list[tuple[dict[str, Any], Callable[[Score], bool]]] = [
    ({"match": "best_of_3"}, lambda score: (7, 6) in score.earlier_sets or (6, 7) in score.earlier_sets),
    ({"match": "set", "no_ad": True, "final_set": "tiebreak_10"}, lambda score: {*score.points} == {9, 7}),
    ({"match": "set", "no_ad": True, "final_set": "advantage"}, lambda score: score.games == (7, 7)),
    ({"match": "tiebreak", "no_ad": True}, lambda score: score.points == (8, 8)),
    ({"match": "game"}, lambda score: score.points == (5, 5)),
]
_LONG_RALLIES = 4


def scripted_matches(rules: Rules) -> list[list[ScriptedShot]]:
    games = [_passing_through(rules.replace(**options), wanted) for options, wanted in _FORMATS]
    rallies = [long_rally(rules.replace(match="point"), seed) for seed in range(_LONG_RALLIES)]
    return [steps for steps in games + rallies if steps[-1].point]


def _passing_through(rules: Rules, wanted: Callable[[Score], bool]) -> list[ScriptedShot]:
    for seed in range(_SEEDS):
        steps = close_match(rules, seed)
        if any(wanted(step.before.score) for step in steps):
            break
    return steps


def script(steps: list[ScriptedShot]) -> dict[str, Any]:
    """Return the match as the test file has it."""
    start, points, shots = steps[0].before, [], []
    for step in steps:
        shots.append(step.shot)
        if point := step.point:
            score = step.after.score
            standing = {**_standing(score), "folded": _standing(score.folded())}
            points.append(
                {"server": point.server, "shots": shots, "winner": point.winner, "reason": point.reason, **standing}
            )
            shots = []
    return {
        "format": {name: getattr(start.rules, name) for name in MATCH_FORMAT},
        "drawn": [str(card) for card in (*_dealt(start), *(card for step in steps for card in _drawn(step)))],
        "points": points,
        "winner": steps[-1].after.score.winner,
    }


def _standing(score: Score) -> dict[str, Any]:
    return {"points": score.points, "games": score.games, "sets": score.sets}


def _dealt(view: View) -> list[Card | None]:
    hands = [card for seat in view.hands for hand in seat for card in hand]
    return hands + [card for pile in view.piles for card in pile.values()]


def _drawn(step: ScriptedShot) -> Iterator[Card | None]:
    """Yield the cards that leave the stock after this shot, in order."""
    before, after = step.before, step.after
    if before.rules.independent_points:
        if step.point and after.mover is not None:
            yield from _dealt(after)
        return
    shot = (step.point or after).shots[-1]
    held = {(seat, side): len(hand) for seat in (0, 1) for side, hand in enumerate(before.hands[seat])}
    can_draw = sum(held.values()) + len(before.shots) < len(before.rules.deck)
    played = before.mover or 0, shot.hand or 0
    held[played] -= 1
    if can_draw:
        yield after.hands[played[0]][played[1]][held[played]]
        held[played] += 1
    for (seat, side), count in held.items():  # short hands are filled before a serve
        yield from after.hands[seat][side][count:]
