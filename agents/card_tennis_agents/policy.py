"""Agents that state their probabilities, with a memory or without."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from math import inf
from typing import Any, Literal

import numpy as np

from card_tennis_env import CardTennisError, IllegalAction, Observation, Rules, layout
from card_tennis_env.agent import Floats, Masks, States, name_of, require_same_cards, sample_one
from card_tennis_env.game import action_count
from card_tennis_env.observation import DIRECTIONS_AHEAD
from card_tennis_env.seat import Seat

_MOST_THREADS = 8  # beyond this they mostly wait for Python's lock
_NOT_ITS_TURN = "No action is legal: it is not this seat's turn."


class BasePolicy(ABC):
    """What `Policy` and `RecurrentPolicy` share: their rules, their generator, and the checks of their input."""

    thread_safe = False  # set it if it may be asked in several threads at once, and measuring will use them
    fixed_shapes = False  # set it to be given padded batches of at most eight sizes, as a function under jax.jit wants
    affordable_points: float = inf  # what a slow agent plays in a few minutes, to which measuring keeps by default
    fallback: str | None = None  # who really plays, if `load` had none of the name that it was given
    _takes_last_point = False

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules = rules
        self._shapes = (layout(rules, self._takes_last_point).size,), (action_count(rules),)
        self._other_shape = (layout(rules, not self._takes_last_point).size,)
        start = layout(rules).start["directions"]
        self._directions_at, self._known_directions = slice(start, start + DIRECTIONS_AHEAD), _directions(rules)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Seed its draws."""
        self._generator = np.random.default_rng(seed)

    def require_rules(self, rules: Rules) -> None:
        """Raise if these card rules are not its own. Any match format will do."""
        if not hasattr(self, "_shapes"):
            raise CardTennisError(f"{name_of(self)} is a Policy, so its __init__ must call super().__init__(rules).")
        require_same_cards(self, self.rules, rules)

    @abstractmethod
    def act(self, observation: Observation) -> int: ...

    def _check_position(self, vector: Floats, mask: Masks) -> None:
        """Raise if the observation is plainly from other rules."""
        self._check_shapes(vector.shape, mask.shape)
        if tuple(vector[self._directions_at].tolist()) not in self._known_directions:
            raise self._other_rules(f"plays on {self.rules.surface}, and this position is from another surface")

    def _check_batch(self, observations: Floats, masks: Masks) -> None:
        self._check_shapes(observations.shape[1:], masks.shape[1:])

    def _check_shapes(self, vector: tuple[int, ...], mask: tuple[int, ...]) -> None:
        if (vector, mask) == self._shapes:
            return
        if self._takes_last_point and (vector, mask) == (self._other_shape, self._shapes[1]):
            raise CardTennisError(
                f"{name_of(self)} remembers finished points. Pass last_point=True to the environment, or to observe()."
            )
        wanted = "an observation of shape {} and a mask of {}".format(*self._shapes)
        raise self._other_rules(f"takes {wanted}, not {vector} and {mask}")

    def _other_rules(self, fault: str) -> CardTennisError:
        return CardTennisError(f"{name_of(self)} {fault}. Load it for the rules in play: load(name, rules).")


class Policy(BasePolicy):
    """An agent with no memory, for these rules. Subclass it, and write `probabilities`.

    It samples: always taking its likeliest action would make a mixed strategy exploitable.

    Two attributes make measuring quicker, and it raises if one proves false. Set `ignores_score = True` if the score
    never changes its probabilities. Set `left_right_symmetric = True` if it plays the same when either player's two
    hands change names. Neither is inherited, since a subclass may break it.
    """

    def act(self, observation: Observation) -> int:
        """Draw an action. If the observation has the last point too, that part is left out."""
        vector, mask = vector_and_mask(observation)
        if vector.shape == self._other_shape:
            vector = vector[: layout(self.rules).size]
        self._check_position(vector, mask)
        if not mask[mask.argmax()]:
            raise IllegalAction(_NOT_ITS_TURN)
        return sample_one(self, self.rules, vector, mask, self._generator)

    @abstractmethod
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """[row, action]: the probability of each action, given [row, size] observations and [row, action] masks."""


