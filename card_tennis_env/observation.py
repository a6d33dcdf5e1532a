"""The arrays that an agent reads: their layout, how a view is written into them, and how it is read back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from .game.actions import action_count, action_of, decode_action
from .game.cards import RANK_NAMES, SIDES, SUITS, Card, LastCard, Shot, Side
from .game.errors import CardTennisError
from .game.rules import Rules
from .game.score import Score
from .game.view import View

Vector = NDArray[np.float32]
Starts = dict[str, int]  # where each piece begins
RankedShot = tuple[Side, int, Side]  # the hand, the rank and the aim, as `decode_action` gives them
RankedHands = Sequence[Sequence[int | None]]  # [side]. None is a hidden card.

RECENT_SHOTS = 8  # how many are kept in order where a rally can run through the deck
DIRECTIONS_AHEAD = 3
SCORE_SCALE = 10
SHOT_PIECES = ("shot_ranks", "shot_hands", "shot_aims")
SCORE_PIECES = ("points", "games", "sets", "tiebreak")
SIDE_VALUES = (-1, 1)  # left and right, which leaves 0 for no shot


# The layout


class Piece(NamedTuple):
    name: str
    shape: tuple[int, ...]
    low: float
    high: float
    meaning: str


def _pieces(rules: Rules) -> list[Piece]:
    ranks, classic, refill = rules.ranks, rules.classic, rules.refill
    long_rallies = refill or not classic
    shots = RECENT_SHOTS if long_rallies else 4 * rules.hand_size - 1
    sizes = (2, 2) if classic else (2,)
    pieces = [
        (classic, Piece("hands", (2, ranks), 0, 4, "own cards, counted by [hand, rank index]")),
        (rules.open_hands, _opponent_hands(ranks)),
        (True, Piece("ball", (ranks,), 0, 1, "1 at the ball's rank; all 0 before the serve")),
        (True, Piece("sizes", sizes, 0, 1, "cards left by [player, hand], as a share of those dealt")),
        (True, Piece("to_move", (1,), 0, 1, "1 if this seat plays next")),
        (True, Piece("serving", (1,), 0, 1, "1 if this seat serves this point")),
        (True, Piece("directions", (DIRECTIONS_AHEAD,), -1, 1, "next shots: 1 higher, -1 lower, 0 a serve")),
        (True, Piece("shot_ranks", (shots,), 0, 1, "this point's cards as heights, the ball first")),
        (classic, Piece("shot_hands", (shots,), -1, 1, "the hand that each came from: -1 left, 1 right")),
        (classic, Piece("shot_aims", (shots,), -1, 1, "where each was aimed: -1 left, 1 right")),
        (long_rallies, Piece("earlier_shots", (ranks,), 0, 4, "this point's other cards, counted by rank")),
        (refill, Piece("discards", (ranks,), 0, 4, "the discard pile, counted by rank")),
        (refill, Piece("last_cards", (2, 2), 0, 1, "the height of the last card from [player, hand]")),
        (refill, Piece("missed_balls", (2, 2), -1, 1, "the height of the ball it missed, times the direction")),
        (True, Piece("points", (2,), 0, 1.1, "points in this game by [player], divided by 10")),
        (True, Piece("games", (2,), 0, 0.8, "games in this set by [player], divided by 10")),
        (True, Piece("sets", (2,), 0, 0.3, "sets by [player], divided by 10")),
        (True, Piece("tiebreak", (1,), 0, 1, "1 in a tiebreak")),
    ]
    return [piece for present, piece in pieces if present]


def _last_point_pieces(rules: Rules) -> list[Piece]:
    """What `last_point=True` adds. Both players saw all of it, and there is room for the longest rally."""
    classic = rules.classic
    shots = (2, 2 * rules.hand_size if classic and not rules.refill else len(rules.deck) // 2)
    pieces = [
        (True, Piece("last_point_server", (2,), 0, 1, "1 for the [player] who served")),
        (True, Piece("last_point_winner", (2,), 0, 1, "1 for the [player] who won")),
        (True, Piece("last_point_ranks", shots, 0, 1, "its cards as heights, by [player, turn]; 0 for no shot")),
        (classic, Piece("last_point_hands", shots, -1, 1, "the hand that each came from: -1 left, 1 right")),
        (classic, Piece("last_point_aims", shots, -1, 1, "where each was aimed: -1 left, 1 right")),
    ]
    return [piece for present, piece in pieces if present]


def _hidden_pieces(rules: Rules) -> list[Piece]:
    """What the central state adds to a seat's observation."""
    ranks = rules.ranks
    pieces = [
        (rules.classic and not rules.open_hands, _opponent_hands(ranks)),
        (rules.classic, Piece("stock", (ranks,), 0, 4, "the cards not yet drawn, counted by rank")),
        (not rules.classic, Piece("piles", (2, 2 * ranks), 0, 1, "heights by [player, position]; 0 once played")),
    ]
    return [piece for present, piece in pieces if present]


