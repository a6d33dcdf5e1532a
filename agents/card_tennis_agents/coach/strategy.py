"""A look inside any agent: what it plays in a position, and how it serves and returns over many deals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import (
    Agent,
    BatchEnv,
    BatchStep,
    CardTennisError,
    Rules,
    Score,
    Side,
    View,
    decode_action,
    encode_action,
    observe,
)
from card_tennis_env.agent import Floats, checked_agent, name_of, needs_copies, sample
from card_tennis_env.game.actions import TypedShot, aimed_left, hand_of, parse_shot, rank_index_of
from card_tennis_env.game.cards import RANK_NAMES
from card_tennis_env.game.errors import whole_number
from card_tennis_env.observation import Observation, RankedShot, view_from_ranks
from card_tennis_env.seat import Actor, as_actor

from ..estimates import Z95, Estimate
from .hints import Coach
from .turns import hand_sizes, require_possible, turns_up_to

_STATES = 1024  # of an agent that remembers, since it may start a match by a draw
_DEALS_AT_ONCE = 4096


class ShotValue(NamedTuple):
    """A legal shot, the `probability` that the agent plays it, and its `worth`: the chance of winning the point.

    A miss has no `aim`, and its probability is that of both aims together.
    """

    action: int
    hand: Side
    rank: int
    aim: Side | None
    probability: float
    worth: Estimate


def strategy(
    agent: Agent, rules: Rules, hands: str, shots: str = "", *, opponent_hands: str | None = None
) -> list[ShotValue]:
    """What the agent does in a position of a match's first point, and what each shot is worth. The best comes first.

    `hands` has the ranks that it holds now, as in "4 Q A | 6 6 7". `shots` has the point so far, each as its rank, hand
    and aim, as in "9 lr, J l": a reply's hand may be left out. `opponent_hands` is for `open_hands` alone.

    The worth is the coach's, for whom the champion has played the opponent's shots, and plays on for both sides.
    """
    actor = _actor(agent, rules)
    view = read_position(rules, hands, shots, opponent_hands)
    probabilities, values = _probabilities_at(view, actor), []
    for advice in Coach(rules).hint(view, ()):
        action, (hand, rank, aim) = advice.action, decode_action(rules, advice.action)
        same = [action] if advice.good else aimed_left(np.arange(len(probabilities))) == action
        margin = 0 if advice.certain else advice.margin
        worth = Estimate(advice.chance, max(advice.chance - margin, 0), min(advice.chance + margin, 1))
        probability = float(probabilities[same].sum())
        values.append(ShotValue(action, hand, rank, aim if advice.good else None, probability, worth))
    return sorted(values, key=lambda value: -value.worth.value)


class Shares(NamedTuple):
    """Mean probabilities, and half the width of their 95% intervals. Both are NaN where the case never came up."""

    value: NDArray[np.float64]
    margin: NDArray[np.float64]


class StrategyChart(NamedTuple):
    """How an agent serves and returns. Each array is by rank, from the lowest, and has a `value` and a `margin`.

    - `serves[card]`: how often it serves that rank, when it holds it.
    - `returns[ball, card]`: how often it returns with that rank, when it holds it and another good rank too.
    - `aims_at_shorter[ball]`: the share of its good returns that go to the hand that the serve came from.
    - `needless_misses[ball]`: how often it misses, when it holds a good card.
    """

    serves: Shares
    returns: Shares
    aims_at_shorter: Shares
    needless_misses: Shares
    deals: int


def strategy_chart(agent: Agent, rules: Rules, *, deals: int = 100_000, seed: int = 0) -> StrategyChart:
    """The agent's serves, and its returns of serves that are picked at random, in the first point of a match."""
    actor, deals = _actor(agent, rules), whole_number("deals", deals, 1)
    generator = np.random.default_rng(whole_number("seed", seed, 0))
    serves, returns = _Tally(rules.ranks), _Tally(rules.ranks, rules.ranks)
    aims, misses = _Tally(rules.ranks), _Tally(rules.ranks)
    ranks = range(rules.lowest, rules.lowest + rules.ranks)
    beats = np.array([[rules.beats(rank, ball, rules.direction(1)) for rank in ranks] for ball in ranks])

    for done in range(0, deals, _DEALS_AT_ONCE):
        count = min(deals - done, _DEALS_AT_ONCE)
        games = BatchEnv(count, int(generator.integers(2**31)), last_point=actor.last_point, **rules.options)
        step = games.reset()
        played, held = _first_turn(actor, step, generator)
        serves.add(None, played.sum(axis=2), held)

        serve = sample(step.action_mask.astype(np.float32), generator.random(count, np.float32))
        played, held = _first_turn(actor, games.step(serve), generator)
        balls = rank_index_of(rules, serve)
        good = held & beats[balls]
        has_a_choice = good.sum(axis=1, keepdims=True) > 1
        returns.add(balls, played.sum(axis=2), good & has_a_choice)

        good_by_aim = (played * good[:, :, None]).sum(axis=1)
        returned = good_by_aim.sum(axis=1)
        at_shorter = good_by_aim[np.arange(count), hand_of(rules, serve)]
        aims.add(balls, at_shorter / np.where(returned > 0, returned, 1), returned)
        misses.add(balls, (played.sum(axis=2) * ~good).sum(axis=1), good.any(axis=1))
    return StrategyChart(serves.shares(), returns.shares(), aims.shares(), misses.shares(), deals)


