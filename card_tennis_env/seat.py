"""One kind of agent, and one seat for it. The three kinds that users write are told apart here."""

import random
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .agent import (
    Agent,
    Flags,
    Floats,
    Masks,
    States,
    checked_action,
    checked_initial_states,
    checked_probabilities,
    checked_turn,
    is_recurrent,
    name_of,
    needs_copies,
    reseed,
    sample,
    sample_one,
)
from .engine.batch import BatchEnv
from .engine.stepping import BatchStep
from .game.errors import CardTennisError
from .game.rules import Rules
from .observation import Observation, layout

GameNumbers = NDArray[np.intp]  # rows of a batch


class Actor(ABC):
    """Any agent as one step, from observations, masks and states to probabilities and the next states.

    The agent is given copies of its input, and its answers are checked.
    """

    remembers = False
    last_point = False  # whether it takes the observations of `last_point=True`

    def __init__(self, agent: Any, rules: Rules) -> None:
        self.agent, self.rules = agent, rules

    def start(self, games: GameNumbers, generator: np.random.Generator, seed: int | None = None) -> States:
        """Return a state for a new match in each of these games. `seed` is for an agent that makes its own draws."""
        return np.zeros((len(games), 0), np.float32)

    @abstractmethod
    def step(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        """Return [row, action] probabilities, and the states to keep for the next turn."""

    def draw(self, vector: Floats, mask: Masks, states: States, generator: np.random.Generator) -> tuple[int, States]:
        """Return the action of a single game, and its next [1, ...] states. Subclasses only make this quicker."""
        probabilities, states = self.step(vector[None], mask[None], states)
        return int(sample(probabilities, generator.random(1, np.float32))[0]), states


def as_actor(agent: Agent | None, rules: Rules, games: int = 1) -> Actor:
    """Convert an agent for play in this many games at once. With no agent, the actor plays at random."""
    if agent is None:
        return _RandomActor(agent, rules)
    if is_recurrent(agent):
        return _RecurrentActor(agent, rules)
    if needs_copies(agent):
        return _CopiedActor(agent, rules, games)
    return _MemorylessActor(agent, rules)


class _RandomActor(Actor):
    def step(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        return masks / masks.sum(axis=1, keepdims=True, dtype=np.float32), states

    def draw(self, vector: Floats, mask: Masks, states: States, generator: np.random.Generator) -> tuple[int, States]:
        (legal,) = mask.nonzero()
        return legal.item(generator.integers(len(legal))), states


class _MemorylessActor(Actor):
    """For an agent with `probabilities`. Its states are empty. It may bring a quicker `draw_action` of its own."""

    def __init__(self, agent: Any, rules: Rules) -> None:
        super().__init__(agent, rules)
        has_its_own = "draw_action" in vars(type(agent))  # a subclass or a wrapper may have other probabilities
        self._draw = agent.draw_action if has_its_own else partial(sample_one, agent, rules)

    def start(self, games: GameNumbers, generator: np.random.Generator, seed: int | None = None) -> States:
        if seed is not None:
            reseed(self.agent, seed)
        return super().start(games, generator)

    def step(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        return checked_probabilities(self.agent, self.rules, observations, masks), states

    def draw(self, vector: Floats, mask: Masks, states: States, generator: np.random.Generator) -> tuple[int, States]:
        return self._draw(vector, mask, generator), states


class _RecurrentActor(Actor):
    """For an agent with `probabilities_and_states`. What it remembers in its own `act` is left alone."""

    remembers = last_point = True

    def start(self, games: GameNumbers, generator: np.random.Generator, seed: int | None = None) -> States:
        return checked_initial_states(self.agent, len(games), generator)

    def step(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        return checked_turn(self.agent, self.rules, observations, masks, states)


class _CopiedActor(Actor):
    """For an agent with only `act`, which may remember within itself. Each game has a copy, and a state says which."""

    remembers = True

    def __init__(self, agent: Agent, rules: Rules, games: int) -> None:
        super().__init__(agent, rules)
        self._copies = _copies_of(agent, games)

    def start(self, games: GameNumbers, generator: np.random.Generator, seed: int | None = None) -> States:
        for game in games.tolist():
            reseed(self._copies[game], int(generator.integers(2**31)) if seed is None else seed)
        return games[:, None].copy()

    def step(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        probabilities = np.zeros(masks.shape, np.float32)
        for row, game in enumerate(states[:, 0].tolist()):
            probabilities[row, checked_action(self._copies[game], self.rules, observations[row], masks[row])] = 1
        return probabilities, states

    def draw(self, vector: Floats, mask: Masks, states: States, generator: np.random.Generator) -> tuple[int, States]:
        return checked_action(self._copies[states.item()], self.rules, vector, mask), states


class Seat:
    """An agent in one seat of one or more games, with a state for each game.

    If `last_point` is set, show it the observations of `last_point=True`. If not, show it the usual ones, though
    `choose` and `watch` take either kind.
    """

    def __init__(self, agent: Agent | None, rules: Rules, games: int = 1) -> None:
        self.agent = agent
        self._actor = as_actor(agent, rules, games)
        self.remembers, self.last_point = self._actor.remembers, self._actor.last_point
        self._size = layout(rules, self.last_point).size
        self._due = np.ones(games, bool)  # the games whose match has no state yet
        self.states: States = np.zeros((games, 0), np.float32)  # [game, ...], once a match has started

    def start(self, generator: np.random.Generator, seed: int | None = None) -> None:
        """Start a new match in every game, at once. `seed` is for an agent that makes its own draws."""
        self.states = self._actor.start(np.arange(len(self._due)), generator, seed)
        self._due[:] = False

    def new_matches(self, games: GameNumbers | Flags | slice = slice(None)) -> None:
        """Note that these games, or all, have begun another match. The next `choose` draws their states."""
        self._due[games] = True

    def choose(
        self, games: GameNumbers, observations: Floats, masks: Masks, generator: np.random.Generator
    ) -> NDArray[np.int64]:
        """Draw a legal action for each of these games, which have a row each in `observations` and `masks`."""
        if not len(games):
            return np.zeros(0, np.int64)
        self._start_those_due(generator)
        probabilities, self.states[games] = self._actor.step(observations[:, : self._size], masks, self.states[games])
        return sample(probabilities, generator.random(len(games), np.float32))

    def act(self, observation: Observation, generator: np.random.Generator) -> int:
        """Draw a legal action in a seat of one game, after `start`."""
        vector, mask = observation["observation"], observation["action_mask"]
        action, self.states = self._actor.draw(vector, mask, self.states, generator)
        return action

    def watch(self, observation: Observation) -> None:
        """Show the agent a position without playing, in a seat of one game, after `start`.

        Where no action is legal, only an agent that takes the last point is shown it, with a mask of ones.
        """
        vector, mask = observation["observation"][: self._size], observation["action_mask"]
        if self.last_point and not mask.any():
            mask = np.ones_like(mask)
        if self.remembers and mask.any():
            _, self.states = self._actor.step(vector[None], mask[None], self.states)

    def saved(self) -> dict[str, NDArray[Any]]:
        """Return a copy of the states, as arrays that `numpy.savez` takes.

        What an agent with only `act` remembers lies within itself. It is not saved, and `restore` resets that agent.
        """
        due = self._due | needs_copies(self.agent)
        return {"states": self.states.copy(), "due": due}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        """Go back to what `saved` gave, for the same agent in as many games."""
        states, due = np.array(saved["states"]), np.array(saved["due"], bool)
        if due.shape != self._due.shape or not (due.all() or self._could_have(states)):
            raise CardTennisError(f"The saved states are not those of {name_of(self.agent)} in {len(self._due)} games.")
        self.states, self._due = states, due

    def _could_have(self, states: States) -> bool:
        (fresh,) = self._actor.start(np.arange(1), np.random.default_rng(0))
        return states.shape == (len(self._due), *fresh.shape) and states.dtype == fresh.dtype

    def _start_those_due(self, generator: np.random.Generator) -> None:
        if self._due.all():
            self.start(generator)
        elif self._due.any():
            self.states[self._due] = self._actor.start(np.flatnonzero(self._due), generator)
            self._due[:] = False


def after_replies(
    batch: BatchEnv, step: BatchStep, opponent: Seat, generator: np.random.Generator, own_seat: int = 0
) -> BatchStep:
    """Go on from `step` until it is our own turn in every game. The result sums up all those steps."""
    opponent.new_matches(step.done)
    while (waiting := step.player != own_seat).any():
        games, actions = np.flatnonzero(waiting), np.zeros(len(waiting), np.int64)
        actions[games] = opponent.choose(games, step.observation[games], step.action_mask[games], generator)
        later = batch.step(actions, where=waiting)
        opponent.new_matches(later.done)
        step = _joined(step, later)
    return step


def _joined(earlier: BatchStep, later: BatchStep) -> BatchStep:
    """No serve ends a point, so at most one point ends between two turns of a seat."""
    return later._replace(
        rewards=earlier.rewards + later.rewards,
        done=earlier.done | later.done,
        point_server=np.maximum(earlier.point_server, later.point_server),
        point_winner=np.maximum(earlier.point_winner, later.point_winner),
        point_length=earlier.point_length + later.point_length,
    )


def can_be_copied(agent: Agent) -> bool:
    """Whether a copy has a memory of its own. One that holds a lock cannot be made; a closure's would be shared."""
    agent = getattr(agent, "__wrapped__", agent)
    try:
        return deepcopy(agent).act != agent.act
    except Exception:  # whatever the agent's parts raise
        return False


def _copies_of(agent: Agent, games: int) -> list[Agent]:
    if games == 1:
        return [agent]
    if not can_be_copied(agent):
        warnings.warn(
            f"{name_of(agent)} cannot be copied, so it sees {games} matches mixed together. "
            "If it remembers anything, make it a class that copy.deepcopy takes, or run one game.",
            stacklevel=5,
        )
        return [agent] * games
    # The copies share its generators. With one each, an agent that takes no seed would draw alike in every game.
    shared = {id(part): part for part in _parts(agent) if _is_generator(part)}
    return [deepcopy(agent, dict(shared)) for _ in range(games)]


def _parts(agent: Agent) -> list[Any]:
    """Return all that a deep copy copies. `deepcopy` lists them in its memo, to keep them alive."""
    memo: dict[int, Any] = {}
    deepcopy(agent, memo)
    return list(memo.get(id(memo), ()))


def _is_generator(part: object) -> bool:
    return isinstance(part, random.Random | np.random.RandomState) or type(part).__name__ == "Generator"  # or torch's
