"""The plain game's rules as arrays, so that the kernel looks them up instead of stating them again."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..encoding.layout import DIRECTIONS_AHEAD, layout
from ..encoding.observation import height, score_values
from ..game.cards import ACE
from ..game.rules import MAX_RANKS, Direction, Rules
from ..game.score import Score

DECK = 4 * MAX_RANKS
SCORE_VALUES = 7

# Where these pieces start in the observation; 0 for those that the rules leave out.
_PIECES = (
    *("hands", "ball", "sizes", "to_move", "serving", "directions", "shot_ranks", "shot_hands", "shot_aims"),
    *("earlier_shots", "discards", "last_cards", "missed_balls", "points"),
)
RULE_BOOK = np.dtype(
    [
        ("classic", "?"),
        ("open_hands", "?"),
        ("refill", "?"),
        ("pays_points", "?"),
        ("ranks", "u4"),
        ("dealt", "u4"),  # cards in a full hand or pile
        ("kept_shots", "u4"),
        *((name, "u4") for name in _PIECES),
        ("direction", "i1", DECK + DIRECTIONS_AHEAD),  # [shot]
        ("good", "u1", (3, MAX_RANKS, MAX_RANKS)),  # [direction + 1, ball, rank]
        ("height", "f4", MAX_RANKS),  # [rank]
        ("share", "f4", DECK // 2 + 1),  # [cards left]
    ],
    align=True,
)
SCORE = np.dtype(
    [
        ("after", "i4", 2),  # [winner]: the row of the next score, or -1 when the match is won
        ("server", "u1"),
        ("values", "f4", (2, SCORE_VALUES)),  # [seat]: the end of the observation
    ],
    align=True,
)


class ScoreGraph(NamedTuple):
    """Every folded score of an unfinished match. The first two are the start, with player 0 or 1 to serve."""

    scores: list[Score]
    after: list[list[int]]  # [score][winner]: the index of the next score, or -1 when the match is won


@cache
def good_replies(rules: Rules) -> NDArray[np.bool_]:
    """Whether a reply is good, by [direction + 1, ball, rank], with 0 the lowest rank in the deck."""
    ranks = range(rules.lowest, ACE + 1)
    return np.array([[[rules.beats(rank, ball, way) for rank in ranks] for ball in ranks] for way in Direction])


@cache
def score_graph(rules: Rules) -> ScoreGraph:
    scores = [Score(rules, opener=0), Score(rules, opener=1)]
    index = {score: number for number, score in enumerate(scores)}

    def number(score: Score) -> int:
        if score.winner is not None:
            return -1
        score = score.folded()
        if index.setdefault(score, len(scores)) == len(scores):
            scores.append(score)
        return index[score]

    # The list grows while it is read, until no score leads anywhere new.
    return ScoreGraph(scores, [[number(score.after(0)), number(score.after(1))] for score in scores])


@cache
def score_table(rules: Rules) -> NDArray[np.void]:
    scores, after = score_graph(rules)
    table = np.zeros(len(scores), SCORE)
    table["after"] = after
    table["server"] = [score.server for score in scores]
    table["values"] = [[score_values(score, seat) for seat in (0, 1)] for score in scores]
    return table


@cache
def rule_book(rules: Rules, pays_points: bool) -> NDArray[np.void]:
    """One RULE_BOOK record, in an array of its own."""
    plan, ranks = layout(rules), rules.ranks
    dealt = rules.hand_size if rules.classic else 2 * ranks
    book = np.zeros(1, RULE_BOOK)
    for name in ("classic", "open_hands", "refill", "ranks"):
        book[name] = getattr(rules, name)
    for name in _PIECES:
        book[name] = plan.start.get(name, 0)
    book["pays_points"], book["dealt"] = pays_points, dealt
    book["kept_shots"] = plan.pieces["shot_ranks"].shape
    book["direction"] = [rules.direction(shot) for shot in range(DECK + DIRECTIONS_AHEAD)]
    book["good"][0, :, :ranks, :ranks] = good_replies(rules)
    book["height"][0, :ranks] = [height(rules, rank) for rank in range(rules.lowest, ACE + 1)]
    book["share"][0, : dealt + 1] = np.arange(dealt + 1) / dealt
    return book