def _actor(agent: Agent, rules: Rules) -> Actor:
    if needs_copies(checked_agent(agent, rules)):
        raise CardTennisError(
            f"{name_of(agent)} has no probabilities(observations, masks), so its strategy cannot be read. "
            "Add that method, or use evaluate."
        )
    if not rules.classic:
        raise CardTennisError("Random mode is luck alone, so it has no strategy. Use classic mode.")
    return as_actor(agent, rules)


def _probabilities_at(view: View, actor: Actor) -> NDArray[np.float64]:
    """[action]. An agent that remembers is taken through its earlier turns of the point first.

    Each of its states then counts by how likely it was to play those shots, if any would have.
    """
    count = _STATES if actor.remembers else 1
    states, weights = actor.start(np.arange(count), np.random.default_rng(0)), np.ones(count)

    def copies(observation: Observation) -> tuple[Floats, NDArray[np.int8]]:
        return np.tile(observation["observation"], (count, 1)), np.tile(observation["action_mask"], (count, 1))

    for earlier, action in earlier_turns(view) if actor.remembers else ():
        probabilities, states = actor.step(*copies(observe(earlier, actor.last_point)), states)
        if (weights * probabilities[:, action]).any():
            weights *= probabilities[:, action]
    probabilities, _ = actor.step(*copies(observe(view, actor.last_point)), states)
    return np.average(probabilities, axis=0, weights=weights)


def _first_turn(actor: Actor, step: BatchStep, generator: np.random.Generator) -> tuple[Floats, NDArray[np.bool_]]:
    """The agent's probabilities by [game, rank index, aim], and what it may play by [game, rank index]."""
    count = len(step.action_mask)
    probabilities, _ = actor.step(step.observation, step.action_mask, actor.start(np.arange(count), generator))
    by_hand = (count, len(Side), actor.rules.ranks, len(Side))
    held = step.action_mask.reshape(by_hand).sum(axis=(1, 3)) > 0
    return probabilities.reshape(by_hand).sum(axis=1), held


class _Tally:
    """Weighted means in a table, with a sample from each deal."""

    def __init__(self, *shape: int) -> None:
        self._sums = np.zeros((5, *shape))

    def add(self, rows: NDArray[np.int64] | None, values: Floats, weights: NDArray[np.bool_] | Floats) -> None:
        """Add each deal's values to its row of the table, or with no `rows` to the whole table."""
        weighted = np.multiply(values, weights, dtype=float)
        terms = (weights, weighted, np.square(weights, dtype=float), weights * weighted, weighted**2)
        for sums, term in zip(self._sums, terms, strict=True):
            if rows is None:
                sums += term.sum(axis=0, dtype=float)
            else:
                np.add.at(sums, rows, term)

    def shares(self) -> Shares:
        weight, total, weight_squares, products, squares = self._sums
        weight = np.where(weight > 0, weight, np.nan)
        mean = total / weight
        scatter = np.maximum(squares - 2 * mean * products + mean**2 * weight_squares, 0)
        # Deals that all agree still leave room for three that would not have (the rule of three).
        margin = np.hypot(Z95 * np.sqrt(scatter), 3 * weight_squares / weight) / weight
        return Shares(mean.clip(0, 1), np.minimum(margin, 1))


