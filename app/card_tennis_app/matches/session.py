"""A match in play: its history, its agents and its file, kept in step."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.coach import Searcher
from card_tennis_agents.habits import Rival, recalled
from card_tennis_agents.levels import fallback
from card_tennis_agents.measure import MOST_POINTS
from card_tennis_agents.registry import MODULE_AND_FACTORY
from card_tennis_env import Agent, CardTennisError, Match, Observation, Point, Score, Shot, View, observe
from card_tennis_env.agent import States
from card_tennis_env.game import Message, Say, Umpire, shown_after
from card_tennis_env.seat import Seat

from ..translation import Refusal, message_of
from .record import SEATS, Damaged, FormerPlayer, Record, RecordFile, lasting_name, now
from .wording import names_on_court

Viewer = int | None  # a seat, or None for a spectator, who sees all
_THE_GAME = np.zeros(1, np.intp)  # a Seat may hold many


class PlayedShot(NamedTuple):
    """One shot of the match."""

    views: dict[Viewer, View]  # just before it
    hitter: int
    action: int
    shot: Shot
    point: Point | None  # if it ended one

    @property
    def score(self) -> Score:
        return self.views[None].score

    @property
    def number(self) -> int:
        """The shot's place in the rally. The serve is 0."""
        return len(self.views[None].shots)

    def ending(self, view: View) -> View:
        """Return one of its views, with the point over and the next not yet dealt."""
        assert self.point
        hands, piles = [list(seat) for seat in view.hands], [dict(pile) for pile in view.piles]
        if self.shot.hand is None:
            del piles[self.hitter][self.action]
        else:
            hand = list(hands[self.hitter][self.shot.hand])
            hand.remove(self.shot.card if self.shot.card in hand else None)
            hands[self.hitter][self.shot.hand] = tuple(hand)
        over = view._replace(mover=None, shots=(), last_point=self.point)
        score = shown_after(view.score, self.point.winner)
        return over._replace(score=score, hands=tuple(map(tuple, hands)), piles=tuple(piles))


class History:
    """A match and its shots, starting with a record's `points`. It knows nothing of files or agents."""

    def __init__(self, match: Match, points: Sequence[str] = ()) -> None:
        self.match = match
        self.steps: list[PlayedShot] = []
        self.points: list[str] = []  # as a record has them
        replay(match, points, lambda action: self.play(action).point)

    def points_with(self, action: int) -> list[str]:
        """Return what `points` would be after this action, if it is legal."""
        text = self.match.write_shot(action)
        return [*self.points[:-1], f"{self.points[-1]}, {text}"] if self._in_a_rally else [*self.points, text]

    def play(self, action: int) -> PlayedShot:
        match, text = self.match, self.match.write_shot(action)
        assert match.mover is not None
        hitter, views = match.mover, {viewer: match.view(viewer) for viewer in (*SEATS, None)}
        if self._in_a_rally:
            self.points[-1] += f", {text}"
        else:
            self.points.append(text)
        point = match.play(action)
        self.steps.append(PlayedShot(views, hitter, action, (point or match.view(None)).shots[-1], point))
        return self.steps[-1]

    def has_hit(self, seat: int, since: int = 0) -> bool:
        """Whether this seat has made a shot, from that turn on."""
        return any(step.hitter == seat for step in self.steps[since:])

    def view(self, viewer: Viewer, turn: int) -> View:
        """Return the table after so many shots."""
        return self.match.view(viewer) if turn == len(self.steps) else self.steps[turn].views[viewer]

    def last_ending(self) -> PlayedShot | None:
        """Return the shot that ended the latest point."""
        return next((step for step in reversed(self.steps) if step.point), None)

    @property
    def _in_a_rally(self) -> bool:
        return bool(self.steps) and not self.steps[-1].point


