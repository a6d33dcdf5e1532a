"""One agent in many matches at once, without mixing them up in its memory."""

import random
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .agent import (
    Agent,
    Floats,
    Masks,
    States,
    ask,
    checked_initial_states,
    checked_turn,
    choose,
    is_recurrent,
    name_of,
    needs_copies,
    sample,
)
from .encoding.layout import layout
from .game.rules import Rules

Games = NDArray[np.intp]  # rows of the batch


class BatchAgent:
    """An agent with only `act` gets a copy for each game, and each copy is reset before each of its matches.

    A recurrent agent gets a state for each game instead, and needs the observations of `last_point=True`. Any other
    agent is shown their usual part. With no agent, it plays at random.
    """

    def __init__(self, agent: Agent | None, rules: Rules, games: int) -> None:
        self.agent, self._rules = agent, rules
        self._players = _one_a_game(agent, games) if agent is not None and needs_copies(agent) else []
        self.recurrent = is_recurrent(agent)
        self._size = layout(rules, self.recurrent).size
        self._states: States | None = None
        self._needs_reset = np.ones(games, bool)

    def new_matches(self, games: Games | NDArray[np.bool_] | slice = slice(None)) -> None:
        """Say that these games, or all, have begun another match."""
        self._needs_reset[games] = True

    def choose(
        self, games: Games, observations: Floats, masks: Masks, generator: np.random.Generator
    ) -> NDArray[np.int64]:
        """A legal action for each of these games, which have a row each in `observations` and `masks`."""
        if self.agent is None:
            return sample(masks.astype(np.float32), generator.random(len(games), np.float32))
        if self.recurrent:
            return self._choose_by_states(games, observations, masks, generator)
        observations = observations[:, : self._size]
        if not self._players:
            return choose(self.agent, self._rules, observations, masks, generator)
        for game in games[self._needs_reset[games]].tolist():
            if reset := getattr(self._players[game], "reset", None):
                reset(int(generator.integers(2**31)))
        self._needs_reset[games] = False
        actions = [
            ask(self._players[game], self._rules, {"observation": vector, "action_mask": mask})
            for game, vector, mask in zip(games.tolist(), observations, masks, strict=True)
        ]
        return np.array(actions, np.int64)

    def _choose_by_states(
        self, games: Games, observations: Floats, masks: Masks, generator: np.random.Generator
    ) -> NDArray[np.int64]:
        assert observations.shape[1] == self._size, "The batch must show the last point."
        if not len(games):
            return np.zeros(0, np.int64)
        if self._states is None:
            self._states = checked_initial_states(self.agent, len(self._needs_reset), generator)
        elif count := int(self._needs_reset.sum()):
            self._states[self._needs_reset] = checked_initial_states(self.agent, count, generator)
        self._needs_reset[:] = False
        rows, self._states[games] = checked_turn(self.agent, self._rules, observations, masks, self._states[games])
        return sample(rows, generator.random(len(games), np.float32))


def can_be_copied(agent: Agent) -> bool:
    """Whether a copy has a memory of its own. One that holds a lock cannot be made; a closure's would be shared."""
    agent = getattr(agent, "__wrapped__", agent)
    try:
        return deepcopy(agent).act != agent.act
    except Exception:  # whatever the agent's parts raise
        return False


def _one_a_game(agent: Agent, games: int) -> list[Agent]:
    if games == 1:
        return [agent]
    if not can_be_copied(agent):
        warnings.warn(
            f"{name_of(agent)} cannot be copied, so it sees {games} matches mixed together. "
            "If it remembers anything, make it a class that copy.deepcopy takes, or run one game.",
            stacklevel=3,
        )
        return [agent] * games
    # The copies share its generators. With one each, an agent that takes no seed would draw alike in every game.
    shared = {id(part): part for part in _parts(agent) if _is_generator(part)}
    return [deepcopy(agent, dict(shared)) for _ in range(games)]


def _parts(agent: Agent) -> list[Any]:
    """All that a deep copy copies. `deepcopy` lists them in its memo, to keep them alive."""
    memo: dict[int, Any] = {}
    deepcopy(agent, memo)
    return list(memo.get(id(memo), ()))


def _is_generator(part: object) -> bool:
    return isinstance(part, random.Random | np.random.RandomState) or type(part).__name__ == "Generator"  # or torch's