def read_position(rules: Rules, hands: str, shots: str, opponent_hands: str | None) -> View:
    """The mover's view in the first point of a match, as player 0."""
    if rules.open_hands and opponent_hands is None:
        raise CardTennisError("With open_hands the agent sees the other cards too. Give the opponent's hands.")
    if opponent_hands is not None and not rules.open_hands:
        raise CardTennisError("The agent does not see the opponent's hands. Leave them out, or set open_hands.")
    own, rally = _read_hands(rules, "hands", hands), _read_shots(rules, shots)
    score = Score(rules, opener=len(rally) % 2)
    own_sizes, other_sizes = hand_sizes(view_from_ranks(score, own, [[], []], rally), len(rally))
    if min(*own_sizes, *other_sizes) < 0:
        raise CardTennisError("No match can be in this position: a shot comes from an empty hand.")
    _require_sizes("the agent", own, own_sizes)
    if opponent_hands is None:
        view = view_from_ranks(score, own, [[None] * size for size in other_sizes], rally)
    else:
        other = _read_hands(rules, "opponent_hands", opponent_hands)
        _require_sizes("the opponent", other, other_sizes)
        view = view_from_ranks(score, own, other, rally)
    require_possible(view)
    return view


def earlier_turns(view: View) -> Iterator[tuple[View, int]]:
    """The mover's view before each of its own shots in this point, and the action that it played."""
    for then, (card, hand, aim) in turns_up_to(view, ()):
        if then.mover != view.mover:
            continue
        if view.rules.refill:
            raise CardTennisError(
                "This agent remembers its earlier turns, and with refill the position does not tell what it held then. "
                "Ask about a serve or a return."
            )
        assert hand is not None
        assert aim is not None
        hands = [[list(cards) for cards in pair] for pair in view.hands]
        for number, later in list(enumerate(view.shots))[len(then.shots) :]:
            hitter = (view.score.server + number) % 2
            is_seen = hitter == view.seat or view.rules.open_hands
            hands[hitter][later.hand or Side.LEFT].append(later.card if is_seen else None)
        before = then._replace(hands=tuple(tuple(map(tuple, pair)) for pair in hands))
        yield before, encode_action(view.rules, hand, card.rank, aim)


def _read_hands(rules: Rules, name: str, text: str) -> list[list[int]]:
    if not isinstance(text, str) or text.count("|") != 1:
        raise CardTennisError(f'{name} takes the left hand, a bar and the right, as in "4 Q A | 6 6 7", not {text!r}.')
    hands = [hand.replace(",", " ").split() for hand in text.split("|")]
    return [[_read_rank(rules, word) for word in hand if word != "-"] for hand in hands]


def _read_rank(rules: Rules, word: str) -> int:
    typed = parse_shot(word)
    if not typed or typed.aim is not None:
        raise CardTennisError(f"{word!r} is not a rank. Write 2 to 10, J, Q, K or A, with spaces between them.")
    return _rank_in_deck(rules, typed)


def _read_shots(rules: Rules, text: str) -> list[RankedShot]:
    if not isinstance(text, str):
        raise CardTennisError(f'shots takes text, as in "9 lr, J l", not {text!r}.')
    shots: list[RankedShot] = []
    for part in filter(None, map(str.strip, text.split(","))):
        typed = parse_shot(part)
        if not typed or typed.aim is None:
            raise CardTennisError(f'{part!r} is not a shot. Write a rank, a hand and an aim, as in "9 lr, J rl".')
        rank, hand = _rank_in_deck(rules, typed), typed.hand
        if shots:
            _, ball, aimed_at = shots[-1]
            if hand not in (aimed_at, None):
                raise CardTennisError(f"{part!r} must come from the {aimed_at} hand, where the ball was aimed.")
            if not rules.beats(rank, ball, rules.direction(len(shots))):
                raise CardTennisError(f"{part!r} does not beat the {RANK_NAMES[ball]}, so the point is over.")
            hand = aimed_at
        if hand is None:
            raise CardTennisError(f'A serve needs its hand and then its aim, as in "{RANK_NAMES[rank]} lr".')
        shots.append((hand, rank, typed.aim))
    return shots


def _rank_in_deck(rules: Rules, typed: TypedShot) -> int:
    if typed.rank < rules.lowest:
        raise CardTennisError(f"This deck has no {RANK_NAMES[typed.rank]}: it starts at {RANK_NAMES[rules.lowest]}.")
    return typed.rank


def _require_sizes(player: str, hands: list[list[int]], sizes: list[int]) -> None:
    if [len(hand) for hand in hands] != sizes:
        raise CardTennisError(
            f"At this turn {player} holds {sizes[0]} and {sizes[1]} cards, not {len(hands[0])} and {len(hands[1])}. "
            "Give the cards that are left, and all the shots so far."
        )