def replay(match: Match, points: Sequence[str], play: Callable[[int], Point | None]) -> None:
    """Hand each action of a record's `points` to `play`, which plays it in this match."""
    in_a_rally = False
    for number, line in enumerate(points, 1):
        try:
            for place, text in enumerate(line.split(",")):
                action = match.read_recorded_shot(text)
                if in_a_rally != (place > 0):
                    raise CardTennisError(Message("its line does not hold one whole point."))
                in_a_rally = not play(action)
        except CardTennisError as error:
            raise CardTennisError("point {}: {}", number, error.message) from None


class AgentFault(CardTennisError):
    """The agent in this seat cannot be loaded, or failed to play. Another can take its place."""

    def __init__(self, seat: int, cause: CardTennisError | OSError) -> None:
        super().__init__(message_of(cause))
        self.seat = seat


class SeatedAgent:
    """An agent in one match. It is shown its own turns in order, so a match that is opened again has the same agent."""

    def __init__(self, agent: Agent, record: Record, seat: int) -> None:
        self._agent, self._record, self._number = agent, record, seat
        self._seat = Seat(agent, record.rules)
        self._caught_up_to: int | None = None  # it has seen each of its turns before this one, and no other
        self._noticed: dict[int, list[str]] = {}  # by turn, since going back to one replays the match
        if isinstance(agent, Searcher):
            agent.search.prepare()

    @classmethod
    def load(cls, record: Record, seat: int, trusted: Sequence[str]) -> Self:
        """Load the agent that a record names. A `module:factory` must be `trusted`, since a record runs no code."""
        name = record.players[seat]
        try:
            if MODULE_AND_FACTORY.fullmatch(name) and name not in trusted:
                raise Refusal("This match would run the code of {}. To allow that, name it after play.", name)
            return cls(load(name, record.rules, _seed_for(seat, record)), record, seat)
        except (CardTennisError, OSError) as error:
            raise AgentFault(seat, error) from error

    def choice(self, history: History) -> int:
        """Draw the shot that is due. Each has its own generator, so a resumed match goes as it would have gone."""
        turn = len(history.steps)
        generator = np.random.default_rng([self._record.seed, turn])
        if isinstance(self._agent, Searcher):  # it takes its seat's views, and so need not search its old turns again
            *earlier, view = (history.view(self._number, number) for number in range(turn + 1))
            return self._agent.search.choice(view, earlier, generator).draw(generator)
        self._catch_up(history, turn)
        self._caught_up_to = turn + 1
        seen = self._observation(history, turn)
        return int(self._seat.choose(_THE_GAME, seen["observation"][None], seen["action_mask"][None], generator)[0])

    def state(self, history: History, turn: int) -> States:
        """Return the state that a recurrent agent would have once it had seen the table at this turn."""
        self._catch_up(history, turn)
        before = self._seat.states
        self._seat.watch(self._observation(history, turn))
        after, self._seat.states = self._seat.states, before
        return after[0]

    def noticed(self, history: History, turn: int) -> list[str]:
        """Return the habits that it plays against from this turn on. It must be the rival."""
        if turn not in self._noticed:
            self._noticed[turn] = cast(Rival, self._agent).noticed(self.state(history, turn))
        return self._noticed[turn]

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
        if self._record.memory and isinstance(self._agent, Rival):
            self._seat.states[0] = unpacked(self._record.memory, self._seat.states[0])

    def _observation(self, history: History, turn: int) -> Observation:
        return observe(history.view(self._number, turn), last_point=self._seat.last_point)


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


