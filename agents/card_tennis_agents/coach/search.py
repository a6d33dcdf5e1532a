"""One step of search on top of an agent: a local best response to it (Lisý and Bowling, 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from card_tennis_env import Agent, Rules, Score, View, observe
from card_tennis_env.agent import Flags, Floats, checked_probabilities, sample

from .determinization import Deals, guess_deals
from .hints import has_a_choice, listed_shots
from .playouts import Actions, Chances, Playouts
from .verdicts import Means

_ROUNDS = (32, 32, 64, 128)  # the deals of each. A shot goes on to the next only while it may still be the one played.
_POINTS = 3  # in one playout, where hands carry over; longer ones choose no better
_LEAD = 1.5  # standard errors by which a shot must beat the agent's mix
_SURE_LEAD = 3.0  # and by which the last shot left needs no more rounds
_HOPE = 1.0  # standard errors by which a shot may trail, and go on
_SMALLEST_GAIN = 2e-4  # of the match: less is not worth another round
_RANDOM_SHARE = 0.01  # of the opponent's shots, taken to be at random, as a person is not just like the agent
_BATCH, _MOST_BATCHES = 1000, 2  # of deals to weigh


class Choice(NamedTuple):
    """What the search plays at one turn."""

    mix: Floats  # [action]: the agent's own probabilities
    better: int | None  # the action that clearly beats them, if one does

    @property
    def probabilities(self) -> Floats:
        return self.mix if self.better is None else np.eye(len(self.mix), dtype=np.float32)[self.better]

    def draw(self, generator: np.random.Generator) -> int:
        return int(sample(self.probabilities[None], generator.random(1, np.float32))[0])


class Search:
    """Plays every shot out on guesses at the hidden cards, with the agent, or else the champion, in both seats."""

    def __init__(self, rules: Rules, agent: Agent | None = None) -> None:
        self._playouts = Playouts(rules, agent)
        self.rules, self.agent = rules, self._playouts.player

    def prepare(self) -> None:
        """Learn what the cards are worth now, which takes seconds, and not at the first shot."""
        self._playouts.swings(Score(self.rules, opener=0))

    def choice(self, view: View, earlier: Sequence[View], generator: np.random.Generator) -> Choice:
        """Return what to play. It is given only the mover's views, so it cannot peek."""
        seen = observe(view)
        (mix,) = checked_probabilities(self.agent, self.rules, seen["observation"][None], seen["action_mask"][None])
        if not has_a_choice(view):
            return Choice(mix, None)
        guess = guess_deals(view, earlier, self.agent, sum(_ROUNDS), generator, _RANDOM_SHARE, _MOST_BATCHES, _BATCH)
        shots = np.array(listed_shots(view))
        gains = np.zeros((len(shots), 0))  # [shot, deal]
        used = np.zeros(0, np.intp)  # those deals' numbers
        for numbers in np.split(generator.permutation(sum(_ROUNDS)), np.cumsum(_ROUNDS[:-1])):
            more = self.gains(view, guess.deals.pick(numbers), shots, mix, _POINTS, generator)
            gains = np.hstack([gains, more.mean(axis=0)])
            used = np.append(used, numbers)
            means = Means(gains, guess.origins[used])
            best = int(means.values.argmax())
            leader, gain, error = int(shots[best]), means.values[best], means.standard_errors[best]
            hopeful = _hopeful(means, best)
            shots, gains = shots[hopeful], gains[hopeful]
            if not len(shots) or (len(shots) == 1 and gain > _SURE_LEAD * error):
                break
        return Choice(mix, leader if len(shots) and gain > _LEAD * error else None)

    def gains(
        self, view: View, deals: Deals, shots: Actions, mix: Floats, points: int, generator: np.random.Generator
    ) -> Chances:
        """[point, shot, deal]: what each shot adds to the mover's chance over the mix, as judged after each point.

        That is the chance of the match or, where points are independent, of this point alone.
        """
        games, _ = deals.lay_out(view, generator)
        count = games.num_envs
        evenly = (generator.permutation(count) + generator.random()) / (count + 1e-4)  # below 1, even as float32
        own = sample(np.tile(mix, (count, 1)), evenly.astype(np.float32))
        actions = np.vstack([own, np.repeat(shots[:, None], count, axis=1)])
        one_point = self.rules.independent_points
        seed = int(generator.integers(2**63))
        won, match = self._playouts.try_shots(games, view, actions, 1 if one_point else points, seed)
        chances = won[None] if one_point else match
        return chances[:, 1:] - chances[:, :1]


def _hopeful(gains: Means, best: int) -> Flags:
    """Which shots may yet beat both the mix and the best shot so far."""
    gaps, noise = gains.gaps(best)
    return np.asarray((gains.values + _HOPE * gains.standard_errors > _SMALLEST_GAIN) & (gaps <= _HOPE * noise))