def _opponent_hands(ranks: int) -> Piece:
    return Piece("opponent_hands", (2, ranks), 0, 4, "the opponent's cards, likewise")


def _denominators(rules: Rules) -> dict[str, int]:
    """Every value is a small whole number, which these pieces divide by so much."""
    return {
        "sizes": rules.hand_size if rules.classic else len(rules.deck) // 2,
        **dict.fromkeys(("shot_ranks", "last_point_ranks", "last_cards", "missed_balls", "piles"), rules.ranks),
        **dict.fromkeys(("points", "games", "sets"), SCORE_SCALE),
    }


class Layout:
    """Where each piece lies in a vector. Get one from `layout(rules)` or `state_layout(rules)`.

    `low`, `high` and `scale` have a value for each place. A compact observation divided by `scale` is the usual one.
    """

    def __init__(self, pieces: list[Piece], denominators: dict[str, int]) -> None:
        self.pieces = {piece.name: piece for piece in pieces}
        lengths = [prod(piece.shape) for piece in self.pieces.values()]
        self.start = {name: sum(lengths[:index]) for index, name in enumerate(self.pieces)}
        self.size = sum(lengths)
        self.low = np.repeat([piece.low for piece in self.pieces.values()], lengths).astype(np.float32)
        self.high = np.repeat([piece.high for piece in self.pieces.values()], lengths).astype(np.float32)
        self.scale = np.repeat([denominators.get(name, 1) for name in self.pieces], lengths).astype(np.float32)
        self.score_columns = self.columns(*(name for name in SCORE_PIECES if name in self))
        self.card_columns = self.columns(*(name for name in self.pieces if name not in SCORE_PIECES))
        for shared in (self.low, self.high, self.scale):  # every caller gets the same ones
            shared.flags.writeable = False

    def __contains__(self, name: str) -> bool:
        return name in self.pieces

    def columns(self, *names: str) -> NDArray[np.intp]:
        """The places in the vector of these pieces, in this order."""
        spans = [self.start[name] + np.arange(prod(self.pieces[name].shape)) for name in names]
        return np.concatenate([np.arange(0), *spans])

    def at_love_all(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """A copy of an observation or a batch of them, with the score taken out."""
        copy = observations.copy()
        copy[..., self.score_columns] = 0
        return copy

    def part(self, observations: NDArray[Any], name: str) -> NDArray[np.float32]:
        """One piece of an observation or a batch of them, in its own shape. Writing to it writes through."""
        start, shape = self.start[name], self.pieces[name].shape
        part = observations[..., start : start + prod(shape)]
        return part.reshape(*observations.shape[:-1], *shape)


@cache
def layout(rules: Rules, last_point: bool = False) -> Layout:
    """Where each piece of the observation lies, under these rules. Those of `last_point` come after the usual ones."""
    return Layout(_pieces(rules) + (_last_point_pieces(rules) if last_point else []), _denominators(rules))


@cache
def last_point_layout(rules: Rules) -> Layout:
    """The pieces that `last_point` adds, by themselves."""
    return Layout(_last_point_pieces(rules), _denominators(rules))


@cache
def state_layout(rules: Rules) -> Layout:
    """The central state: a seat's observation, and then the cards that are hidden from it."""
    return Layout(_pieces(rules) + _hidden_pieces(rules), _denominators(rules))


# Writing a view


class Observation(TypedDict):
    """What an agent is shown: a vector whose pieces `layout` names, and a 1 for each legal action."""

    observation: NDArray[np.float32]
    action_mask: NDArray[np.int8]


def observe(view: View, last_point: bool = False) -> Observation:
    """The observation of the seat that has this view, written from its own side.

    With `last_point`, the vector goes on with the point that has ended since this seat's last shot, or with zeros.
    """
    if view.seat is None:
        raise CardTennisError("A spectator has no observation. Take the view of seat 0 or 1.")
    return {"observation": _vector(view, view.seat, last_point), "action_mask": _mask(view, view.seat)}


def height(rules: Rules, rank: int) -> float:
    """A rank as one number above 0 and up to 1, which leaves 0 for no card."""
    return (rank - rules.lowest + 1) / rules.ranks


def rank_at(rules: Rules, card_height: float) -> int:
    """The rank that has this `height`."""
    return rules.lowest - 1 + round(card_height * rules.ranks)


@lru_cache(maxsize=4096)
def score_values(score: Score, seat: int) -> tuple[float, ...]:
    """The values of the layout's SCORE_PIECES."""
    folded = score.folded()
    counts = [pair[player] for pair in (folded.points, folded.games, folded.sets) for player in (seat, 1 - seat)]
    return (*(count / SCORE_SCALE for count in counts), 1.0 if score.tiebreak else 0.0)


def _vector(view: View, seat: int, last_point: bool) -> Vector:
    plan = layout(view.rules, last_point)
    vector = np.zeros(plan.size, np.float32)
    at = plan.start
    _write_holdings(vector, at, view, seat)
    (kept,) = plan.pieces["shot_ranks"].shape
    _write_rally(vector, at, view, kept)
    if "last_cards" in plan:
        _write_earlier_points(vector, at, view, seat)
    if last_point:
        _write_last_point(vector, plan, view, seat)
    if view.mover == seat:
        vector[at["to_move"]] = 1
    if view.score.server == seat:
        vector[at["serving"]] = 1
    vector[plan.score_columns] = score_values(view.score, seat)
    return vector


def _write_holdings(vector: Vector, at: Starts, view: View, seat: int) -> None:
    rules = view.rules
    if not rules.classic:
        for place, player in enumerate((seat, 1 - seat)):
            vector[at["sizes"] + place] = len(view.piles[player]) / (len(rules.deck) // 2)
        return
    for place, hand in enumerate((*view.hands[seat], *view.hands[1 - seat])):
        vector[at["sizes"] + place] = len(hand) / rules.hand_size
        for card in hand:
            if card:  # opponent_hands follows hands, and has cards to show only when it exists
                vector[at["hands"] + place * rules.ranks + card.rank - rules.lowest] += 1


def _write_rally(vector: Vector, at: Starts, view: View, kept: int) -> None:
    rules, shots = view.rules, view.shots
    for ahead in range(DIRECTIONS_AHEAD):
        vector[at["directions"] + ahead] = int(rules.direction(len(shots) + ahead))  # NumPy is slow to read an enum
    if view.ball:
        vector[at["ball"] + view.ball.rank - rules.lowest] = 1
    for age, (card, hand, aim) in enumerate(reversed(shots)):
        if age >= kept:
            vector[at["earlier_shots"] + card.rank - rules.lowest] += 1
            continue
        vector[at["shot_ranks"] + age] = height(rules, card.rank)
        if hand is not None and aim is not None:
            vector[at["shot_hands"] + age] = SIDE_VALUES[hand]
            vector[at["shot_aims"] + age] = SIDE_VALUES[aim]


def _write_earlier_points(vector: Vector, at: Starts, view: View, seat: int) -> None:
    rules = view.rules
    for card in view.discards:
        vector[at["discards"] + card.rank - rules.lowest] += 1
    for place, last in enumerate((*view.last_cards[seat], *view.last_cards[1 - seat])):
        if last is None:
            continue
        vector[at["last_cards"] + place] = height(rules, last.card.rank)
        if last.missed:
            vector[at["missed_balls"] + place] = height(rules, last.missed.rank) * last.direction


def _write_last_point(vector: Vector, plan: Layout, view: View, seat: int) -> None:
    point, at = view.last_point, plan.start
    own_first_shot = 0 if view.score.server == seat else 1
    if point is None or len(view.shots) > own_first_shot:
        return
    vector[at["last_point_server"] + (point.server != seat)] = 1
    vector[at["last_point_winner"] + (point.winner != seat)] = 1
    _, turns = plan.pieces["last_point_ranks"].shape
    for number, (card, hand, aim) in enumerate(point.shots):
        hitter = (point.server + number) % 2
        place = (hitter != seat) * turns + number // 2
        vector[at["last_point_ranks"] + place] = height(view.rules, card.rank)
        if hand is not None and aim is not None:
            vector[at["last_point_hands"] + place] = SIDE_VALUES[hand]
            vector[at["last_point_aims"] + place] = SIDE_VALUES[aim]


def _mask(view: View, seat: int) -> NDArray[np.int8]:
    mask = np.zeros(action_count(view.rules), np.int8)
    if view.mover != seat:
        return mask
    if not view.rules.classic:
        mask[list(view.piles[seat])] = 1
        return mask
    for side in view.playable:
        for card in filter(None, view.hands[seat][side]):
            for aim in SIDES:
                mask[action_of(view.rules, side, card.rank - view.rules.lowest, aim)] = 1
    return mask


# Reading a view back. Suits never matter, so they are made up.


def view_of(observation: Observation, rules: Rules) -> View:
    """The view behind the mover's observation, with the mover as player 0, so that an agent can `describe` it.

    An observation has no suits, so they are made up, and it has neither the games of earlier sets nor the last point.
    """
    if not (rules.classic and rules.independent_points):
        raise CardTennisError("With refill or in Random mode an observation has only part of a view. Use match.view.")
    if not isinstance(observation, Mapping):
        raise CardTennisError('view_of takes a dict, as PettingZoo gives. For a vector, pass {"observation": vector}.')
    vector, plan = np.asarray(observation["observation"]), layout(rules)
    if vector.shape not in ((plan.size,), (layout(rules, last_point=True).size,)):
        raise CardTennisError(f"An observation of these rules has the shape {(plan.size,)}, not {vector.shape}.")
    if not plan.part(vector, "to_move").item():
        raise CardTennisError("It is not this seat's turn. Give the observation of the player who is to move.")

    shots = [decode_action(rules, action) for action in rally_in(rules, vector)]
    return view_from_ranks(score_in(vector, rules), *hands_in(rules, vector), shots)


def view_from_ranks(score: Score, own: RankedHands, other: RankedHands, shots: Sequence[RankedShot]) -> View:
    """Player 0's view at their turn, in Classic, with nothing left of earlier points."""
    rules, used = score.rules, Counter[int]()

    def card_of(rank: int) -> Card:
        used[rank] += 1
        if used[rank] > len(SUITS):
            raise CardTennisError(f"No match can be in this position: it has the {RANK_NAMES[rank]} five times.")
        return Card(rank, SUITS[used[rank] - 1])

    played = tuple(Shot(card_of(rank), hand, aim) for hand, rank, aim in shots)
    hands = [[tuple(card_of(rank) if rank else None for rank in hand) for hand in pair] for pair in (own, other)]
    last_cards: list[list[LastCard | None]] = [[None, None], [None, None]] if rules.refill else []
    for number, shot in enumerate(played if rules.refill else ()):
        last_cards[(score.server + number) % 2][shot.hand or 0] = LastCard(shot.card, None, rules.direction(number))
    return View(rules, 0, score, 0, played, tuple(map(tuple, hands)), (), (), tuple(map(tuple, last_cards)), None)


def score_in(vector: Vector, rules: Rules) -> Score:
    """Return the score in an observation, with its seat as player 0."""
    plan = layout(rules)

    def pair(name: str) -> tuple[int, int]:
        own, other = plan.part(vector, name).tolist()
        return round(own * SCORE_SCALE), round(other * SCORE_SCALE)

    score = Score(rules, 0, pair("points"), pair("games"), pair("sets"))
    server = 0 if plan.part(vector, "serving").item() else 1
    return score if score.server == server else score._replace(opener=1)


def hands_in(rules: Rules, vector: Vector) -> tuple[RankedHands, RankedHands]:
    """Return the seat's own hands in a Classic observation, and the opponent's."""
    plan = layout(rules)
    own = ranks_held(rules, plan.part(vector, "hands"))
    if rules.open_hands:
        return own, ranks_held(rules, plan.part(vector, "opponent_hands"))
    return own, [[None] * round(share * rules.hand_size) for share in plan.part(vector, "sizes")[1].tolist()]


def ranks_held(rules: Rules, counts: NDArray[np.float32]) -> list[list[int]]:
    """Return each hand's ranks in rising order, given counts by [hand, rank index]."""
    ranks = np.arange(rules.ranks) + rules.lowest
    return [ranks.repeat(hand).tolist() for hand in counts.astype(int)]


def ranks_played(rules: Rules, vector: Vector) -> list[int]:
    """Return the ranks of the shots that an observation keeps, the earliest first."""
    heights = layout(rules).part(vector, "shot_ranks").tolist()
    return [rank_at(rules, card_height) for card_height in reversed(heights) if card_height > 0]


def shots_played(rules: Rules, observations: Vector) -> NDArray[np.intp]:
    """[row]: how many of the point's shots each observation keeps in order."""
    return np.count_nonzero(layout(rules).part(observations, "shot_ranks"), axis=1)


def latest_shots(rules: Rules, observations: Vector, count: int) -> NDArray[np.intp]:
    """[row, shot]: the Classic actions of so many of the latest shots, in the order of play."""
    heights, hands, aims = (layout(rules).part(observations, name)[:, :count] for name in SHOT_PIECES)
    rank_indices = np.rint(heights * rules.ranks).astype(np.intp) - 1
    return action_of(rules, (hands > 0).astype(np.intp), rank_indices, (aims > 0).astype(np.intp))[:, ::-1]


def rally_in(rules: Rules, vector: Vector) -> list[int]:
    """The Classic actions that one observation keeps, in the order of play."""
    (count,) = shots_played(rules, vector[None])
    return latest_shots(rules, vector[None], count)[0].tolist()


# Spreading values over actions


def for_both_aims(by_card: NDArray[Any]) -> NDArray[Any]:
    """From [..., hand * ranks + rank index] to [..., action]."""
    return by_card.repeat(len(SIDES), axis=-1)


def for_both_hands(by_rank: NDArray[Any]) -> NDArray[Any]:
    """From [..., rank index] to [..., hand * ranks + rank index]."""
    return np.tile(by_rank, len(SIDES))


def for_each_action(by_rank: NDArray[Any]) -> NDArray[Any]:
    """From [..., rank index] to [..., action]."""
    return for_both_aims(for_both_hands(by_rank))


def with_aim(by_action: NDArray[Any], aim: int) -> NDArray[Any]:
    """From [..., action] to [..., hand * ranks + rank index], for one aim. Writing to it writes through."""
    return by_action[..., aim :: len(SIDES)]
