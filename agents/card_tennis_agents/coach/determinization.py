"""Filling in the cards that a seat cannot see, going by how the opponent has played."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Card, CardTennisError, Match, View, encode_action
from card_tennis_env.agent import checked_agent, checked_probabilities, may_remember, name_of
from card_tennis_env.engine import Branches
from card_tennis_env.game import SUITS, checked_seed, whole_number

from .turns import CardCount, Turn, require_one_match, require_possible, turns_up_to, unseen_cards

CardNumbers = NDArray[np.intp]  # [deal, place]: where each card is in `Rules.deck`

_BATCH, _ENOUGH = 6000, 400  # deals are weighed a batch at a time, until they are worth enough. One batch mostly does.
_SHOTS_BACK = 4  # where hands carry over; older shots cost as much to weigh, and say little of the cards held now
_HARDLY_EVER = 1e-12  # the chance of a shot that a policy never plays: if no deal explains it, the other shots decide


def determinize(
    view: View, count: int, opponent: Agent | None = None, seed: int | None = None, *, earlier: Sequence[View] = ()
) -> list[Match]:
    """`count` matches that agree with this view, each with its own hidden cards and its own draws and deals to come.

    Every way that the cards can lie is equally likely, unless `opponent` is given: an agent with `probabilities`. Then
    each is as likely as that agent was to play the opponent's shots with it.

    With `refill`, earlier points tell of the cards too. `earlier` takes this seat's views before each shot so far, the
    opponent's among them, from any shot of the match on.
    """
    require_possible(view)
    count, generator = whole_number("count", count, 1), np.random.default_rng(checked_seed(seed))
    if isinstance(earlier, View) or not isinstance(earlier, Sequence):
        raise CardTennisError(f"earlier takes a list of views, not {type(earlier).__name__}.")
    earlier = earlier[:-1] if earlier and earlier[-1] == view else earlier
    require_one_match([*earlier, view])
    if earlier:
        require_possible(earlier[0])
    if opponent is not None and may_remember(checked_agent(opponent, view.rules)):
        raise CardTennisError(
            f"{name_of(opponent)} has no probabilities for a position alone, so its shots cannot be weighed. "
            "Give a Policy that plays like it, or no opponent."
        )

    if view.rules.classic:
        deals = guess_deals(view, earlier, opponent, count, generator).deals
        views = deals.pick(generator.permutation(count)).as_views(view)  # so that any part of the list is a fair sample
    else:
        views = [_with_piles_filled(view, generator) for _ in range(count)]
    seeds = generator.integers(2**64, size=count, dtype=np.uint64).tolist()
    return [Match.from_view(full_view, seed) for full_view, seed in zip(views, seeds, strict=True)]


class Deals(NamedTuple):
    """Ways that the cards may lie in Classic."""

    hands: list[CardNumbers]  # [2 * seat + side]
    stock: CardNumbers

    def pick(self, rows: NDArray[np.intp]) -> "Deals":
        return Deals([hand[rows] for hand in self.hands], self.stock[rows])

    def as_views(self, view: View) -> list[View]:
        """A spectator's view of each deal."""
        deck = view.rules.deck
        hands = [[tuple(deck[number] for number in row) for row in hand.tolist()] for hand in self.hands]
        return [view._replace(seat=None, hands=(four[:2], four[2:])) for four in zip(*hands, strict=True)]

    def lay_out(self, view: View, generator: np.random.Generator) -> tuple[Branches, BatchStep]:
        """A game in the batch engine for each deal, at this view and its score."""
        games = Branches(len(self.stock), **view.rules.options)
        seeds = generator.integers(2**64, size=games.num_envs, dtype=np.uint64)
        hands = [hand // len(SUITS) for hand in self.hands]
        return games, games.lay_out(view, hands, self.stock // len(SUITS), seeds)


class Guess(NamedTuple):
    """Deals that are all equally likely, given what a seat has seen."""

    deals: Deals
    origins: NDArray[np.intp]  # [deal]: the same for copies of one, which abound if few deals explain odd shots


def guess_deals(
    view: View,
    earlier: Sequence[View],
    opponent: Agent | None,
    count: int,
    generator: np.random.Generator,
    random_share: float = _HARDLY_EVER,
    most_batches: int = 30,
    batch: int = _BATCH,
) -> Guess:
    """Return the deals behind `determinize`, as arrays. A hint needs thousands, and matches take long to make.

    This is importance sampling: deal at random, weigh each deal by the opponent's shots, and draw by weight.
    The opponent is taken to play a `random_share` of its shots at random. `batch` deals are weighed at a time.
    """
    turns = turns_up_to(view, earlier)
    counted, telling = CardCount(turns, view), clues(view, turns)
    if opponent is None or not telling:
        return Guess(_any_deals(view, counted, count, generator), np.arange(count))

    def weights_of(deals: Deals) -> NDArray[np.float64]:
        weights, hands, shuffles = np.ones(len(deals.stock)), deals.hands, counted.hands
        rows = np.arange(len(weights))  # of the deals that still have weight
        for number in reversed(telling):
            weights[rows] = _thinned(weights[rows], generator)
            hands, rows = [hand[weights[rows] > 0] for hand in hands], np.flatnonzero(weights)
            hands = _before(turns[number], hands, shuffles, *counted.before[number], generator)
            shuffles, _ = counted.before[number]
            weights[rows] *= _likelihood(turns[number], hands, opponent, random_share, generator)
        return weights

    batches, weights = list[Deals](), np.zeros(0)
    while len(batches) < most_batches and _effective_size(weights) < max(min(count, _ENOUGH), count / 10):
        batches.append(_any_deals(view, counted, max(batch, count), generator))
        weights = np.append(weights, weights_of(batches[-1]))
    # Systematic resampling: evenly spaced marks along the running total of the weights.
    totals = np.cumsum(weights)
    drawn = np.searchsorted(totals, (np.arange(count) + generator.random()) / count * totals[-1])
    return Guess(_joined(batches).pick(drawn), drawn)


def clues(view: View, turns: Sequence[Turn]) -> list[int]:
    """The numbers of the opponent's turns that tell of the cards that they hide now."""
    if view.seat is None or view.rules.open_hands:
        return []
    theirs = [number for number, turn in enumerate(turns) if turn.view.mover != view.seat]
    return theirs if view.rules.independent_points else theirs[-_SHOTS_BACK:]


def _with_piles_filled(view: View, generator: np.random.Generator) -> View:
    unseen = unseen_cards(view)
    shuffled = (unseen[place] for place in generator.permutation(len(unseen)))
    piles = tuple({place: card or next(shuffled) for place, card in pile.items()} for pile in view.piles)
    return view._replace(seat=None, piles=piles)


def _any_deals(view: View, counted: CardCount, count: int, generator: np.random.Generator) -> Deals:
    """Deals that agree with the view and with the count of the cards, all equally likely."""
    number_of = {card: number for number, card in enumerate(view.rules.deck)}

    def in_every_deal(cards: Sequence[Card | None]) -> CardNumbers:
        return np.tile(np.array([number_of[card] for card in cards if card], np.intp), (count, 1))

    slots = [hand for pair in view.hands for hand in pair]
    hands, unseen, left_over = [in_every_deal(hand) for hand in slots], unseen_cards(view), [in_every_deal([])]
    for shuffle in sorted(set(map(counted.shuffle_of, unseen))):
        cards = generator.permuted(in_every_deal([one for one in unseen if counted.shuffle_of(one) == shuffle]), axis=1)
        for slot, hand in enumerate(slots):
            hidden = min(hand.count(None), counted.hands[slot].count(shuffle))
            hands[slot], cards = np.hstack([hands[slot], cards[:, :hidden]]), cards[:, hidden:]
        left_over.append(cards)
    if [hand.shape[1] for hand in hands] != [len(hand) for hand in slots]:
        raise CardTennisError("The earlier views do not lead to these cards. Give the views of one match.")
    return Deals(hands, np.hstack(left_over))


def _before(
    turn: Turn,
    hands: list[CardNumbers],
    shuffles: list[list[int]],
    shuffles_before: list[list[int]],
    shuffle_of_card: int,
    generator: np.random.Generator,
) -> list[CardNumbers]:
    """The hands before the opponent's shot: the card goes back, and any that may have been drawn since is taken out.

    The other player's hands get the right sizes and any cards, since the opponent could not see them.
    """
    view, (card, source, _) = turn
    count, before = len(hands[0]), []
    for slot, hand in enumerate(hands):
        seat, side = divmod(slot, 2)
        wanted = np.array(shuffles_before[slot], np.intp)
        before.append(np.zeros((count, len(wanted)), np.intp))
        for shuffle in np.unique(wanted) if seat == view.mover else ():
            cards = generator.permuted(hand[:, np.equal(shuffles[slot], shuffle)], axis=1)
            if (side, shuffle) == (source, shuffle_of_card):
                cards = np.hstack([np.full((count, 1), view.rules.deck.index(card)), cards])
            before[slot][:, wanted == shuffle] = cards[:, : np.count_nonzero(wanted == shuffle)]
    return before


def _likelihood(
    turn: Turn, hands: list[CardNumbers], opponent: Agent, random_share: float, generator: np.random.Generator
) -> NDArray[np.float64]:
    """The probability that the opponent plays that very card, with each of these deals."""
    view, (card, source, aim) = turn
    assert view.mover is not None
    assert source is not None
    assert aim is not None
    _, seen = Deals(hands, stock=np.zeros((len(hands[0]), 0), np.intp)).lay_out(view, generator)
    probabilities = checked_probabilities(opponent, view.rules, seen.observation, seen.action_mask)
    played = probabilities[:, encode_action(view.rules, source, card.rank, aim)]
    ranks = hands[2 * view.mover + source] // len(SUITS) + view.rules.lowest
    copies = np.count_nonzero(ranks == card.rank, axis=1)  # one action plays any of them
    return (played + random_share / seen.action_mask.sum(axis=1)) / copies


def _thinned(weights: NDArray[np.float64], generator: np.random.Generator) -> NDArray[np.float64]:
    """Drop most light deals, and make up for them in those that stay. No weight changes on average."""
    light = weights.mean() / 2
    return np.where(generator.random(len(weights)) * light < weights, np.maximum(weights, light), 0)


def _effective_size(weights: NDArray[np.float64]) -> float:
    """How many equally weighted deals these are worth, which is none if no deal explains the shots."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.max(initial=0) > _HARDLY_EVER else 0.0


def _joined(batches: Sequence[Deals]) -> Deals:
    hands = [np.vstack(parts) for parts in zip(*(batch.hands for batch in batches), strict=True)]
    return Deals(hands, np.vstack([batch.stock for batch in batches]))
