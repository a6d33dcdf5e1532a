"""What the opponent may hold, going by how they have played."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Card, Shot, View, encode_action
from card_tennis_env.agent import checked_probabilities
from card_tennis_env.batch.branches import Branches, Ranks
from card_tennis_env.batch.tables import score_graph

# Deals are weighed a batch at a time, until they are worth enough or the wait grows long. One batch mostly does.
_BATCH, _ENOUGH, _MOST_BATCHES = 6000, 400, 6
_SHOTS_BACK = 4  # where hands carry over; older shots cost as much to weigh, and say little of the cards held now
_TREMBLE = 0.02  # the share of shots taken to be at random: without it, one odd shot would rule out every deal


class Turn(NamedTuple):
    """A shot, and what the coached seat saw just before it."""

    view: View
    shot: Shot


class Deals(NamedTuple):
    """Ways that the cards may lie, as rank indices."""

    hands: list[Ranks]  # [2 * seat + side][deal, place]
    stock: Ranks  # [deal, place]

    def of_seat(self, seat: int) -> list[Ranks]:
        return self.hands[2 * seat : 2 * seat + 2]

    def with_hands(self, seat: int, left: Ranks, right: Ranks) -> "Deals":
        return Deals([*self.hands[: 2 * seat], left, right, *self.hands[2 * seat + 2 :]], self.stock)

    def pick(self, rows: NDArray[np.intp]) -> "Deals":
        return Deals([hand[rows] for hand in self.hands], self.stock[rows])

    def lay_out(self, view: View, generator: np.random.Generator) -> tuple[Branches, BatchStep]:
        """A game for each deal, at this view and its score."""
        games = Branches(len(self.stock), **view.rules.options)
        seeds = generator.integers(2**64, size=games.num_envs, dtype=np.uint64)
        games.lay_out(view, self.hands, self.stock, seeds)
        games.engine.games["score"] = score_graph(view.rules).scores.index(view.score.folded())
        return games, games.engine.look()


class Guess(NamedTuple):
    deals: Deals
    origins: NDArray[np.intp]  # [deal]: the same for copies of one, which abound if few deals explain odd shots

    def standard_error(self, values: NDArray[np.float64]) -> float:
        """Of the mean of a value for each deal. Copies of one deal err together."""
        return float(np.linalg.norm(np.bincount(self.origins, values - values.mean())) / len(values))


def unseen_cards(view: View) -> list[Card]:
    held = (card for seat in view.hands for hand in seat for card in hand)
    seen = {*view.discards, *(shot.card for shot in view.shots), *held}
    return [card for card in view.rules.deck if card not in seen]


def guess_deals(view: View, past: Sequence[Turn], model: Agent, count: int, generator: np.random.Generator) -> Guess:
    """Fill in the cards that this view hides, each way as often as `model` would have played so with it.

    This is importance sampling: deal at random, weigh each deal by the opponent's shots, and draw by weight.
    """
    if not (telling := clues(view, past)):
        return Guess(_any_deals(view, count, generator), np.arange(count))

    batches: list[Deals] = []
    weights = np.zeros(0)
    while not batches or (_effective_size(weights) < _ENOUGH and len(batches) < _MOST_BATCHES):
        batches.append(_any_deals(view, _BATCH, generator))
        weights = np.append(weights, _weights(batches[-1], telling, model, generator))
    # Systematic resampling: evenly spaced marks along the running total of the weights.
    marks = (np.arange(count) + 0.5) / count * weights.sum()
    drawn = np.searchsorted(np.cumsum(weights), marks)
    return Guess(_joined(batches).pick(drawn), drawn)


def clues(view: View, past: Sequence[Turn]) -> list[Turn]:
    """The opponent's shots that tell of the cards that they hide now."""
    if view.seat is None or view.rules.open_hands:
        return []
    if view.rules.independent_points:
        this_point = past[len(past) - len(view.shots) :]
        return [turn for turn in this_point if turn.view.mover != view.seat]
    return [turn for turn in past if turn.view.mover != view.seat][-_SHOTS_BACK:]


def _effective_size(weights: NDArray[np.float64]) -> float:
    """How many equally weighted deals these are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _joined(batches: Sequence[Deals]) -> Deals:
    hands = [np.vstack(parts) for parts in zip(*(batch.hands for batch in batches), strict=True)]
    return Deals(hands, np.vstack([batch.stock for batch in batches]))


def _weights(deals: Deals, telling: list[Turn], model: Agent, generator: np.random.Generator) -> NDArray[np.float64]:
    opponent = telling[0].view.mover
    assert opponent is not None
    weights, (left, right) = np.ones(len(deals.stock)), deals.of_seat(opponent)
    for turn in reversed(telling):
        left, right = (_before(turn, opponent, side, hand, generator) for side, hand in enumerate((left, right)))
        weights *= _likelihood(turn, opponent, left, right, model, generator)
    return weights


def _any_deals(view: View, count: int, generator: np.random.Generator) -> Deals:
    """Deals that agree with the view, all equally likely."""

    def repeated(cards: Sequence[Card | None]) -> Ranks:
        rank_indices = sorted(card.rank - view.rules.lowest for card in cards if card)
        return np.tile(np.array(rank_indices, np.intp), (count, 1))

    stock, dealt = generator.permuted(repeated(unseen_cards(view)), axis=1), []
    for hand in (hand for seat in view.hands for hand in seat):
        if None in hand:
            dealt.append(stock[:, : len(hand)])
            stock = stock[:, len(hand) :]
        else:
            dealt.append(repeated(hand))
    return Deals(dealt, stock)


def _before(turn: Turn, opponent: int, side: int, hand: Ranks, generator: np.random.Generator) -> Ranks:
    """Undo a shot: any of the hand's cards may have been drawn since, and the one played goes back."""
    size, shuffled = len(turn.view.hands[opponent][side]), generator.permuted(hand, axis=1)
    if side != turn.shot.hand:
        return shuffled[:, :size]
    played = np.full((len(hand), 1), turn.shot.card.rank - turn.view.rules.lowest)
    return np.hstack([shuffled[:, : size - 1], played])


def _likelihood(
    turn: Turn, opponent: int, left: Ranks, right: Ranks, model: Agent, generator: np.random.Generator
) -> NDArray[np.float64]:
    """The probability that the model plays that very card from each pair of hands."""
    rules, (card, source, aim) = turn.view.rules, turn.shot
    assert source is not None
    assert aim is not None
    # The engine shows the opponent their position. The cards that they cannot see make no difference to it.
    deals = _any_deals(turn.view, 1, generator).pick(np.zeros(len(left), np.intp)).with_hands(opponent, left, right)
    _, seen = deals.lay_out(turn.view, generator)
    probabilities = checked_probabilities(model, rules, seen.observation, seen.action_mask)
    by_accident = _TREMBLE / seen.action_mask.sum(axis=1)
    copies = np.count_nonzero((left, right)[source] == card.rank - rules.lowest, axis=1)  # one action plays any of them
    played = probabilities[:, encode_action(rules, source, card.rank, aim)]
    likelihood: NDArray[np.float64] = (played + by_accident) / copies
    return likelihood
