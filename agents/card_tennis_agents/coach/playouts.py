"""Playing positions on at their real score, with the champion on both sides."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchStep, Rules
from card_tennis_env.agent import Floats, Masks, sample
from card_tennis_env.batch.branches import Branches

from ..measure.evaluation import evaluate
from ..players.baselines import good_shots
from ..roster.champion import champion

WON, LOST = -2, -1  # in the place of a score, once the match has ended
# Points played to find the serve rate. Searching large open hands is slow, so there it is found more roughly.
_RATE_POINTS, _RATE_POINTS_IN_A_LONG_SEARCH, _LARGE_HAND = 8192, 1024, 5


class Outcomes(NamedTuple):
    """For one seat, by game."""

    won: NDArray[np.bool_]  # the point in play
    score: NDArray[np.intp]  # where play stopped: a place in `score_graph`, or WON or LOST


class Playouts:
    def __init__(self, rules: Rules) -> None:
        self._rules, self.champion = rules, champion(rules)

    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        rules = self._rules
        if not rules.independent_points:  # a first point would not stand for the rest
            player = champion(one_game := rules.cards_only.replace(match="game"))
            return evaluate(player, player, one_game, precision=0.5, matches=0).serve_win_rate.value
        long_search = rules.nothing_hidden and rules.hand_size >= _LARGE_HAND
        games = Branches(_RATE_POINTS_IN_A_LONG_SEARCH if long_search else _RATE_POINTS, **rules.options)
        return float(self.play_on(games, games.reset(servers=0), seat=0, points=1).won.mean())

    def play_on(self, games: Branches, step: BatchStep, seat: int, points: int) -> Outcomes:
        """Play so many points, the one in play among them, or to the end of the match.

        The n-th game meets the same luck in every call, which takes much noise out of the differences between shots.
        """
        count, generator = games.num_envs, np.random.default_rng(1)
        outcomes = Outcomes(np.zeros(count, bool), np.zeros(count, np.intp))
        rows, played = np.arange(count), np.zeros(count, int)  # of the games still going
        while True:
            won = step.point_winner == seat
            outcomes.won[rows[won & (played == 0)]] = True
            outcomes.score[rows] = np.where(step.done, np.where(won, WON, LOST), games.engine.games["score"])
            played += step.point_length > 0

            going = np.flatnonzero((played < points) & ~step.done)
            if not len(going):
                return outcomes
            games, rows, played = games.fork(going), rows[going], played[going]
            probabilities = self._probabilities(step.observation[going], step.action_mask[going])
            step = games.step(sample(probabilities, generator.random(count, np.float32)[rows]))

    def _probabilities(self, observations: Floats, masks: Masks) -> Floats:
        if not (self._rules.independent_points and self._rules.classic):
            return self.champion.probabilities(observations, masks)
        probabilities = masks.astype(np.float32)  # which card a forced miss gives up makes no difference
        thinking = good_shots(self._rules, observations, masks).any(axis=1)
        if thinking.any():
            probabilities[thinking] = self.champion.probabilities(observations[thinking], masks[thinking])
        return probabilities
