"""The plain game's rules as arrays, so that the kernel looks them up instead of stating them again."""

from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..game.actions import action_count, aim_of, hand_of, rank_index_of
from ..game.cards import ACE
from ..game.rules import MATCH_FORMAT, MAX_HAND_SIZE, MAX_RANKS, Direction, Rules
from ..game.score import LOVE, Score
from ..observation import DIRECTIONS_AHEAD, SIDE_VALUES, height, layout, score_values

Flag = Literal[True] | None
Kind = tuple[NDArray[np.void] | None, Flag, Flag]

DECK = 4 * MAX_RANKS
SCORE_VALUES = 7
_DEFAULT_RULES = Rules()
_MOST_SHOTS = DECK + DIRECTIONS_AHEAD
_RANK_ROOM, _HAND_ROOM = 16, 8  # powers of two, so that an index is found by a shift

# Where these pieces start in the observation; 0 for those that the rules leave out. The hands come first.
_PIECES = (
    "ball",
    "sizes",
    "to_move",
    "serving",
    "directions",
    "shot_ranks",
    "shot_hands",
    "shot_aims",
    "earlier_shots",
    "discards",
    "last_cards",
    "missed_balls",
    "points",
)
# All that sets how far the kernel's loops run, and where they write.
SHAPE = np.dtype(
    [
        ("ranks", "u4"),
        ("shown_hands", "u4"),
        ("dealt", "u4"),  # cards in a full hand or pile
        ("kept_shots", "u4"),
        ("size", "u4"),  # of the observation
        ("actions", "u4"),
        *((name, "u4") for name in _PIECES),
    ],
    align=True,
)
RULE_BOOK = np.dtype(
    [
        ("pays_points", "?"),
        ("shot", "u1", DECK),  # [Classic action]: packed as in GAME
        ("direction", "i1", _MOST_SHOTS),  # [shot]
        ("good", "u1", (3, _RANK_ROOM, _RANK_ROOM)),  # [direction + 1, ball, rank index]
        # The rest are values for the observation.
        ("direction_value", "f4", _MOST_SHOTS),  # [shot]
        ("height", "f4", MAX_RANKS),  # [rank index]
        ("side", "f4", 2),  # [hand or aim]
        ("share", "f4", DECK // 2 + 1),  # [cards left]
        ("held", "f4", (MAX_HAND_SIZE + 1, _HAND_ROOM)),  # [cards left, place]: 1 if that place holds a card
    ],
    align=True,
)
SCORE = np.dtype(
    [
        ("after", "u4", 2),  # [winner]: the row of the next score
        ("server", "u1"),
        ("over", "?"),  # the match is won
        ("new_game", "?"),  # the last point ended a game, or the match
        ("serving", "f4", 2),  # [seat]: 1 for the server
        ("values", "f4", (2, SCORE_VALUES)),  # [seat]: the observation's SCORE_PIECES
    ],
    align=True,
)


class ScoreGraph(NamedTuple):
    """Every folded score of an unfinished match. The first two are the start, with player 0 or 1 to serve."""

    scores: list[Score]
    after: list[list[int]]  # [score][winner]: the index of the next score, or -1 when the match is won


@cache
def good_replies(rules: Rules) -> NDArray[np.bool_]:
    """Whether a reply is good, by [direction + 1, ball, reply], both as rank indices."""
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
        row = index.setdefault(score, len(scores))
        if row == len(scores):
            scores.append(score)
        return row

    # The list grows while it is read, until no score leads anywhere new.
    return ScoreGraph(scores, [[number(score.after(0)), number(score.after(1))] for score in scores])


def score_row(score: Score) -> int:
    """The index of an unfinished match's score in `score_graph`, and so in `score_table`."""
    return _score_rows(score.rules)[score.folded()]


@cache
def _score_rows(rules: Rules) -> dict[Score, int]:
    return {score: row for row, score in enumerate(score_graph(rules).scores)}


def score_table(rules: Rules) -> NDArray[np.void]:
    """The scores of `score_graph`, in its order, which saved states rely on. Then those that end the match."""
    return _score_table(Rules(**{name: getattr(rules, name) for name in MATCH_FORMAT}))


@cache
def _score_table(match_format: Rules) -> NDArray[np.void]:
    graph = score_graph(match_format)
    rows, after = list(graph.scores), np.array(graph.after)
    for row, winner in np.argwhere(after < 0).tolist():
        after[row, winner] = len(rows)
        rows.append(rows[row].after(winner))
    table = np.zeros(len(rows), SCORE)
    table["after"][: len(after)] = after
    table["server"] = [score.server for score in rows]
    table["over"] = [score.winner is not None for score in rows]
    table["new_game"] = [score.points == LOVE or score.winner is not None for score in rows]
    table["serving"] = np.eye(2)[table["server"]]
    table["values"] = [[score_values(score, seat) for seat in (0, 1)] for score in rows]
    return table


def cards_dealt(rules: Rules) -> int:
    """To each hand, or to each pile."""
    return rules.hand_size if rules.classic else len(rules.deck) // 2


def packed_shot(rank_index: Any, hand: Any, aim: Any) -> Any:
    """A shot, or an array of them, as a GAME record keeps it."""
    return rank_index * 4 + hand * 2 + aim


def unpacked_shot(shot: Any) -> tuple[Any, Any, Any]:
    """The rank index, hand and aim that `packed_shot` was given."""
    return shot >> 2, shot >> 1 & 1, shot & 1


@cache
def shape_of(rules: Rules) -> NDArray[np.void]:
    """One SHAPE record, in an array of its own."""
    plan, shape = layout(rules), np.zeros(1, SHAPE)
    shape["ranks"], shape["shown_hands"] = rules.ranks, 4 if rules.open_hands else 2
    for name in _PIECES:
        shape[name] = plan.start.get(name, 0)
    shape["dealt"], shape["kept_shots"] = cards_dealt(rules), plan.pieces["shot_ranks"].shape
    shape["size"], shape["actions"] = plan.size, action_count(rules)
    return shape


def kind_of(rules: Rules, set_deals: NDArray[np.void]) -> Kind:
    """Return the kernel's `shapes`, `piles` and `refill`. It is compiled apart for each of the four kinds of game.

    `shapes` is None for the default shape with no set deals, and each flag is None where it does not hold.
    """
    shapes = shape_of(rules)
    default = shapes.tobytes() == shape_of(_DEFAULT_RULES).tobytes() and not set_deals.size
    return None if default else shapes, None if rules.classic else True, rules.refill or None


@cache
def rule_book(rules: Rules, pays_points: bool) -> NDArray[np.void]:
    """One RULE_BOOK record, in an array of its own."""
    ranks, dealt, actions = rules.ranks, cards_dealt(rules), np.arange(action_count(rules))
    book = np.zeros(1, RULE_BOOK)
    book["pays_points"] = pays_points
    book["shot"][0, actions] = packed_shot(rank_index_of(rules, actions), hand_of(rules, actions), aim_of(actions))
    book["direction"] = book["direction_value"] = [rules.direction(shot) for shot in range(_MOST_SHOTS)]
    book["good"][0, :, :ranks, :ranks] = good_replies(rules)
    book["height"][0, :ranks] = [height(rules, rank) for rank in range(rules.lowest, ACE + 1)]
    book["side"] = SIDE_VALUES
    book["share"][0, : dealt + 1] = np.arange(dealt + 1) / dealt
    book["held"] = np.arange(_HAND_ROOM) < np.arange(MAX_HAND_SIZE + 1)[:, None]
    return book


@cache
def compact_tables(rules: Rules, pays_points: bool) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The rule book and the score table with which the kernel writes compact observations."""
    plan = layout(rules)
    heights, sizes = plan.scale[plan.start["shot_ranks"]], plan.scale[plan.start["sizes"]]
    book = _in_bytes(rule_book(rules, pays_points), height=heights, share=sizes)
    return book, _in_bytes(score_table(rules), values=plan.scale[plan.score_columns])


def _in_bytes(table: NDArray[np.void], **scales: Any) -> NDArray[np.void]:
    """A copy in which each field of floats is multiplied by its scale, and kept as int8."""
    fields = {name: table[name] for name in table.dtype.names or ()}
    for name, values in fields.items():
        if values.dtype == np.float32:
            fields[name] = np.rint(values * scales.get(name, 1)).astype(np.int8)
    kind = np.dtype([(name, values.dtype, values.shape[1:]) for name, values in fields.items()], align=True)
    return np.array(list(zip(*fields.values(), strict=True)), kind)
