"""One match as a NumPy record, and all its cards as a vector for a central critic."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game.cards import SUITS
from ..game.chance import parse_decks
from ..game.errors import CardTennisError
from ..game.rules import MAX_HAND_SIZE, Rules
from ..observation import state_layout
from .tables import DECK

NO_SERVER = 2
_MOST_SET_DEALS = 2**16 - 1  # what the field `set_deals` can count

# A card is its place in `Rules.deck`, so its rank index is `card >> 2`. A slot is `2 * seat + hand`. A shot is
# `rank_index * 4 + hand * 2 + aim`. Checkpoints hold these fields by name, so each keeps its shape and meaning.
GAME = np.dtype(
    [
        ("seed", "u8"),  # of the current match
        ("generator", "u8"),  # of the current shuffle
        ("shuffles", "u8"),
        ("score", "u4"),  # a row of the score table
        ("first_server", "u1"),  # of every match, or NO_SERVER for a toss
        ("mirrored", "u1"),  # 1 if the seats swap names on the way out
        ("set_deals", "u2"),  # how many of this match's deals were set
        ("mover", "u1"),
        ("length", "u1"),  # shots so far in this point
        ("stock_size", "u1"),
        ("stock_set", "u1"),  # how many cards at the end of the stock are drawn in order
        ("discard_size", "u1"),
        ("sizes", "u1", 4),  # [slot]; a pile counts as its owner's left hand
        ("hands", "u1", (4, MAX_HAND_SIZE + 1)),  # [slot, place], and one to spare
        ("last_cards", "u1", 4),  # [slot]: rank index + 1, or 0
        ("missed_balls", "i1", 4),  # [slot]: (rank index + 1) * direction, or 0
        ("unplayed", "u4", 2),  # [seat]: a bit for each position left in the pile
        ("stock", "u1", DECK),
        ("shots", "u1", DECK),  # [shot]
        ("played", "u1", DECK),  # [shot]: the card
        ("discards", "u1", DECK),
        ("piles", "u1", (2, DECK // 2)),  # [seat, position]
    ],
    align=True,
)

SET_DEAL = np.dtype([("stock", "u1", DECK), ("stock_set", "u1")])


def set_deals_from(decks: Sequence[Sequence[str]], rules: Rules) -> tuple[NDArray[np.void], list[int]]:
    """[game, deal]: each set deal as a stock, which is drawn from its end. Also how many each game has."""
    tops = [parse_decks(deals, rules) for deals in decks]
    counts = [len(deals) for deals in tops]
    if max(counts, default=0) > _MOST_SET_DEALS:
        raise CardTennisError(f"decks takes {_MOST_SET_DEALS:,} deals at most for one match.")
    set_deals = np.zeros((len(decks), max(counts, default=0)), SET_DEAL)
    for game, deals in enumerate(tops):
        for deal, top in enumerate(deals):
            cards = [card for card in rules.deck if card not in top] + top[::-1]
            set_deals["stock"][game, deal, : len(cards)] = [rules.deck.index(card) for card in cards]
            set_deals["stock_set"][game, deal] = len(top)
    return set_deals, counts


def in_use(sizes: NDArray[Any], room: int) -> NDArray[np.bool_]:
    """[..., place]: which places of a field hold something, given [...] how many do. The rest hold leftovers."""
    return np.arange(room) < sizes[..., None]


def in_piles(games: NDArray[np.void]) -> NDArray[np.bool_]:
    """[game, seat, position]: whether that card is still in its pile."""
    positions = np.arange(DECK // 2, dtype=np.uint32)
    bits = (games["unplayed"][..., None] >> positions) & 1
    return np.asarray(bits, bool)


def count_values(values: NDArray[Any], counted: NDArray[np.bool_], kinds: int) -> NDArray[np.intp]:
    """[..., kind]: how often each number below `kinds` is among the counted places of [..., place]."""
    rows = np.arange(prod(values.shape[:-1])).reshape(*values.shape[:-1], 1)
    counts = np.bincount((rows * kinds + values)[counted], minlength=rows.size * kinds)
    return counts.reshape(*values.shape[:-1], kinds)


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
