"""The agents in a match: which may be loaded, and what each is shown."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.habits.rival import Rival
from card_tennis_agents.players.guest import GUEST
from card_tennis_env import Agent, CardTennisError, observe
from card_tennis_env.agent import ask, checked_initial_states, choose, is_recurrent, may_remember, reseed, sample

from ..words import Refusal, message_of
from .history import History
from .memory import Memory, unpacked
from .names import RIVAL
from .record import HUMAN, Record


class AgentFault(CardTennisError):
    """The agent in this seat cannot be loaded, or failed to play. Another can take its place."""

    def __init__(self, seat: int, cause: CardTennisError | OSError) -> None:
        super().__init__(message_of(cause))
        self.seat = seat


class Lineup:
    """Of `module:factory` agents, only `trusted` ones are ever imported: a record alone runs no code."""

    def __init__(self, record: Record, trusted: Sequence[str]) -> None:
        self._record, self._trusted = record, trusted
        self._agents: dict[int, Agent] = {}
        self._memories: dict[int, Memory] = {}
        self._asked_at: dict[int, int] = {}  # by seat: the turn that its agent saw last

    def load(self) -> None:
        """Find any fault now, and not in the middle of a point."""
        for seat, name in enumerate(self._record.players):
            if name != HUMAN:
                self._agent(seat)

    def choice(self, history: History) -> int:
        """The mover's action. Each shot has its own generator, so a resumed match goes as it would have gone."""
        seat, turn = history.match.mover, len(history.steps)
        assert seat is not None
        agent, generator = self._agent(seat), np.random.default_rng([self._record.seed, turn])
        try:
            if is_recurrent(agent):
                return int(sample(self.memory(seat).probabilities(history), generator.random(1, np.float32))[0])
            if may_remember(agent):
                self._catch_up(agent, seat, history)
            seen = observe(history.match.view(seat))
            rows = seen["observation"][None], seen["action_mask"][None]
            return int(choose(agent, self._record.rules, *rows, generator)[0])
        except CardTennisError as error:
            raise AgentFault(seat, error) from error

    def noticed(self, seat: int, history: History, turn: int) -> list[str]:
        """The habits that the rival in this seat plays against, from this turn on."""
        return cast(Rival, self._agent(seat)).noticed(self.memory(seat).state(history, turn))

    def memory(self, seat: int) -> Memory:
        """Of a recurrent agent."""
        if seat not in self._memories:
            agent = self._agent(seat)
            (first_state,) = checked_initial_states(agent, 1, np.random.default_rng(self._seed(seat)))
            if self._record.memory and self._record.players[seat].lower() == RIVAL:
                first_state = unpacked(self._record.memory, first_state)
            self._memories[seat] = Memory(agent, seat, first_state)
        return self._memories[seat]

    def _catch_up(self, agent: Agent, seat: int, history: History) -> None:
        """Show it the match from the start, if it is new to it, or its last answer was never played."""
        turn, asked_at = len(history.steps), self._asked_at.pop(seat, None)
        if asked_at is None or asked_at >= turn:
            reseed(agent, self._seed(seat))
            for step in history.steps:
                if step.hitter == seat:
                    ask(agent, self._record.rules, observe(step.views[seat]))
        self._asked_at[seat] = turn

    def _agent(self, seat: int) -> Agent:
        if seat not in self._agents:
            name = self._record.players[seat]
            if GUEST.fullmatch(name) and name not in self._trusted:
                raise AgentFault(
                    seat, Refusal("This match would run the code of {}. To allow that, name it after play.", name)
                )
            try:
                self._agents[seat] = load(name, self._record.rules, self._seed(seat))
            except (CardTennisError, OSError) as error:
                raise AgentFault(seat, error) from error
        return self._agents[seat]

    def _seed(self, seat: int) -> int:
        return (self._record.seed + seat) % 2**31
