"""Playing positions on with one player in both seats, and valuing the score and the cards that they lead to."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Rules, Score, View
from card_tennis_env.agent import Floats, checked_probabilities, sample
from card_tennis_env.engine import Branches, score_graph, score_row

from ..baselines import good_shots
from ..levels import champion
from ..measure.evaluation import match_odds
from .held_cards import POINTS_AHEAD, Hands, HeldCards

Chances = NDArray[np.float64]
Actions = NDArray[np.int64]

LEAST = 1e-12  # the least chance of what can still happen; a smaller one is lost to rounding
_SUREST_SERVE = 0.99  # a rate of 1 would make a match endless, and every point in it worth nothing

# Points played to find the serve rate. Minimax is slow on large open hands, so there it is found more roughly.
_RATE_POINTS, _RATE_POINTS_IF_SLOW, _LARGE_HAND = 8192, 1024, 5


class _Scores(NamedTuple):
    """All the scores of a match, by `score_row`. The last two stand for a match that seat 0 has won, and has lost."""

    after: NDArray[np.intp]  # [score, winner of the point]
    servers: NDArray[np.intp]  # [score]
    chances: Chances  # [score]: seat 0's, of the match
    swings: Chances  # [score, point ahead]: how far that point is expected to move the chance


class _SharedDraws:
    """Random numbers for each seat's turns, shared by the games of one origin.

    A point won in one game and lost in another shifts the order of play. Each seat still draws the same cards in both.
    """

    def __init__(self, origins: NDArray[np.intp], seed: int) -> None:
        self._origins, self._generator = origins, np.random.default_rng(seed)
        self._turns = np.zeros((len(origins), 2), np.intp)  # [game, seat]: those taken so far
        self._numbers = np.zeros((0, origins.max() + 1, 2, 2), np.uint64)  # [turn, origin, seat, use]

    def next(self, games: NDArray[np.intp], movers: NDArray[np.int8]) -> tuple[Floats, NDArray[np.uint64]]:
        """For a turn in each of these games: a fraction to pick the shot by, and a number to draw the card by."""
        turns = self._turns[games, movers]
        self._turns[games, movers] += 1
        if turns.max() == len(self._numbers):
            shape = (len(self._numbers) + 2, *self._numbers.shape[1:])
            self._numbers = np.vstack([self._numbers, self._generator.integers(2**64, size=shape, dtype=np.uint64)])
        for_shots, for_cards = self._numbers[turns, self._origins[games], movers].T
        return (for_shots >> np.uint64(40)).astype(np.float32) / np.float32(2**24), for_cards


class Playouts:
    """Plays games on with one player in both seats: an agent with `probabilities`, or else the champion."""

    def __init__(self, rules: Rules, player: Agent | None = None) -> None:
        self.rules, self.player = rules, player or champion(rules)
        self._by_the_champion = player is None

    @cached_property
    def held_cards(self) -> HeldCards:
        """What cards are worth to this player, where hands carry over."""
        cards = self.rules.cards_only
        return _champions_held_cards(cards) if self._by_the_champion else HeldCards(cards, self.player)

    @cached_property
    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        rules = self.rules
        if rules.independent_points:
            slow = rules.nothing_hidden and rules.hand_size >= _LARGE_HAND
            games = Branches(_RATE_POINTS_IF_SLOW if slow else _RATE_POINTS, **rules.options)
            winners, _ = self.play_on(games, games.reset(servers=0))
            rate = float(np.mean(winners == 0))
        else:
            rate = self.held_cards.serve_rate
        return min(max(rate, 1 - _SUREST_SERVE), _SUREST_SERVE)

    def try_shots(
        self, games: Branches, view: View, actions: Actions, points: int, seed: int
    ) -> tuple[Chances, Chances]:
        """Play each [option, game] action in games that stand at this view, and then on for so many points.

        Return whether the mover won this point, by [option, game], and their chance of the match after each point, by
        [point, option, game]. All options get the same draws, which takes much noise out of their differences.
        """
        distinct, places = np.unique(actions * games.num_envs + np.arange(games.num_envs), return_inverse=True)
        shots, origins = np.divmod(distinct, games.num_envs)
        places = places.reshape(actions.shape)
        copies = games.fork(origins)
        winners, hands = self.play_on(copies, copies.step(shots), points, seed, origins)

        scores = np.full(len(shots), score_row(view.score))
        chances = np.zeros(winners.shape)
        for point, won_by in enumerate(winners):
            scores = self._scores.after[scores, won_by]
            chances[point] = self._chances(scores, hands[point])
        won = (winners[0] == view.mover).astype(float)
        return won[places], (chances if view.mover == 0 else 1 - chances)[:, places]

    def chances_with(self, hands: Hands, score: Score) -> Chances:
        """[deal]: seat 0's chance of the match before a serve at this score."""
        return self._chances(np.full(len(hands), score_row(score)), hands)

    def swings(self, score: Score) -> Chances:
        """How far each of the next points is expected to swing the chance of the match."""
        return np.asarray(self._scores.swings[score_row(score)])

    def play_on(
        self, games: Branches, step: BatchStep, points: int = 1, seed: int = 1, origins: NDArray[np.intp] | None = None
    ) -> tuple[NDArray[np.int8], Hands]:
        """Play so many points, the one in play among them. Return by [point, game] the winners and the hands left.

        Games with the same number in `origins` get the same draws.
        """
        count = games.num_envs
        draws = _SharedDraws(np.arange(count) if origins is None else origins, seed)
        size = 0 if self.rules.independent_points else self.rules.hand_size  # of a hand that carries over
        winners, hands = np.zeros((points, count), np.int8), np.zeros((points, count, 2, 2, size), np.intp)
        ends_at_a_forced_miss = self.rules.classic and not size and points == 1  # no matter which card it gives up
        rows, played = np.arange(count), np.zeros(count, int)  # of the games still going
        while True:
            ended = np.flatnonzero(step.point_length)
            winners[played[ended], rows[ended]] = step.point_winner[ended]
            if size:
                hands[played[ended], rows[ended]] = games.hands[ended]
            played[ended] += 1

            unfinished = (played < points) & ~step.done
            if ends_at_a_forced_miss:
                lost = unfinished & ~good_shots(self.rules, step.observation, step.action_mask).any(axis=1)
                winners[0, rows[lost]] = 1 - step.player[lost]
                unfinished &= ~lost

            going = np.flatnonzero(unfinished)
            if not len(going):
                return winners, hands
            observations, masks = step.observation, step.action_mask
            if len(going) < len(rows):
                games, rows, played = games.fork(going), rows[going], played[going]
                observations, masks = observations[going], masks[going]
            for_shots, for_cards = draws.next(rows, step.player[going])
            if size:
                games.set_draws(for_cards)
            step = games.step(sample(checked_probabilities(self.player, self.rules, observations, masks), for_shots))

    @cached_property
    def _scores(self) -> _Scores:
        scores, after = score_graph(self.rules)
        won, lost = len(scores), len(scores) + 1
        next_scores = np.array([*after, (won, won), (lost, lost)])
        next_scores = np.where(next_scores < 0, (won, lost), next_scores)
        servers = np.array([*(score.server for score in scores), 0, 0])
        rate = self.serve_rate
        chances = np.array([*(match_odds(score, (rate, rate)) for score in scores), 1, 0])

        wins = np.where(servers == 0, rate, 1 - rate)
        if_won, if_lost = next_scores.T
        swings = [chances[if_won] - chances[if_lost]]
        while len(swings) < POINTS_AHEAD:
            swings.append(wins * swings[-1][if_won] + (1 - wins) * swings[-1][if_lost])
        return _Scores(next_scores, servers, chances, np.stack(swings, axis=1))

    def _chances(self, scores: NDArray[np.intp], hands: Hands) -> Chances:
        """[game]: seat 0's chance of the match. The cards shift the log-odds that each row's score gives."""
        table = self._scores
        chances, gains = table.chances[scores], np.zeros(len(scores))
        if self.rules.independent_points:
            return chances
        for server in (0, 1):
            if len(rows := np.flatnonzero(table.servers[scores] == server)):
                gains[rows] = (self.held_cards.edges(hands[rows], server, 0) * table.swings[scores[rows]]).sum(axis=1)
        possible = np.clip(chances, LEAST, 1 - LEAST)
        odds = possible / (1 - possible) * np.exp(gains / (possible * (1 - possible)))
        over = scores >= len(table.chances) - 2
        return np.where(over, chances, np.clip(odds / (1 + odds), LEAST, 1 - LEAST))


@lru_cache(maxsize=16)
def _champions_held_cards(rules: Rules) -> HeldCards:
    return HeldCards(rules, champion(rules))
