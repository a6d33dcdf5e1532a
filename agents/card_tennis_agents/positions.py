"""Positions to show an agent outside a match: examples from real play, and the turns before a given one."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchEnv, BatchStep, Rules, Side, layout
from card_tennis_env.agent import Floats, Masks, sample
from card_tennis_env.game import aim_of, hand_of, rank_index_of
from card_tennis_env.observation import DIRECTIONS_AHEAD, SHOT_PIECES, for_both_aims, latest_shots, shots_played
from card_tennis_env.symmetry import OPPONENT, OWN

from .baselines import Heuristic, Uniform

_GAMES, _SHOTS, _EVERY = 256, 400, 16  # long enough to reach a third set, few enough to take a moment
_MATCHES, _TURNS = 16, 400  # more turns than nearly any best of three has
_CARE = 4  # careful shots to each careless one: long rallies need the first, odd positions the second


class EarlierTurn(NamedTuple):
    """What the movers of these `rows` were shown at an earlier turn, and the `actions` that they played."""

    rows: NDArray[np.intp]
    observations: Floats
    masks: Masks
    actions: NDArray[np.intp]


def example_positions(rules: Rules, last_point: bool = False) -> tuple[Floats, Masks]:
    """Always the same 6,400 observations and masks, from all stages of matches. The caller may edit them."""
    observations, masks = _positions(rules.cards_only)
    return observations[:, : layout(rules, last_point).size].copy(), masks.copy()


def example_turns(rules: Rules) -> tuple[Floats, Masks]:
    """[turn, game, ...]: seat 0's 6,400 turns in order, with the last point. Where a match ends, the next goes on."""
    steps = _played(rules.cards_only, _MATCHES, 3 * _TURNS)
    observations, masks, players = (np.stack(field) for field in list(zip(*steps, strict=True))[:3])
    own_steps = np.argsort(players, axis=0, kind="stable")[:_TURNS], np.arange(_MATCHES)
    return observations[own_steps], masks[own_steps]


@cache
def _positions(rules: Rules) -> tuple[Floats, Masks]:
    kept = _played(rules, _GAMES, _SHOTS)[::_EVERY]
    return np.vstack([step.observation for step in kept]), np.vstack([step.action_mask for step in kept])


def _played(rules: Rules, games: int, shots: int) -> list[BatchStep]:
    env, generator = BatchEnv(games, last_point=True, **rules.options), np.random.default_rng(0)
    careful, careless = Heuristic(rules), Uniform(rules)
    steps = [env.reset()]
    while len(steps) < shots:
        position = steps[-1].observation[:, : layout(rules).size], steps[-1].action_mask
        weights = _CARE * careful.probabilities(*position) + careless.probabilities(*position)
        steps.append(env.step(sample(weights, generator.random(games, np.float32))))
    return steps


def earlier_turns(rules: Rules, observations: Floats) -> Iterator[EarlierTurn]:
    """The movers' earlier turns of the point, the latest first. It takes Classic, with no `refill`."""
    rows = np.arange(len(observations))
    while (has_played := shots_played(rules, observations) >= 2).any():
        rows = rows[has_played]
        observations, masks, actions = _previous_turn(rules, observations[has_played])
        yield EarlierTurn(rows, observations, masks, actions)


def _previous_turn(rules: Rules, observations: Floats) -> tuple[Floats, Masks, NDArray[np.intp]]:
    """The mover's observations, masks and actions at its last turn. The point must have had two shots or more."""
    plan, rows = layout(rules), np.arange(len(observations))
    own_shot, answer = latest_shots(rules, observations, 2).T
    earlier = observations.copy()

    cards_left = np.rint(plan.part(earlier, "sizes") * rules.hand_size)
    for player, piece, shot in ((OWN, "hands", own_shot), (OPPONENT, "opponent_hands", answer)):
        cards_left[rows, player, hand_of(rules, shot)] += 1
        if piece in plan:
            plan.part(earlier, piece)[rows, hand_of(rules, shot), rank_index_of(rules, shot)] += 1
    plan.part(earlier, "sizes")[:] = cards_left / rules.hand_size

    for name in SHOT_PIECES:
        plan.part(earlier, name)[:] = np.pad(plan.part(observations, name)[:, 2:], [(0, 0), (0, 2)])
    played, ball = shots_played(rules, earlier), latest_shots(rules, earlier, 1)
    serve = played[:, None] == 0
    plan.part(earlier, "ball")[:] = ~serve & (rank_index_of(rules, ball) == np.arange(rules.ranks))
    directions = np.array([rules.direction(shot) for shot in range(played.max(initial=0) + DIRECTIONS_AHEAD)])
    plan.part(earlier, "directions")[:] = directions[played[:, None] + np.arange(DIRECTIONS_AHEAD)]

    due = serve | (aim_of(ball) == np.array(list(Side)))  # [row, hand]
    playable = (plan.part(earlier, "hands") > 0) & due[:, :, None]
    return earlier, for_both_aims(playable.reshape(len(rows), -1)).astype(np.int8), own_shot