class Session:
    """A match in play, from `start` or `open`. A shot counts once it is saved, so a failed save loses nothing else."""

    def __init__(self, file: RecordFile, trusted: Sequence[str] = ()) -> None:
        self.file, self.path, self.rules = file, file.path, file.record.rules
        self.trusted = trusted
        self._agents: dict[int, SeatedAgent] = {}  # by seat, as they are needed: a replay loads none
        try:
            self.history = History(Match(self.rules, file.record.seed), file.record.points)
        except CardTennisError as error:
            raise Damaged(file.path, error.message) from None

    @classmethod
    def start(cls, record: Record, path: Path, trusted: Sequence[str] = ()) -> Self:
        session = cls(RecordFile(path, record), trusted)
        session.load_agents()  # a match that cannot be played leaves no record
        session.file.save(session._seated(record.players))
        return session

    @classmethod
    def open(cls, path: Path, trusted: Sequence[str] = ()) -> Self:
        return cls(RecordFile.open(path), trusted)

    @property
    def record(self) -> Record:
        return self.file.record

    @property
    def match(self) -> Match:
        return self.history.match

    @property
    def steps(self) -> list[PlayedShot]:
        return self.history.steps

    @property
    def watching(self) -> bool:
        return not self.record.people

    @property
    def two_people(self) -> bool:
        return len(self.record.people) == 2

    @property
    def needs_cover(self) -> bool:
        """Whether two people who share a screen have cards to hide from each other."""
        return self.two_people and self.rules.classic and not self.rules.open_hands

    @property
    def hints_allowed(self) -> bool:
        return all(self.record.hints) or not self.two_people

    @property
    def owner(self) -> Viewer:
        """Whose side the match is shown from, unless someone else asks."""
        return next(iter(self.record.people), None)

    def view(self, viewer: Viewer) -> View:
        return self.match.view(viewer)

    def umpire(self, say: Say) -> Umpire:
        return Umpire(names_on_court(self.record, say), say)

    def agent_in(self, seat: int) -> SeatedAgent:
        if seat not in self._agents:
            self._agents[seat] = SeatedAgent.load(self.record, seat, self.trusted)
        return self._agents[seat]

    def load_agents(self) -> None:
        """Load them all, to find any fault now and not in the middle of a point."""
        for seat in self.record.agents:
            self.agent_in(seat)

    def play(self, seat: Viewer, action: int) -> PlayedShot:
        """Play a person's shot."""
        if seat != self.match.mover or seat not in self.record.people:
            raise Refusal("It is not your turn.")
        return self._play(action)

    def let_agent_play(self) -> PlayedShot:
        seat = self.match.mover
        if seat is None or seat in self.record.people:
            raise Refusal("It is not the computer's turn.")
        if self.watching and len(self.record.points) >= MOST_POINTS and self.steps[-1].point:
            raise Refusal("The match is cut off, unfinished, after {} points: it may never end.", MOST_POINTS)
        agent = self.agent_in(seat)
        try:
            action = agent.choice(self.history)
        except CardTennisError as error:
            raise AgentFault(seat, error) from error
        return self._play(action)

    def agree_to_hints(self, seat: int, agreed: bool = True) -> None:
        hints = tuple(agreed if one == seat else before for one, before in enumerate(self.record.hints))
        self.file.save(self.record._replace(hints=hints))

    def replace_players(self, names: Mapping[int, str], memory: str | None) -> None:
        """Play on with these players, by seat. `memory` is what a rival among them starts with."""
        players = [lasting_name(names[seat]) if seat in names else old for seat, old in enumerate(self.record.players)]
        record = self._seated(players)._replace(memory=memory)
        agents = {seat: SeatedAgent.load(record, seat, self.trusted) for seat in record.agents}
        self.file.save(record)
        self._agents = agents

    def _play(self, action: int) -> PlayedShot:
        record = self._seated(self.record.players)
        self.file.save(record._replace(points=self.history.points_with(action), played=now()))
        return self.history.play(action)

    def _seated(self, players: list[str]) -> Record:
        """Return the record with these players in the seats. It keeps who made the shots so far."""
        record = self.record
        fallbacks = tuple(fallback(name, self.rules) for name in players)
        former_players = list(record.former_players)
        for seat in SEATS:
            # A later release may ship a champion in a fallback's place. The first release recorded no fallbacks.
            stays = players[seat] == record.players[seat] and record.stand_ins[seat] in (None, fallbacks[seat])
            if not stays and self.history.has_hit(seat, since=record.seated_at(seat)):
                former_players.append(FormerPlayer(seat, record.players[seat], record.stand_ins[seat], len(self.steps)))
        return record._replace(players=players, stand_ins=fallbacks, former_players=tuple(former_players))
