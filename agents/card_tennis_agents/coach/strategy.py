"""A look inside any agent: what it plays in a position, and how it serves and returns over many deals."""

from typing import Any, NamedTuple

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
    observe,
)
from card_tennis_env.agent import Floats, checked_agent, name_of, needs_copies, sample
from card_tennis_env.engine import good_replies
from card_tennis_env.game import RANK_NAMES, aimed_left, hand_of, parse_shot, rank_index_of, whole_number
from card_tennis_env.observation import RankedHands, RankedShot, view_from_ranks
from card_tennis_env.seat import Actor, as_actor

from ..estimates import Estimate, Totals, around
from ..positions import earlier_turns
from .hints import Coach
from .turns import hand_sizes, require_possible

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


def strategy(
    agent: Agent, rules: Rules, hands: str, shots: str = "", *, opponent_hands: str | None = None
) -> list[ShotValue]:
    """What the agent does in a position of a match's first point, and what each shot is worth. The best comes first.

    `hands` has the ranks that it holds now, as in "4 Q A | 6 6 7". `shots` has the point so far, each as its rank, hand
    and aim, as in "9 lr, J l": a reply's hand may be left out. `opponent_hands` is for `open_hands` alone.

    The worth is the coach's, for whom the champion has played the opponent's shots, and plays on for both sides.
    """
    actor = _actor(agent, rules)
    view = _read_position(rules, hands, shots, opponent_hands)
    probabilities, values = _probabilities_at(view, actor), []
    for advice in Coach(rules).hint(view, ()):
        action, (hand, rank, aim) = advice.action, decode_action(rules, advice.action)
        same = [action] if advice.good else aimed_left(np.arange(len(probabilities))) == action
        worth = around(advice.chance, 0 if advice.certain else advice.margin, 0, 1)
        probability = float(probabilities[same].sum())
        values.append(ShotValue(action, hand, rank, aim if advice.good else None, probability, worth))
    return sorted(values, key=lambda value: -value.worth.value)


def strategy_chart(agent: Agent, rules: Rules, *, deals: int = 100_000, seed: int = 0) -> StrategyChart:
    """The agent's serves, and its returns of serves that are picked at random, in the first point of a match."""
    actor, deals = _actor(agent, rules), whole_number("deals", deals, 1)
    generator = np.random.default_rng(whole_number("seed", seed, 0))
    serves, aims, misses, *returns_by_ball = (Totals(2 * rules.ranks) for _ in range(3 + rules.ranks))
    beats = good_replies(rules)[rules.direction(1) + 1]  # [ball, rank index]

    for done in range(0, deals, _DEALS_AT_ONCE):
        count = min(deals - done, _DEALS_AT_ONCE)
        games = BatchEnv(count, int(generator.integers(2**31)), last_point=actor.last_point, **rules.options)
        step = games.reset()
        played, held = _first_turn(actor, step, generator)
        serves.add(_cases(played.sum(axis=2), held))

        serve = sample(step.action_mask.astype(np.float32), generator.random(count, np.float32))
        played, held = _first_turn(actor, games.step(serve), generator)
        balls, by_rank = rank_index_of(rules, serve), played.sum(axis=2)
        good = held & beats[balls]
        chosen_from = good & (good.sum(axis=1, keepdims=True) > 1)
        choices = _cases(by_rank * chosen_from, chosen_from)
        for ball, totals in enumerate(returns_by_ball):
            totals.add(choices[balls == ball])

        at_ball = np.eye(rules.ranks)[balls]
        good_by_aim = (played * good[:, :, None]).sum(axis=1)
        at_shorter = good_by_aim[np.arange(count), hand_of(rules, serve)]
        aims.add(_cases(at_ball * at_shorter[:, None], at_ball * good_by_aim.sum(axis=1, keepdims=True)))
        could_return = at_ball * good.any(axis=1, keepdims=True)
        misses.add(_cases(could_return * (by_rank * ~good).sum(axis=1, keepdims=True), could_return))

    returns = Shares(*np.stack([_shares(totals) for totals in returns_by_ball], axis=1))
    return StrategyChart(_shares(serves), returns, _shares(aims), _shares(misses), deals)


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
    rules, count = view.rules, _STATES if actor.remembers else 1
    if actor.remembers and rules.refill and len(view.shots) >= 2:
        raise CardTennisError(
            "This agent remembers its earlier turns, and with refill the position does not tell what it held then. "
            "Ask about a serve or a return."
        )
    seen = observe(view, actor.last_point)
    observations, masks = np.tile(seen["observation"], (count, 1)), np.tile(seen["action_mask"], (count, 1))
    states, weights = actor.start(np.arange(count), np.random.default_rng(0)), np.ones(count)
    for turn in reversed(list(earlier_turns(rules, observations))) if actor.remembers else ():
        probabilities, states = actor.step(turn.observations, turn.masks, states)
        if (with_this_shot := weights * probabilities[turn.rows, turn.actions]).any():
            weights = with_this_shot
    probabilities, _ = actor.step(observations, masks, states)
    return np.average(probabilities, axis=0, weights=weights)


