"""Where the cards lie: hands or piles, the stock and the discard pile."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

from .cards import Card
from .chance import Stock, parse_decks
from .rules import Rules
from .view import View


class Table:
    def __init__(self, rules: Rules, seed: int, decks: Sequence[str]) -> None:
        self._rules, self._seed = rules, seed
        self._tops = parse_decks(decks, rules)
        self.shuffles = 0
        self.hands: list[list[list[Card]]] = []  # Classic: [seat][side]
        self.piles: list[dict[int, Card]] = []  # Random: [seat][position]
        self.discards: list[Card] = []
        self.deal()

    def copy(self) -> Self:
        twin = copy(self)
        twin.hands = [[list(hand) for hand in pair] for pair in self.hands]
        twin.piles = [dict(pile) for pile in self.piles]
        twin.discards, twin.stock = list(self.discards), self.stock.copy()
        return twin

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
