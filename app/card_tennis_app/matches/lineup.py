"""The agents in a match: which may be loaded, what each is shown, and what the rival starts with."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import cast

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.habits.rival import Rival, recalled
from card_tennis_agents.players.guest import MODULE_AND_FACTORY
from card_tennis_env import Agent, CardTennisError, observe
from card_tennis_env.agent import States
from card_tennis_env.encoding.observation import Observation
from card_tennis_env.seat import Seat

from ..words import Refusal, message_of
from .history import History
from .record import HUMAN, Record

_THE_GAME = np.zeros(1, np.intp)  # a Seat may hold many


class AgentFault(CardTennisError):
    """The agent in this seat cannot be loaded, or failed to play. Another can take its place."""

    def __init__(self, seat: int, cause: CardTennisError | OSError) -> None:
        super().__init__(message_of(cause))
        self.seat = seat


class SeatedAgent:
    """An agent in one match. It is shown its own turns in order, so a match that is opened again has the same agent.

    `memory` is the rival's first state, as a record holds it.
    """

    def __init__(self, agent: Agent, record: Record, seat: int, memory: str | None = None) -> None:
        self.agent = agent
        self._record, self._number, self._memory = record, seat, memory
        self._seat = Seat(agent, record.rules)
        self._caught_up_to: int | None = None  # it has seen each of its turns before this one, and no other

    def choice(self, history: History) -> int:
        """Draw the shot that is due. Each has its own generator, so a resumed match goes as it would have gone."""
        turn = len(history.steps)
        self._catch_up(history, turn)
        self._caught_up_to = turn + 1
        seen = self._observation(history, turn)
        generator = np.random.default_rng([self._record.seed, turn])
        return int(self._seat.choose(_THE_GAME, seen["observation"][None], seen["action_mask"][None], generator)[0])

    def state(self, history: History, turn: int) -> States:
        """Return the state that a recurrent agent would have once it had seen the table at this turn."""
        self._catch_up(history, turn)
        before = self._seat.states
        self._seat.watch(self._observation(history, turn))
        after, self._seat.states = self._seat.states, before
        return after[0]

    def _catch_up(self, history: History, turn: int) -> None:
        """Show it its turns before this one. It starts again if it is ahead, as after a shot that was not saved."""
        first, self._caught_up_to = self._caught_up_to, None  # so that it starts again after a fault, too
        if first is None or first > turn:
            first = 0
            self._start()
        if self._seat.remembers:
            for earlier in range(first, turn):
                if history.steps[earlier].hitter == self._number:
                    self._seat.watch(self._observation(history, earlier))
        self._caught_up_to = turn

    def _start(self) -> None:
        seed = _seed_for(self._number, self._record)
        self._seat.start(np.random.default_rng(seed), seed)
        if self._memory:
            self._seat.states[0] = unpacked(self._memory, self._seat.states[0])

    def _observation(self, history: History, turn: int) -> Observation:
        return observe(history.view(self._number, turn), last_point=self._seat.last_point)


class MatchAgents:
    """The agents that a record names. A `module:factory` is imported only if `trusted`: a record runs no code."""

    def __init__(self, record: Record, trusted: Sequence[str]) -> None:
        self._record, self._trusted = record, trusted
        self._seated: dict[int, SeatedAgent] = {}
        self._noticed: dict[int, list[str]] = {}  # by turn, since going back to one replays the match

    def load(self) -> None:
        """Load them all, to find any fault now and not in the middle of a point."""
        for seat, name in enumerate(self._record.players):
            if name != HUMAN:
                self.in_seat(seat)

    def choice(self, history: History) -> int:
        """Return the mover's action."""
        seat = history.match.mover
        assert seat is not None
        agent = self.in_seat(seat)
        try:
            return agent.choice(history)
        except CardTennisError as error:
            raise AgentFault(seat, error) from error

    def noticed(self, seat: int, history: History, turn: int) -> list[str]:
        """Return the habits that the rival in this seat plays against, from this turn on."""
        if turn not in self._noticed:
            rival = self.in_seat(seat)
            self._noticed[turn] = cast(Rival, rival.agent).noticed(rival.state(history, turn))
        return self._noticed[turn]

    def in_seat(self, seat: int) -> SeatedAgent:
        if seat not in self._seated:
            record = self._record
            agent = self._loaded(seat)
            self._seated[seat] = SeatedAgent(agent, record, seat, record.memory if isinstance(agent, Rival) else None)
        return self._seated[seat]

    def _loaded(self, seat: int) -> Agent:
        name = self._record.players[seat]
        try:
            if MODULE_AND_FACTORY.fullmatch(name) and name not in self._trusted:
                raise Refusal("This match would run the code of {}. To allow that, name it after play.", name)
            return load(name, self._record.rules, _seed_for(seat, self._record))
        except (CardTennisError, OSError) as error:
            raise AgentFault(seat, error) from error


def packed(state: States) -> str:
    """Return the rival's state as a record holds it."""
    return b64encode(state.astype("<f4").tobytes()).decode()


def unpacked(memory: str, fresh: States) -> States:
    """Return the rival's state from a record, or the fresh one if the record holds no state of the rival's."""
    content = b64decode(memory)
    state = None if len(content) % 4 else recalled(np.frombuffer(content, "<f4"))
    return fresh if state is None else state


def _seed_for(seat: int, record: Record) -> int:
    return (record.seed + seat) % 2**31
