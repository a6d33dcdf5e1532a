"""Playing positions on, with the champion on both sides."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchStep, Rules, layout
from card_tennis_env.agent import Floats, Masks, sample
from card_tennis_env.batch.branches import Branches

from ..measure.evaluation import evaluate
from ..players.baselines import good_shots
from ..players.bot import Bot
from ..roster.champion import champion

_POINTS_AHEAD = 2  # played to price the cards kept, where no value network can: more see further, with more noise
_USUAL_GAMES = 2048  # to learn what average cards are worth: more would delay the first hint
# Points played to find the serve rate. Searching large open hands is slow, so there it is found more roughly.
_RATE_POINTS, _RATE_POINTS_IN_A_LONG_SEARCH, _LARGE_HAND = 8192, 1024, 5


class Outcomes(NamedTuple):
    """For one seat, by game."""

    won: NDArray[np.bool_]  # this point
    later: NDArray[np.float64]  # the points that it can expect after this one, above half of them


class Playouts:
    def __init__(self, rules: Rules) -> None:
        self._rules, self.champion = rules, champion(rules)
        self._critic: Bot | None = None
        self._points = 1
        if not rules.independent_points:
            if isinstance(self.champion, Bot) and self.champion.has_values:
                self._critic = self.champion
            else:
                self._points += _POINTS_AHEAD

    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        rules = self._rules
        if not rules.independent_points:  # a first point would not stand for the rest
            result = evaluate(self.champion, self.champion, rules.replace(match="game"), precision=0.5, matches=0)
            return result.serve_win_rate.value
        long_search = rules.nothing_hidden and rules.hand_size >= _LARGE_HAND
        games = Branches(_RATE_POINTS_IN_A_LONG_SEARCH if long_search else _RATE_POINTS, **rules.card_rules)
        outcomes = self.play_on(games, games.reset(servers=0), 0, games.num_envs, np.random.default_rng(0))
        return float(outcomes.won.mean())

    def usual_later(self, serving: bool) -> float:
        """What `later` comes to with average cards. It is not 0, since the server goes on serving."""
        return self._servers_usual_later if serving else -self._servers_usual_later

    def play_on(
        self, games: Branches, step: BatchStep, seat: int, streams: int, generator: np.random.Generator
    ) -> Outcomes:
        """Games that lie `streams` apart meet the same luck, which takes most noise out of their differences."""
        won, later = np.zeros(games.num_envs, bool), np.zeros(games.num_envs)
        rows, points_played = np.arange(games.num_envs), np.zeros(games.num_envs, int)  # of the games still going
        while True:
            ended, wins = step.point_length > 0, step.point_winner == seat
            won[rows[wins & (points_played == 0)]] = True
            a_later_point = ended & (points_played > 0)
            later[rows[a_later_point]] += np.where(wins[a_later_point], 0.5, -0.5)
            points_played[ended] += 1

            # With the score left in, a lead would pass for good cards.
            observations, masks = layout(self._rules).at_love_all(step.observation), step.action_mask
            over = points_played >= self._points
            if self._critic:
                over &= step.player == seat  # only the seat's own next decision sees the cards that it kept
                if over.any():  # the critic counts a point as 1 or -1
                    later[rows[over]] += self._critic.values(observations[over], masks[over]) / 2
            if over.all():
                return Outcomes(won, later)

            going = np.flatnonzero(~over)
            games, rows, points_played = games.fork(going), rows[going], points_played[going]
            luck = generator.random(streams, np.float32)[rows % streams]
            step = games.step(sample(self._chances(observations[going], masks[going]), luck))

    def _chances(self, observations: Floats, masks: Masks) -> Floats:
        if not (self._rules.independent_points and self._rules.classic):
            return self.champion.probabilities(observations, masks)
        chances = masks.astype(np.float32)  # which card a forced miss gives up makes no difference
        thinking = good_shots(self._rules, observations, masks).any(axis=1)
        if thinking.any():
            chances[thinking] = self.champion.probabilities(observations[thinking], masks[thinking])
        return chances

    @cached_property
    def _servers_usual_later(self) -> float:
        if self._rules.independent_points:
            return 0.0
        games, generator = Branches(_USUAL_GAMES, **self._rules.card_rules), np.random.default_rng(0)
        server, receiver = (
            self.play_on(games, games.reset(servers=0), seat, _USUAL_GAMES, generator).later.mean() for seat in (0, 1)
        )
        return float(server - receiver) / 2
