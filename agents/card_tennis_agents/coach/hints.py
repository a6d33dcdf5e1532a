"""What each shot is worth, found by playing the point out many times."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchStep, Rules, Score, View, decode_action, layout, observe
from card_tennis_env.agent import sample
from card_tennis_env.batch.branches import Branches

from ..measure.evaluation import evaluate
from ..measure.odds import match_odds
from ..players.bot import Bot
from ..players.yardsticks import good_shots
from ..roster.champion import champion
from .guess import Deals, Turn, guess_deals

_PLAYOUTS, _MOST_DEALS, _DEAL_PLAYOUTS = 18_000, 4000, 400
_NOISE = 3  # standard errors; more than two, since the best of many shots is flattered by its luck
_POINTS_AHEAD = 2  # with refill, where no value network can price the cards kept


class Advice(NamedTuple):
    action: int
    chance: float  # of winning this point
    kept: float  # with refill: later points won, compared with the average shot
    cost: float  # points lost, both parts together, compared with the best shot
    noise: float  # a cost below this may be luck


class Coach:
    """Judges positions by having both sides play on like the champion. The same question gets the same answer."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._champion = rules.cards_only, champion(rules)

    @cached_property
    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        rules = self._rules.replace(match="game")
        result = evaluate(self._champion, self._champion, rules, precision=0.5, matches=0)
        return result.serve_win_rate.value

    def match_chance(self, score: Score, seat: int) -> float:
        return abs(seat - match_odds(score, (self.serve_rate, self.serve_rate)))

    def hint(self, view: View, past: Sequence[Turn]) -> list[Advice]:
        """The legal Classic shots, best first. It is given only the mover's views, so it cannot peek."""
        generator, actions = np.random.default_rng(0), np.flatnonzero(observe(view)["action_mask"])
        # A miss has no aim to speak of, so the left stands for both.
        good = [view.is_good(decode_action(view.rules, action)[1]) for action in actions.tolist()]
        actions = actions[(actions % 2 == 0) | np.array(good)]
        luckless = self._rules.open_hands and not self._rules.refill
        count = 8 if luckless else min(_PLAYOUTS // len(actions) // (1 + self._rules.refill), _MOST_DEALS) & ~1
        deals = guess_deals(view, past, self._champion, count, generator)
        games = self._laid_out(view, deals, generator)[0].fork(np.tile(np.arange(count), len(actions)))
        step = games.step(actions.repeat(count))
        won, later = self._play_on(games, step, view.mover or 0, count, generator).reshape(2, len(actions), count)

        later -= later.mean()
        totals = won + later
        behind = totals[totals.mean(axis=1).argmax()] - totals
        columns = (won.mean(axis=1), later.mean(axis=1), behind.mean(axis=1), _NOISE * behind.std(axis=1) / count**0.5)
        advice = map(Advice, actions.tolist(), *(column.tolist() for column in columns))
        return sorted(advice, key=lambda one: one.cost)

    def deal_chance(self, view: View, seat: int) -> float:
        """This seat's chance of winning a point from a spectator's view of its start."""
        generator = np.random.default_rng(0)
        games, step = self._laid_out(view, guess_deals(view, (), self._champion, _DEAL_PLAYOUTS, generator), generator)
        return float(self._play_on(games, step, seat, _DEAL_PLAYOUTS, generator)[0].mean())

    def _laid_out(self, view: View, deals: Deals, generator: np.random.Generator) -> tuple[Branches, BatchStep]:
        games = Branches(len(deals.stock), **self._rules.card_rules)
        return games, games.lay_out(view, *deals, generator.integers(2**64, size=games.num_envs, dtype=np.uint64))

    def _play_on(
        self, games: Branches, step: BatchStep, seat: int, deals: int, generator: np.random.Generator
    ) -> NDArray[np.float64]:
        """[2, game]: 1 if the seat wins this point, and how many more it can expect after it than lose."""
        rules, agent = self._rules, self._champion
        critic = agent if rules.refill and isinstance(agent, Bot) and agent.has_values else None
        last_point = 1 + _POINTS_AHEAD * (rules.refill and not critic)
        result, points, rows = (np.zeros((2, games.num_envs)), np.zeros(games.num_envs, int), np.arange(games.num_envs))
        while True:
            ended, wins = step.point_length > 0, step.point_winner == seat
            result[0, rows] += wins & (points == 0)
            result[1, rows] += (wins - 0.5) * (ended & (points > 0))
            points += ended
            observations, masks = step.observation, step.action_mask
            observations[:, layout(rules).start["points"] :] = 0  # or the score would pass for good cards
            over = points >= last_point
            if critic:  # only the seat's own next decision sees the cards that it kept
                over &= step.player == seat
                if over.any():
                    result[1, rows[over]] += critic.values(observations[over], masks[over]) / 2
            if over.all():
                return result
            going = np.flatnonzero(~over)
            observations, masks = observations[going], masks[going]
            games, points, rows = games.fork(going), points[going], rows[going]
            thinking = rules.refill | good_shots(rules, observations, masks).any(axis=1)
            chances = masks.astype(np.float32)
            if thinking.any():
                chances[thinking] = agent.probabilities(observations[thinking], masks[thinking])
            # Every shot meets the same luck on one deal, which takes most noise out of their differences.
            step = games.step(sample(chances, generator.random(deals, np.float32)[rows % (deals // 2)]))
