"""What the opponent may hold, going by how they have played."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from card_tennis_env import Agent, Shot, View, encode_action, layout, observe
from card_tennis_env.agent import chances
from card_tennis_env.batch.branches import Ranks

_CANDIDATES = 6000
_SHOTS_BACK = 4  # with refill; older shots say little about the cards held now
_TREMBLE = 0.02  # no shot is taken to be impossible


class Turn(NamedTuple):
    """A shot, and what the coached seat saw just before it."""

    view: View
    shot: Shot


class Deals(NamedTuple):
    hands: list[Ranks]  # [2 * seat + side][deal, place]
    stock: Ranks  # [deal, place]


def guess_deals(view: View, past: Sequence[Turn], model: Agent, count: int, generator: np.random.Generator) -> Deals:
    """Fill in the cards that this view hides, each way as often as `model` would have played so with it.

    `count` is even, and _CANDIDATES at most.
    """
    rules, hands = view.rules, [hand for seat in view.hands for hand in seat]
    seen = {*view.discards, *(shot.card for shot in view.shots), *(card for hand in hands for card in hand)}
    unseen = np.array([card.rank - rules.lowest for card in rules.deck if card not in seen], np.intp)
    hidden = any(None in hand for hand in hands)
    stock = generator.permuted(np.tile(unseen, (_CANDIDATES if hidden else count, 1)), axis=1)
    dealt = []
    for hand in hands:
        ranks = np.tile(np.array(sorted(card.rank - rules.lowest for card in hand if card), np.intp), (len(stock), 1))
        if None in hand:
            ranks, stock = stock[:, : len(hand)], stock[:, len(hand) :]
        dealt.append(ranks)
    if not hidden or view.seat is None:
        return Deals(dealt, stock)

    opponent = 1 - view.seat
    recent = past if rules.refill else past[len(past) - len(view.shots) :]
    turns = [turn for turn in recent if turn.view.mover == opponent]
    weights = np.ones(len(stock))
    theirs = dealt[2 * opponent : 2 * opponent + 2]
    if not turns and theirs[0].shape == theirs[1].shape:
        # Each deal comes twice, with those hands swapped, or noise would favour one aim.
        half = count // 2
        dealt[2 * opponent : 2 * opponent + 2] = [
            np.vstack([hand[:half] for hand in pair]) for pair in (theirs, theirs[::-1])
        ]
        return Deals([hand[:count] for hand in dealt], np.vstack([stock[:half]] * 2))
    for turn in reversed(turns[-_SHOTS_BACK:] if rules.refill else turns):
        theirs = [_before(hand, side, turn, opponent, generator) for side, hand in enumerate(theirs)]
        weights *= _likelihood(theirs, turn, opponent, model)
    picked = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())
    return Deals([hand[picked] for hand in dealt], stock[picked])


def _before(hand: Ranks, side: int, turn: Turn, opponent: int, generator: np.random.Generator) -> Ranks:
    """Undo a shot: any of the hand's cards may have been drawn since, and the one played goes back."""
    played = side == turn.shot.hand
    kept = generator.permuted(hand, axis=1)[:, : len(turn.view.hands[opponent][side]) - played]
    return np.hstack([kept, np.full((len(hand), int(played)), turn.shot.card.rank - turn.view.rules.lowest)])


def _likelihood(hands: list[Ranks], turn: Turn, opponent: int, model: Agent) -> np.ndarray:
    """The chance that the model plays that very card from these hands."""
    (view, (card, source, aim)), rules = turn, turn.view.rules
    assert source is not None
    assert aim is not None
    counts = np.stack([np.eye(rules.ranks, dtype=np.float32)[hand].sum(axis=1) for hand in hands], axis=1)
    blank = tuple(tuple((None,) * len(hand) for hand in seat) for seat in view.hands)
    observations = np.tile(observe(view._replace(seat=opponent, hands=blank))["observation"], (len(counts), 1))
    layout(rules).part(observations, "hands")[:] = counts
    playable = np.array([[side in view.playable] for side in (0, 1)])
    masks = ((counts > 0) & playable).reshape(len(counts), -1).repeat(2, axis=1).astype(np.int8)
    chance = chances(model, rules, observations, masks)[:, encode_action(rules, source, card.rank, aim)]
    return (chance + _TREMBLE / masks.sum(axis=1)) / counts[:, source, card.rank - rules.lowest]  # type: ignore[no-any-return]
