"""One match as a NumPy record.

A card is its place in `Rules.deck`, so its rank, with 0 the lowest, is `card >> 2`. A slot is `2 * seat + hand`.
"""

import numpy as np

from ..game.rules import MAX_HAND_SIZE
from .tables import DECK

NO_SERVER = 2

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
        ("last_cards", "u1", 4),  # [slot]: rank + 1, or 0
        ("missed_balls", "i1", 4),  # [slot]: (rank + 1) * direction, or 0
        ("unplayed", "u4", 2),  # [seat]: a bit for each position left in the pile
        ("stock", "u1", DECK),
        ("shots", "u1", DECK),  # [shot]: rank * 4 + hand * 2 + aim
        ("played", "u1", DECK),  # [shot]: the card
        ("discards", "u1", DECK),
        ("piles", "u1", (2, DECK // 2)),  # [seat, position]
    ],
    align=True,
)

SET_DEAL = np.dtype([("stock", "u1", DECK), ("stock_set", "u1")])
