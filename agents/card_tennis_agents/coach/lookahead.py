"""One step of search on top of an agent: a local best response to it (Lisý and Bowling, 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules, Score, View, observe
from card_tennis_env.agent import Floats, checked_probabilities, sample

from .determinization import Deals, Guess, guess_deals
from .hints import has_a_choice, listed_shots
from .playouts import Actions, Chances, Playouts

_ROUNDS = (32, 32, 64, 128)  # the deals of each. A shot goes on to the next only while it may still be the one played.
_POINTS = 3  # in one playout, where hands carry over; longer ones choose no better
_LEAD = 1.5  # standard errors by which a shot must beat the agent's mix
_HOPE = 1.0  # standard errors by which a shot may trail, and go on
_SMALLEST_GAIN = 2e-4  # of the match: less is not worth another round
_TREMBLE = 0.01  # the share of the opponent's shots taken to be at random, as a person is not just like the agent
_BATCH, _MOST_BATCHES = 1000, 2  # of deals to weigh


class Choice(NamedTuple):
    mix: Floats  # [action]: the agent's own probabilities
    better: int | None  # the action that clearly beats them, if one does

    @property
    def probabilities(self) -> Floats:
        return self.mix if self.better is None else np.eye(len(self.mix), dtype=np.float32)[self.better]


class Lookahead:
    """Plays every shot out on guesses at the hidden cards, with the agent, or else the champion, in both seats."""

    def __init__(self, rules: Rules, agent: Agent | None = None) -> None:
        self._playouts = Playouts(rules, agent)
        self.rules, self.agent = rules, self._playouts.player

    def prepare(self) -> None:
        """Learn what the cards are worth now, which takes seconds, and not at the first shot."""
        self._playouts.swings(Score(self.rules, opener=0))

    def choice(self, view: View, earlier: Sequence[View], generator: np.random.Generator) -> Choice:
        """What to play. It is given only the mover's views, so it cannot peek."""
        seen = observe(view)
        (mix,) = checked_probabilities(self.agent, self.rules, seen["observation"][None], seen["action_mask"][None])
        if not has_a_choice(view):
            return Choice(mix, None)
        guess = guess_deals(view, earlier, self.agent, sum(_ROUNDS), generator, _TREMBLE, _MOST_BATCHES, _BATCH)
        shots = np.array(listed_shots(view))
        gains, used = np.zeros((len(shots), 0)), np.zeros(0, np.intp)  # [shot, deal], and those deals' numbers
        for numbers in np.split(generator.permutation(sum(_ROUNDS)), np.cumsum(_ROUNDS[:-1])):
            more = self.gains(view, guess.deals.pick(numbers), shots, mix, _POINTS, generator)
            gains = np.hstack([gains, more.mean(axis=0)])
            used = np.append(used, numbers)
            so_far = Guess(guess.deals.pick(used), guess.origins[used])
            hopeful = _hopeful(so_far, gains)
            shots, gains = shots[hopeful], gains[hopeful]
            if not len(shots):
                return Choice(mix, None)
            if len(shots) == 1 and gains.mean() > 2 * _LEAD * so_far.standard_error(gains[0]):
                break
        best = gains.mean(axis=1).argmax()
        leads = gains[best].mean() > _LEAD * so_far.standard_error(gains[best])
        return Choice(mix, int(shots[best]) if leads else None)

    def gains(
        self, view: View, deals: Deals, shots: Actions, mix: Floats, points: int, generator: np.random.Generator
    ) -> Chances:
        """[point, shot, deal]: what each shot adds to the mover's chance over the mix, as judged after each point.

        That is the chance of the match or, where points are independent, of this point alone.
        """
        games, _ = deals.lay_out(view, generator)
        count = games.num_envs
        evenly = (generator.permutation(count) + generator.random()) / (count + 1e-4)
        own = sample(np.tile(mix, (count, 1)), evenly.astype(np.float32))
        actions = np.vstack([own, np.repeat(shots[:, None], count, axis=1)])
        one_point, seed = self.rules.independent_points, int(generator.integers(2**63))
        won, match = self._playouts.try_shots(games, view, actions, 1 if one_point else points, seed)
        chances = won[None] if one_point else match
        return chances[:, 1:] - chances[:, :1]


def _hopeful(guess: Guess, gains: Chances) -> NDArray[np.bool_]:
    """Which shots, by their [shot, deal] gains, may yet beat both the mix and the other shots."""

    def at_best(values: Chances) -> Chances:
        return np.array([row.mean() + _HOPE * guess.standard_error(row) for row in values])

    leader = gains[gains.mean(axis=1).argmax()]
    return np.asarray((at_best(gains) > _SMALLEST_GAIN) & (at_best(gains - leader) >= 0))
