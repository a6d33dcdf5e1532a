"""Agents whose memory is an array. docs/memory.md describes them."""

from abc import abstractmethod
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError, IllegalAction, Observation
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.seat import Seat

from .policy import NOT_ITS_TURN, BasePolicy, vector_and_mask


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
            raise IllegalAction(NOT_ITS_TURN)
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


def turn_by_turn(agent: RecurrentPolicy, observations: Floats, masks: Masks) -> Floats:
    """[turn, game, action]: its probabilities, given the [turn, game, ...] positions of matches from their start."""
    states, turns = agent.initial_states(masks.shape[1], np.random.default_rng(0)), []
    for turn in zip(observations, masks, strict=True):
        probabilities, states = agent.probabilities_and_states(*turn, states)
        turns.append(probabilities)
    return np.stack(turns)
