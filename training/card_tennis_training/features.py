"""What the network is shown: the observation in canonical form, and the features made from it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from card_tennis_env import Rules, Side, layout
from card_tennis_env.engine import good_replies
from card_tennis_env.observation import SCORE_SCALE
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands, upside_down

from .tensors import Constant

# Which hand comes first is the sign of one long sum, in which a card counts 3 ** its rank index. Trained weights
# depend on that order. float16 is exact only up to 2,048, so the sum is taken five ranks at a time, from the top.
_BASE, _RANKS_IN_A_PLACE = 3, 5
_SETTLED = 6  # a running total this large outweighs all later places
_MISSED_BALL = 30  # outweighs any difference between two last cards
_IN_PLAY, _HIGH, _MIDDLE, _LOW, _MISSED = _TERMS = range(5)

_EARLIER_SHOTS = 2  # before the ball, whose ranks are spelled out
_MOST_POINTS = 5  # love to advantage
_SIX_ALL = 6  # games each, in a set's tiebreak
# Those that `full` adds come last. With `refill` they are each player's games, then love-all and the other scores.
LOVE_ALL = 2


class CanonicalForm(nn.Module):
    """Turns hard into clay, and names each player's hands so that the one in play is the left.

    Up to eight positions then look like one. Where nothing tells two hands apart it goes halfway, so a
    network seen through it is exactly symmetric.
    """

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._hard, self._classic = rules.surface == "hard", rules.classic
        turn, lift = upside_down(rules)
        identity = np.eye(len(turn.actions))
        self._turn, self._lift = Constant(turn.observation), Constant(lift)
        self._turn_actions = Constant(identity[turn.actions])
        if rules.classic:
            swaps = [swap_hands(rules, player) for player in (OWN, OPPONENT)]
            changes = [swap.observation - np.eye(len(lift)) for swap in swaps]
            self._terms, self._changes = Constant(_order_terms(rules)), Constant(sum(changes))
            self._touched = Constant([change.any(axis=0) for change in changes])  # [player, input]
            self._action_changes = nn.ModuleList(Constant(identity[swap.actions] - identity) for swap in swaps)

    def enter(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The observations in canonical form, and whether each [row, player] was swapped: 0, 1 or a half."""
        if self._hard:
            observations = self._turn(observations) + observations.sign() * self._lift.value
        if not self._classic:
            return observations, observations
        swapped = (self._right_comes_first(observations) + 1) / 2
        return observations + self._changes(observations) * self._touched(swapped), swapped

    def leave(self, logits: Tensor, swapped: Tensor) -> Tensor:
        if self._classic:
            for player, change in enumerate(self._action_changes):
                logits = logits + change(logits) * swapped[:, player : player + 1]
        return self._turn_actions(logits) if self._hard else logits

    def _right_comes_first(self, observations: Tensor) -> Tensor:
        """[row, player]: 1 if it does, -1 if the left hand does, and 0 if nothing tells them apart."""
        terms: tuple[Tensor, ...] = self._terms(observations).round().split(2, dim=1)
        total = terms[_IN_PLAY]
        for place in (terms[_HIGH], terms[_MIDDLE], terms[_LOW] + _MISSED_BALL * terms[_MISSED]):
            total = total.clamp(-_SETTLED, _SETTLED) * _BASE**_RANKS_IN_A_PLACE + place
        return total.clamp(-1, 1)


def _order_terms(rules: Rules) -> NDArray[np.float32]:
    """[input, (term, player)]: weights that give whole numbers, positive in favour of the right hand."""
    plan, sides = layout(rules), np.array([-1, 1])
    weights = np.zeros((len(_TERMS), 2, plan.size), np.float32)
    plan.part(weights[_IN_PLAY, OWN], "shot_aims")[0] = 1
    plan.part(weights[_IN_PLAY, OPPONENT], "shot_hands")[0] = 1
    for player, name in ((OWN, "hands"), (OPPONENT, "opponent_hands")):
        if name in plan:
            for rank_index in range(rules.ranks):
                place, digit = divmod(rank_index, _RANKS_IN_A_PLACE)
                plan.part(weights[_LOW - place, player], name)[:, rank_index] = sides * _BASE**digit
    for term, name in ((_LOW, "last_cards"), (_MISSED, "missed_balls")):
        if name in plan:
            plan.part(weights[term, OPPONENT], name)[OPPONENT] = sides * rules.ranks  # from heights to whole ranks
    return weights.reshape(-1, plan.size).T


