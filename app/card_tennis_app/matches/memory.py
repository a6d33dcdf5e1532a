"""What a recurrent agent remembers in one match."""

from base64 import b64decode, b64encode

import numpy as np

from card_tennis_env import Agent, observe
from card_tennis_env.agent import Floats, States, checked_turn

from .history import History


class Memory:
    """It follows from the first state and the shots alone, so a match that is opened again has the same."""

    def __init__(self, agent: Agent, seat: int, first_state: States) -> None:
        self._agent, self._seat, self._first_state = agent, seat, first_state
        self._answers: dict[int, tuple[Floats, States]] = {}  # by turn, so that the agent is asked once

    def probabilities(self, history: History) -> Floats:
        """[1, action]: for the agent's shot that is due."""
        return self._answer(history, len(history.steps))[0]

    def state(self, history: History, turn: int) -> States:
        """Once it has seen the table at this turn, whoever's turn that is."""
        state: States = self._answer(history, turn)[1][0]
        return state

    def _answer(self, history: History, turn: int) -> tuple[Floats, States]:
        own_turns = [earlier for earlier, step in enumerate(history.steps[:turn]) if step.hitter == self._seat]
        states = self._first_state[None]
        for one in (*own_turns, turn):
            if one not in self._answers:
                view = history.view(self._seat, one)
                seen = observe(view, last_point=True)
                mask = seen["action_mask"] if view.mover == self._seat else np.ones_like(seen["action_mask"])
                self._answers[one] = checked_turn(
                    self._agent, view.rules, seen["observation"][None], mask[None], states
                )
            states = self._answers[one][1]
        return self._answers[turn]


def packed(state: States) -> str:
    """As a record holds it."""
    return b64encode(state.astype("<f4").tobytes()).decode()


def unpacked(memory: str, fresh: States) -> States:
    """The rival's beliefs. It starts afresh from any that it cannot hold, such as those of another release."""
    content = b64decode(memory)
    if len(content) != 4 * fresh.size:
        return fresh
    beliefs = np.frombuffer(content, "<f4").astype(fresh.dtype)
    return beliefs if ((beliefs >= 0) & (beliefs <= 1)).all() and beliefs.any() else fresh
