"""What a network is shown: the mover's observation, with the game's symmetries taken out."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from card_tennis_env import Rules, layout
from card_tennis_env.batch.tables import good_replies
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands, upside_down

_DECISIVE = 2.0**24  # outweighs all other terms of a key


class Constant(nn.Module):
    """A table that follows its module to any device, and stays out of checkpoints."""

    value: Tensor

    def __init__(self, array: ArrayLike) -> None:
        super().__init__()
        self.register_buffer("value", torch.tensor(np.array(array), dtype=torch.float32), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.value


class Frame(nn.Module):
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
            self._keys, self._changes = Constant(_keys(rules)), Constant(sum(changes))
            self._spread = Constant([change.any(axis=0) for change in changes])
            self._action_changes = nn.ModuleList(Constant(identity[swap.actions] - identity) for swap in swaps)

    def enter(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The observations in the frame, and whether each [row, player] was swapped: 0, 1 or a half."""
        if self._hard:
            observations = self._turn(observations) + observations.sign() * self._lift.value
        if not self._classic:
            return observations, observations
        swapped = (self._keys(observations).round().clamp(-1, 1) + 1) / 2
        return observations + self._changes(observations) * self._spread(swapped), swapped

    def leave(self, logits: Tensor, swapped: Tensor) -> Tensor:
        if self._classic:
            for player, change in enumerate(self._action_changes):
                logits = logits + change(logits) * swapped[:, player : player + 1]
        return self._turn_actions(logits) if self._hard else logits


def _keys(rules: Rules) -> NDArray[np.float32]:
    """[input, player]: whole-numbered weights whose sum is positive when the right hand comes first."""
    plan, sides = layout(rules), np.array([-1, 1])
    keys = np.zeros((2, plan.size), np.float32)
    plan.part(keys[OWN], "shot_aims")[0] = plan.part(keys[OPPONENT], "shot_hands")[0] = _DECISIVE
    for player, name in ((OWN, "hands"), (OPPONENT, "opponent_hands")):
        if name in plan:
            plan.part(keys[player], name)[:] = np.outer(sides, 3 ** np.arange(rules.ranks))
    if rules.refill:
        plan.part(keys[OPPONENT], "last_cards")[OPPONENT] = sides * rules.ranks
        plan.part(keys[OPPONENT], "missed_balls")[OPPONENT] = sides * rules.ranks * 30
    return keys.T


class Features(nn.Module):
    """Adds what a small network is slow to find for itself: which cards are good, which balls a hand can answer."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        plan, ranks = layout(rules), rules.ranks
        self._start, self._ranks, self._rules = plan.start, ranks, rules
        lower, _, higher = good_replies(rules)
        self._misses = Constant(np.hstack([~lower, ~higher]))  # [ball, (direction, rank)]
        ways = [lower, higher] if rules.surface == "grass" else [higher]
        self._hands = (4 if rules.open_hands else 2) * rules.classic
        self._answers = Constant(np.kron(np.eye(self._hands), np.vstack(ways).T))  # [(hand, rank), ball...]
        self._heights = Constant(np.tile(np.arange(1, ranks + 1), 2))
        self._earlier = Constant(np.repeat(np.eye(2), ranks, axis=1) * ranks)
        self.size = self(torch.zeros(1, plan.size))[0].shape[1]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and [row, rank] 1 where that rank would miss."""
        ranks = self._ranks

        def piece(name: str, length: int, skip: int = 0) -> Tensor:
            start = self._start[name] + skip
            return observations[:, start : start + length]

        either = self._misses(piece("ball", ranks))
        misses = torch.where(piece("directions", 1) < 0, either[:, :ranks], either[:, ranks:])
        # The score is left out unless cards carry over; then it tells who will serve the next points.
        parts = [observations[:, : self._start["points"]]]
        if self._rules.refill:
            parts += [piece("points", 2), piece("tiebreak", 1)]
        if self._rules.classic:
            earlier_ranks = (1 - (self._earlier(piece("shot_ranks", 2, skip=1)) - self._heights.value).abs()).relu()
            answers = self._answers(piece("hands", self._hands * ranks)).clamp(max=1)
            parts += [piece("hands", ranks) * (1 - misses), answers, earlier_ranks]
        return torch.cat(parts, dim=1), misses