class Features(nn.Module):
    """Adds what a small network is slow to find for itself: which cards are good, which balls a hand can answer."""

    def __init__(self, rules: Rules, full: bool = False) -> None:
        super().__init__()
        plan, ranks = layout(rules), rules.ranks
        self._start, self._ranks, self._classic = plan.start, ranks, rules.classic
        self._shown = _as_slices(plan.card_columns)
        if not rules.independent_points:  # then the score matters, as it tells who will serve the next points
            self._shown += _as_slices(plan.columns("points", "tiebreak"))

        lower, _, higher = good_replies(rules)
        self._misses = Constant(np.hstack([~lower, ~higher]))  # [ball, (direction, rank index)]
        self._hands_seen = 4 if "opponent_hands" in plan else 2
        self._answered = Constant(np.kron(np.eye(self._hands_seen), _answered(rules)))  # the same for each hand
        self._each_rank = Constant(np.tile(np.arange(1, ranks + 1), _EARLIER_SHOTS))
        self._height_to_rank = Constant(np.repeat(np.eye(_EARLIER_SHOTS), ranks, axis=1) * ranks)
        self._spelled_out = _spelled_out(rules) if full else None
        self.size = self(torch.zeros(1, plan.size))[0].shape[1]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and [row, rank index] 1 where that rank would miss."""
        ranks = self._ranks
        if_lower, if_higher = self._misses(self._piece(observations, "ball", ranks)).split(ranks, dim=1)
        misses = torch.where(self._piece(observations, "directions", 1) < 0, if_lower, if_higher)
        parts = [observations[:, columns] for columns in self._shown]
        if self._classic:
            hands = self._piece(observations, "hands", self._hands_seen * ranks)
            can_answer = self._answered(hands).clamp(max=1)
            earlier = self._height_to_rank(self._piece(observations, "shot_ranks", _EARLIER_SHOTS, skip=1))
            earlier_one_hot = _one_hot(earlier, self._each_rank.value)
            parts += [self.good_cards(observations, misses), can_answer, earlier_one_hot]
        if self._spelled_out:
            parts += self._spelled_out(observations)
        return torch.cat(parts, dim=1), misses

    def good_cards(self, observations: Tensor, misses: Tensor) -> Tensor:
        """[row, rank index]: how many the hand in play holds. In canonical form, that is the left."""
        return self._piece(observations, "hands", self._ranks) * (1 - misses)

    def _piece(self, observations: Tensor, name: str, length: int, skip: int = 0) -> Tensor:
        start = self._start[name] + skip
        return observations[:, start : start + length]


def _spelled_out(rules: Rules) -> nn.Module | None:
    if not rules.independent_points:
        return _ScoreSpelledOut(rules)
    return _CardsSpelledOut(rules) if rules.classic else None


class _CardsSpelledOut(nn.Module):
    """What long rallies turn on: the cards that have left each hand, and the answers that the mover has to spare."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        plan, ranks, players = layout(rules), rules.ranks, np.eye(2)
        pieces = (_as_slices(plan.columns(name))[0] for name in ("hands", "sizes", "shot_ranks", "shot_hands"))
        self._hands, self._sizes, self._heights, self._from_hand = pieces
        (shots,) = plan.pieces["shot_ranks"].shape
        self._ranks, self._hand_size = ranks, rules.hand_size
        self._answers = Constant(np.kron(np.eye(len(Side)), _answered(rules)))
        self._for_each_rank = Constant(np.repeat(np.eye(shots), ranks, axis=1))
        self._each_rank = Constant(np.tile(np.arange(1, ranks + 1), shots))
        self._by_player = Constant(np.kron(players[np.arange(shots) % 2], np.eye(ranks)))

    def forward(self, observations: Tensor) -> list[Tensor]:
        rank = self._for_each_rank((observations[:, self._heights] * self._ranks).round())
        played = _one_hot(rank, self._each_rank.value)  # [row, (shot, rank index)]
        by_hand = played * self._for_each_rank(observations[:, self._from_hand])  # -1 from the left, 1 from the right
        answers, cards = self._answers(observations[:, self._hands]), observations[:, self._sizes] * self._hand_size
        spare_answers = [(answers - used).clamp(0, 1) for used in (1, 2)]
        empty, full = _one_hot(cards, 0), _one_hot(cards, self._hand_size)
        return [self._by_player(played), self._by_player(by_hand), *spare_answers, empty, full]


class _ScoreSpelledOut(nn.Module):
    """The games, and a 1 for the score within an ordinary game: what a point is worth jumps from one to the next."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        plan, scores = layout(rules), _MOST_POINTS**2
        self._games, self._tiebreak = (_as_slices(plan.columns(name))[0] for name in ("games", "tiebreak"))
        number = np.zeros((plan.size, 1))
        number[plan.columns("points", "tiebreak"), 0] = _MOST_POINTS * SCORE_SCALE, SCORE_SCALE, scores
        self._number, self._each_score = Constant(number), Constant(np.arange(scores))

    def forward(self, observations: Tensor) -> list[Tensor]:
        number = self._number(observations).round()
        # A match of one tiebreak has no games, but every tiebreak in training was at six all.
        games = observations[:, self._games].maximum(observations[:, self._tiebreak] * (_SIX_ALL / SCORE_SCALE))
        return [games, _one_hot(number, self._each_score.value)]


def _answered(rules: Rules) -> NDArray[np.bool_]:
    """[rank index, (direction, ball)]: whether it is a good reply. In canonical form, hard is clay."""
    lower, _, higher = good_replies(rules)
    return np.vstack([lower, higher] if rules.surface == "grass" else [higher]).T


def _one_hot(numbers: Tensor, wanted: Tensor | int) -> Tensor:
    """1 where a whole number is the one wanted, and else 0."""
    return (1 - (numbers - wanted).abs()).relu()


def _as_slices(columns: NDArray[np.intp]) -> list[slice]:
    """The same columns as unbroken runs, which are far quicker to take."""
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]