class RecurrentPolicy(BasePolicy):
    """An agent that remembers, for these rules. Subclass it, and write `initial_states` and `probabilities_and_states`.

    All that it remembers of a match is its state, which is one row of an array. Whatever seats it keeps a row for each
    game, so one object can play thousands of matches at once. Its observations are those of `last_point=True`.

    `act` and `watch` play a single match, and keep their row in `state`. `reset` starts the next match.
    """

    _takes_last_point = True
    _state: States | None

    @abstractmethod
    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        """[row, ...]: its states before `count` matches. Whatever it leaves to chance, it draws here."""

    @abstractmethod
    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        """One turn in each of several games: the [row, action] probabilities, and the states to keep for the next."""

    @property
    def state(self) -> States:
        """What it remembers in the match that `act` plays. Assign to it after `reset`, to start from an earlier one."""
        if self._state is None:  # which waits until now, as `reset` runs before a subclass has finished its __init__
            seat = Seat(self, self.rules)
            seat.start(self._generator)
            self._state = seat.states[0]
        return self._state

    @state.setter
    def state(self, state: Any) -> None:
        own, given = self.state, np.asarray(state)
        if given.shape != own.shape:
            raise CardTennisError(f"A state of this agent has the shape {own.shape}, not {given.shape}.")
        self._state = given.astype(own.dtype)

    def reset(self, seed: int | None = None) -> None:
        """Forget the last match, and seed its draws."""
        super().reset(seed)
        self._state = None

    def act(self, observation: Observation) -> int:
        """Draw an action, and remember this turn."""
        position = self._checked_position(observation)
        if not position["action_mask"].any():
            raise IllegalAction(_NOT_ITS_TURN)
        seat = self._seated()
        action = seat.act(position, self._generator)
        self._state = seat.states[0]
        return action

    def watch(self, observation: Observation) -> None:
        """Remember an observation without playing: a turn from a saved match, or the end of a match.

        Where no action is legal, `probabilities_and_states` is given a mask of ones, and its probabilities are dropped.
        """
        seat = self._seated()
        seat.watch(self._checked_position(observation))
        self._state = seat.states[0]

    def _checked_position(self, observation: Observation) -> Observation:
        vector, mask = vector_and_mask(observation)
        self._check_position(vector, mask)
        return {"observation": vector, "action_mask": mask}

    def _seated(self) -> Seat:
        """Seat it for one turn. A seat that it kept would be shared by its shallow copies."""
        seat = Seat(self, self.rules)
        seat.states = self.state[None]
        return seat


def declares(agent: object, fact: Literal["ignores_score", "left_right_symmetric"]) -> bool:
    """Whether the agent itself, or its very class, says so. A base class or a wrapped agent cannot speak for it."""
    own = getattr(agent, "__dict__", {})
    by_its_class = fact in vars(type(agent)) and "probabilities" not in own  # unless that method was replaced
    return (fact in own or by_its_class) and bool(getattr(agent, fact))


def threads_for(*agents: object) -> int:
    """How many threads may ask these agents at once."""
    if not all(getattr(agent, "thread_safe", False) for agent in agents):
        return 1
    return min(os.cpu_count() or 1, _MOST_THREADS)


@contextmanager
def map_in_threads(threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that shares its calls among so many threads. Calls not begun when the block ends are dropped."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map if threads > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)


def affordable_points(*agents: object) -> float:
    """How many points the slowest of these agents plays in a few minutes. It is infinite unless one of them says."""
    return min(getattr(agent, "affordable_points", inf) for agent in agents)


def turn_by_turn(agent: RecurrentPolicy, observations: Floats, masks: Masks) -> Floats:
    """[turn, game, action]: its probabilities, given the [turn, game, ...] positions of matches from their start."""
    states, turns = agent.initial_states(masks.shape[1], np.random.default_rng(0)), []
    for turn in zip(observations, masks, strict=True):
        probabilities, states = agent.probabilities_and_states(*turn, states)
        turns.append(probabilities)
    return np.stack(turns)


def vector_and_mask(observation: Any) -> tuple[Floats, Masks]:
    """The two arrays of what `act` was given. It raises if that is no observation."""
    is_mapping = isinstance(observation, (dict, Mapping))  # a dict is told much sooner
    if not (is_mapping and "observation" in observation and "action_mask" in observation):
        raise CardTennisError(
            f'act() takes a dict with "observation" and "action_mask", and this {type(observation).__name__} is none. '
            'With Gymnasium, pass {"observation": vector, "action_mask": info["action_mask"]}.'
        )
    return np.asarray(observation["observation"]), np.asarray(observation["action_mask"])


@cache
def _directions(rules: Rules) -> frozenset[tuple[int, ...]]:
    """Every value that the observation's `directions` takes on this surface."""
    shots = range(len(rules.deck))
    return frozenset(tuple(rules.direction(shot + ahead) for ahead in range(DIRECTIONS_AHEAD)) for shot in shots)
