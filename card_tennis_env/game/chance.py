"""All the luck of a match: its seed, the shuffles, and the cards that they put on the table."""

import secrets
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

from .cards import Card
from .errors import CardTennisError, whole_number
from .rules import Rules
from .view import View

# The generator is spelled out, rather than taken from a library, so that the batch engine can run the very
# same one, and so that a seed means the same cards in every release. SplitMix64 turns the seed into one
# starting state for each shuffle; a 64-bit linear congruential generator then picks the cards.
MASK = 2**64 - 1
GOLDEN, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
MULTIPLIER, INCREMENT = 6364136223846793005, 1442695040888963407
# What each of a seed's random numbers is for. Shuffle n takes number FIRST_SHUFFLE + n.
NEXT_MATCH, TOSS, FIRST_SHUFFLE = 1, 2, 3


def random_bits(seed: int, index: int) -> int:
    """The seed's index-th random 64-bit number, by SplitMix64."""
    bits = (seed + index * GOLDEN) & MASK
    bits = ((bits ^ (bits >> 30)) * MIX_1) & MASK
    bits = ((bits ^ (bits >> 27)) * MIX_2) & MASK
    return bits ^ (bits >> 31)


def checked_seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MASK)


def parse_decks(decks: Sequence[str], rules: Rules) -> list[list[Card]]:
    """The top of the deck for each set deal."""
    if not isinstance(decks, list | tuple) or not all(isinstance(deck, str) for deck in decks):
        raise CardTennisError('decks must be a list with one string a deal, such as ["AS KH 2D"].')
    tops = [[Card.parse(text) for text in deck.replace(",", " ").split()] for deck in decks]
    for top in tops:
        for place, card in enumerate(top):
            if card not in rules.deck:
                raise CardTennisError(f"{card} is not in a deck of {rules.ranks} ranks.")
            if card in top[:place]:
                raise CardTennisError(f"{card} is in one deck twice. Name each card once.")
    return tops


class Stock:
    """Face-down cards, shuffled as they are drawn: most deals never reach the bottom."""

    def __init__(self, cards: Iterable[Card], seed: int, shuffle: int, top: Sequence[Card] = ()) -> None:
        self.top = list(top)
        placed = set(top)
        self.rest = [card for card in cards if card not in placed]
        self._state = random_bits(seed, FIRST_SHUFFLE + shuffle)

    def __len__(self) -> int:
        return len(self.top) + len(self.rest)

    def copy(self) -> Self:
        other = copy(self)
        other.top, other.rest = list(self.top), list(self.rest)
        return other

    def draw(self, count: int) -> list[Card]:
        drawn, self.top = self.top[:count], self.top[count:]
        rest, state = self.rest, self._state
        for _ in range(count - len(drawn)):
            state = (state * MULTIPLIER + INCREMENT) & MASK
            place = (state >> 32) * len(rest) >> 32
            drawn.append(rest[place])
            rest[place] = rest[-1]
            rest.pop()
        self._state = state
        return drawn


class Dealer:
    """Deals, draws and shuffles, and keeps track of where each card lies."""

    def __init__(self, rules: Rules, seed: int, decks: Sequence[str]) -> None:
        self._rules, self._seed = rules, seed
        self._tops = parse_decks(decks, rules)
        self.shuffles = 0
        self.hands: list[list[list[Card]]] = []  # Classic: [seat][side]
        self.piles: list[dict[int, Card]] = []  # Random: [seat][position]
        self.discards: list[Card] = []
        self.deal()

    def copy(self) -> Self:
        other = copy(self)
        other.hands = [[list(hand) for hand in pair] for pair in self.hands]
        other.piles = [dict(pile) for pile in self.piles]
        other.discards, other.stock = list(self.discards), self.stock.copy()
        return other

    def deal(self) -> None:
        rules = self._rules
        top = self._tops[self.shuffles] if self.shuffles < len(self._tops) else ()
        self._shuffle(rules.deck, top)
        if rules.classic:
            size = rules.hand_size
            cards = self.stock.draw(4 * size)
            hands = [cards[start : start + size] for start in range(0, 4 * size, size)]
            self.hands = [hands[:2], hands[2:]]
        else:
            self.piles = [dict(enumerate(self.stock.draw(len(rules.deck) // 2))) for _ in range(2)]

    def lay_out(self, view: View) -> None:
        """Put the cards where a spectator's view has them, and shuffle the rest into the stock."""
        self.hands = [[list(filter(None, hand)) for hand in pair] for pair in view.hands]
        self.piles = [{place: card for place, card in pile.items() if card} for pile in view.piles]
        self.discards = list(view.discards)
        out = {*self.discards, *(shot.card for shot in view.shots)}
        out.update(*(hand for pair in self.hands for hand in pair), *(pile.values() for pile in self.piles))
        self._shuffle(card for card in self._rules.deck if card not in out)

    def draw_into(self, hand: list[Card]) -> None:
        if not self.stock and self.discards:
            self._shuffle(self.discards)
            self.discards = []
        if self.stock:
            hand += self.stock.draw(1)

    def fill_hands(self) -> None:
        for hand in (*self.hands[0], *self.hands[1]):
            for _ in range(self._rules.hand_size - len(hand)):
                self.draw_into(hand)

    def _shuffle(self, cards: Iterable[Card], top: Sequence[Card] = ()) -> None:
        self.stock = Stock(cards, self._seed, self.shuffles, top)
        self.shuffles += 1
