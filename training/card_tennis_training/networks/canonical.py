"""The canonical form of the mover's observation, which has the game's symmetries taken out."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from card_tennis_env import Rules, layout
from card_tennis_env.encoding.symmetry import OPPONENT, OWN, swap_hands, upside_down

from .arrays import Constant

# Which hand comes first is the sign of one long sum, in which a card counts 3 ** its rank index. Trained weights
# depend on that order. float16 is exact only up to 2,048, so the sum is taken five ranks at a time, from the top.
_BASE, _RANKS_IN_A_PLACE = 3, 5
_SETTLED = 6  # a running total this large outweighs all later places
_MISSED_BALL = 30  # outweighs any difference between two last cards
_IN_PLAY, _HIGH, _MIDDLE, _LOW, _MISSED = _TERMS = range(5)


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
