"""All the cards of a game as one vector, for a central critic. `state_layout` declares its pieces."""

import numpy as np
from numpy.typing import NDArray

from ..encoding.layout import state_layout
from ..game.cards import SUITS
from ..game.rules import Rules
from .state import count_values, in_piles, in_use


def central_states(
    rules: Rules, games: NDArray[np.void], seats: NDArray[np.int64], observations: NDArray[np.float32]
) -> NDArray[np.float32]:
    """[game, size]: the observations of these seats, and then what is hidden from them."""
    plan, rows = state_layout(rules), np.arange(len(games))
    states = np.empty((len(games), plan.size), np.float32)
    states[:, : observations.shape[1]] = observations
    if not rules.classic:
        heights = (games["piles"] // len(SUITS) + 1) / rules.ranks * in_piles(games)
        for place, players in enumerate((seats, 1 - seats)):
            plan.part(states, "piles")[:, place] = heights[rows, players, : len(rules.deck) // 2]
        return states
    hands = _by_rank(rules, games["hands"], games["sizes"]).reshape(len(games), 2, 2, rules.ranks)  # [.., seat, hand]
    plan.part(states, "opponent_hands")[:] = hands[rows, 1 - seats]
    plan.part(states, "stock")[:] = _by_rank(rules, games["stock"], games["stock_size"])
    return states


def _by_rank(rules: Rules, cards: NDArray[np.uint8], sizes: NDArray[np.uint8]) -> NDArray[np.intp]:
    return count_values(cards // len(SUITS), in_use(sizes, cards.shape[-1]), rules.ranks)
