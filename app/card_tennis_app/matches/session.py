"""A match in play, which is saved after every shot."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.files.output import write_whole
from card_tennis_agents.players.guest import GUEST
from card_tennis_env import Agent, CardTennisError, Match, Point, Shot, View, observe
from card_tennis_env.agent import choose
from card_tennis_env.game.umpire import Say, Umpire

from .record import HUMAN, Record, read, read_shot, write_shot


def label(player: str) -> str:
    """A player's name, with a path cut down to its file or its run."""
    path = Path(player)
    return (path.parent.name if path.name == "bot.onnx" and path.parent.name else path.name)[:40]


class Step(NamedTuple):
    """One shot of the match."""

    seen: View  # before it, by player 0
    whole: View  # before it, by a spectator
    action: int
    shot: Shot
    point: Point | None  # if it ended one

    def ending(self, view: View) -> View:
        """One of its views, with the point over and the next not yet dealt."""
        assert self.point
        assert view.mover is not None
        hands, piles = [list(seat) for seat in view.hands], [dict(pile) for pile in view.piles]
        if self.shot.hand is None:
            del piles[view.mover][self.action]
        else:
            hand = list(hands[view.mover][self.shot.hand])
            hand.remove(self.shot.card if self.shot.card in hand else None)
            hands[view.mover][self.shot.hand] = tuple(hand)
        over = view._replace(mover=None, shots=(), last_point=self.point, score=view.score.after(self.point.winner))
        return over._replace(hands=tuple(map(tuple, hands)), piles=tuple(piles))


class Session:
    """Make one with `start` or `open`. Of `module:factory` agents, only `trusted` ones are ever imported."""

    def __init__(self, record: Record, path: Path, saved: bytes, trusted: Sequence[str]) -> None:
        self.record, self.path, self._saved, self._trusted = record._replace(points=[]), path, saved, trusted
        self.rules, self.match = record.rules, Match(record.rules, record.seed)
        self.steps: list[Step] = []
        self.watching = record.players[0] != HUMAN
        for number, line in enumerate(record.points, 1):
            try:
                self._replay(line)
            except CardTennisError as error:
                raise CardTennisError(f"point {number}: {error}") from None

    @classmethod
    def start(cls, record: Record, path: Path, trusted: Sequence[str] = ()) -> Self:
        if path.exists():
            raise CardTennisError(f"{path} exists. Add --resume, or choose another --record.")
        session = cls(record, path, record.to_bytes(), trusted)
        session.agents  # noqa: B018  # a match that cannot be played leaves no record
        write_whole(path, record.to_bytes())
        return session

    @classmethod
    def open(cls, path: Path, trusted: Sequence[str] = ()) -> Self:
        content = read(path)
        try:
            return cls(Record.parse(content), path, content, trusted)
        except CardTennisError as error:
            raise CardTennisError(f"{path} cannot be opened, and is left as it is: {error}") from None

    @property
    def view(self) -> View:
        """What the person at the screen may see."""
        return self.match.view(None if self.watching else 0)

    @property
    def waits_for_human(self) -> bool:
        return self.match.mover == 0 and not self.watching

    @property
    def outdated(self) -> bool:
        """Whether the file has changed elsewhere, or failed to take the last shot."""
        return read(self.path) != self._saved

    @property
    def labels(self) -> list[str]:
        return [label(name) for name in self.record.players]

    @property
    def resume_command(self) -> str:
        players = self.record.players
        named = [*players[:1], "--against", players[1]] if self.watching else players[1:]
        words = named if any(map(GUEST.fullmatch, players)) else []
        return " ".join(["card-tennis play", *words, f'--resume --record "{self.path}"'])

    def replace_agents(self, names: Sequence[str]) -> None:
        """Play on with these, the opponent last, as when a Bot's file has moved."""
        players = [*self.record.players[: 2 - len(names)], *names]
        self.record = self.record._replace(players=Record.new(self.rules, players).players)

    def umpire(self, say: Say) -> Umpire:
        first, second = self.labels if self.watching else (say("Player"), say("Bot"))
        return Umpire((first, second) if first != second else (f"{first} 1", f"{second} 2"), say)

    def ending(self) -> View | None:
        """The table as the last shot left it, if that ended a point."""
        last = self.steps[-1] if self.steps else None
        return last.ending(last.whole if self.watching else last.seen) if last and last.point else None

    @cached_property
    def agents(self) -> list[Agent | None]:
        for name in self.record.players:
            if GUEST.fullmatch(name) and name not in self._trusted:
                raise CardTennisError(f"This match would run the code of {name}. To allow that, name it after play.")
        names = enumerate(self.record.players, self.record.seed)
        return [None if name == HUMAN else load(name, self.rules, seed % 2**31) for seed, name in names]

    def play(self, action: int | None = None) -> Step:
        """Play the human's action, or with None let the agent whose turn it is choose."""
        if self.outdated:
            raise CardTennisError(f"{self.path} has been played on elsewhere. Resume it to go on from there.")
        if self.match.mover is None or self.waits_for_human == (action is None):
            raise CardTennisError("It is not that player's turn.")
        step = self._apply(self._choice(self.match.mover) if action is None else action)
        self._saved = self.record.to_bytes()
        write_whole(self.path, self._saved)
        return step

    def _choice(self, seat: int) -> int:
        """Each shot has its own generator, so a resumed match goes as it would have gone."""
        agent, observation = self.agents[seat], observe(self.match.view(seat))
        assert agent
        rows = observation["observation"][None], observation["action_mask"][None]
        return int(choose(agent, self.rules, *rows, np.random.default_rng([self.record.seed, len(self.steps)]))[0])

    def _apply(self, action: int) -> Step:
        seen, whole = self.match.view(0), self.match.view(None)
        point = self.match.play(action)
        shot = (point or self.match.view(0)).shots[-1]
        self.steps.append(Step(seen, whole, action, shot, point))
        earlier = [self.record.points.pop()] if seen.shots else []
        self.record.points.append(", ".join([*earlier, write_shot(shot, action)]))
        return self.steps[-1]

    def _replay(self, line: str) -> None:
        for number, text in enumerate(line.split(",")):
            card, action = read_shot(text, self.rules)
            step = self._apply(action)
            if step.shot.card != card:
                raise CardTennisError(f"the seed deals {step.shot.card} there, not {card}.")
            if len(step.seen.shots) != number:
                raise CardTennisError("its line does not hold one whole point.")
