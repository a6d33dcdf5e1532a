"""What a network is shown of an observation in canonical form."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from card_tennis_env import Rules, Side, layout
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.layout import SCORE_SCALE

from .arrays import Constant

_EARLIER_SHOTS = 2  # before the ball, whose ranks are spelled out
_MOST_POINTS = 5  # love to advantage
# Those that `full` adds come last. With `refill` they are each player's games, then love-all and the other scores.
LOVE_ALL = 2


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
        (self._games,) = _as_slices(plan.columns("games"))
        number = np.zeros((plan.size, 1))
        number[plan.columns("points", "tiebreak"), 0] = _MOST_POINTS * SCORE_SCALE, SCORE_SCALE, scores
        self._number, self._each_score = Constant(number), Constant(np.arange(scores))

    def forward(self, observations: Tensor) -> list[Tensor]:
        number = self._number(observations).round()
        return [observations[:, self._games], _one_hot(number, self._each_score.value)]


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