def _first_turn(actor: Actor, step: BatchStep, generator: np.random.Generator) -> tuple[Floats, NDArray[np.bool_]]:
    """The agent's probabilities by [game, rank index, aim], and what it may play by [game, rank index]."""
    count = len(step.action_mask)
    probabilities, _ = actor.step(step.observation, step.action_mask, actor.start(np.arange(count), generator))
    by_hand = (count, len(Side), actor.rules.ranks, len(Side))
    held = step.action_mask.reshape(by_hand).sum(axis=(1, 3)) > 0
    return probabilities.reshape(by_hand).sum(axis=1), held


def _cases(found: NDArray[Any], among: NDArray[Any]) -> NDArray[np.float64]:
    """Rows for `Totals`, from two arrays by [deal, rank index]: how much was found, among how much that could be."""
    return np.hstack([found, among], dtype=np.float64)


def _shares(cases: Totals) -> Shares:
    ranks = len(cases.sums) // 2
    value, margin = np.full((2, ranks), np.nan)
    for rank in np.flatnonzero(cases.sums[ranks:]).tolist():
        share, low, high = cases.ratio((rank, ranks + rank))
        value[rank], margin[rank] = min(share, 1), max(share - low, high - share)
    return Shares(value, margin)


def _read_position(rules: Rules, hands: str, shots: str, opponent_hands: str | None) -> View:
    """The mover's view in the first point of a match, as player 0."""
    if rules.open_hands and opponent_hands is None:
        raise CardTennisError("With open_hands the agent sees the other cards too. Give the opponent's hands.")
    if opponent_hands is not None and not rules.open_hands:
        raise CardTennisError("The agent does not see the opponent's hands. Leave them out, or set open_hands.")
    own, rally = _read_hands("hands", hands), _read_shots(shots)
    score = Score(rules, opener=len(rally) % 2)
    if opponent_hands is None:
        _, sizes = hand_sizes(view_from_ranks(score, own, [], rally), len(rally))
        other: RankedHands = [[None] * size for size in sizes]
    else:
        other = _read_hands("opponent_hands", opponent_hands)
    view = view_from_ranks(score, own, other, rally)
    require_possible(view)
    return view


def _read_hands(name: str, text: str) -> RankedHands:
    if not isinstance(text, str) or text.count("|") != 1:
        raise CardTennisError(f'{name} takes the left hand, a bar and the right, as in "4 Q A | 6 6 7", not {text!r}.')
    hands = [hand.replace(",", " ").split() for hand in text.split("|")]
    return [[_read_rank(word) for word in hand if word != "-"] for hand in hands]


def _read_rank(word: str) -> int:
    typed = parse_shot(word)
    if not typed or typed.aim is not None:
        raise CardTennisError(f"{word!r} is not a rank. Write 2 to 10, J, Q, K or A, with spaces between them.")
    return typed.rank


def _read_shots(text: str) -> list[RankedShot]:
    if not isinstance(text, str):
        raise CardTennisError(f'shots takes text, as in "9 lr, J l", not {text!r}.')
    shots: list[RankedShot] = []
    aimed_at = None
    for part in filter(None, map(str.strip, text.split(","))):
        typed = parse_shot(part)
        if not typed or typed.aim is None:
            raise CardTennisError(f'{part!r} is not a shot. Write a rank, a hand and an aim, as in "9 lr, J rl".')
        hand = aimed_at if typed.hand is None else typed.hand
        if hand is None:
            raise CardTennisError(f'A serve needs its hand and then its aim, as in "{RANK_NAMES[typed.rank]} lr".')
        shots.append((hand, typed.rank, typed.aim))
        aimed_at = typed.aim
    return shots
