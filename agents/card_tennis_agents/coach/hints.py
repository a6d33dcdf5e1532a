"""What each shot is worth, found by playing the point out many times."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, Score, Side, View, decode_action, observe

from ..measure.odds import match_odds
from .guess import Turn, guess_deals, unseen_cards
from .playouts import Outcomes, Playouts

# Each of these trades noise against the wait.
_PLAYOUTS = 18_000  # for one hint, shared among its shots
_MOST_DEALS = 4000  # for one shot
_DEAL_PLAYOUTS = 400  # to value a deal, which a review does for every point
_OPEN_DEALS = 8  # where nothing is hidden, and so nothing is left to luck

_NOISE = 3  # standard errors; more than two, since the best of many shots is flattered by its luck
_POINTS_KEPT = 4  # over which good cards pay off: about as long as it takes to play through both hands
_SUREST_SERVE = 0.99  # a rate of 1 would make a match endless, and every point in it worth nothing


class Advice(NamedTuple):
    """One shot. `kept`, `cost` and `noise` are shares of what this point is worth to the match."""

    action: int
    chance: float  # of winning this point
    kept: float  # what the cards kept add in later points, compared with the average shot
    cost: float  # both parts together, compared with the best shot
    noise: float  # a cost below this may be luck
    good: bool  # it is no miss
    certain: bool  # `chance` is 0 or 1 by the cards, and not just in every playout


class Coach:
    """Judges positions by having both sides play on like the champion. The same question gets the same answer."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules.cards_only
        self._playouts = Playouts(self._rules)

    @cached_property
    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        return min(max(self._playouts.serve_rate(), 1 - _SUREST_SERVE), _SUREST_SERVE)

    def point_chance(self, score: Score, seat: int) -> float:
        """This seat's chance of winning the next point, before the deal."""
        return self.serve_rate if seat == score.server else 1 - self.serve_rate

    def match_chance(self, score: Score, seat: int) -> float:
        first_players = match_odds(score, (self.serve_rate, self.serve_rate))
        return first_players if seat == 0 else 1 - first_players

    def importance(self, score: Score) -> float:
        """How far the chance of winning the match swings on the next point."""
        if score.winner is not None:
            return 0.0
        return self.match_chance(score.after(0), 0) - self.match_chance(score.after(1), 0)

    def hint(self, view: View, past: Sequence[Turn]) -> list[Advice]:
        """The legal Classic shots, best first. It is given only the mover's views, so it cannot peek."""
        assert view.mover is not None
        actions, generator = _distinct_shots(view), np.random.default_rng(0)
        deals = self._deals_for(len(actions))
        guess = guess_deals(view, past, self._playouts.champion, deals, generator)
        games, _ = guess.deals.lay_out(view, generator)
        games = games.fork(np.tile(np.arange(deals), len(actions)))  # every shot on every deal
        step = games.step(np.repeat(actions, deals))
        outcomes = self._playouts.play_on(games, step, view.mover, deals // 2, generator)  # twin deals share their luck

        won = outcomes.won.reshape(len(actions), deals)
        kept = self._worth_of_cards_kept(outcomes, view.score, view.mover).reshape(len(actions), deals)
        worth = won + kept
        behind_best = worth[worth.mean(axis=1).argmax()] - worth
        advice = []
        for row, action in enumerate(actions):
            good = view.is_good(decode_action(view.rules, action)[1])
            advice.append(
                Advice(
                    action,
                    chance=float(won[row].mean()),
                    kept=float(kept[row].mean() - kept.mean()),
                    cost=float(behind_best[row].mean()),
                    noise=float(_NOISE * behind_best[row].std() / guess.sample_size**0.5),
                    good=good,
                    certain=not good or self._rules.nothing_hidden or _has_no_answer(view, action),
                )
            )
        return _best_first(advice)

    def deal_chance(self, view: View, seat: int) -> float:
        """This seat's chance of winning a point, from a spectator's view of its start."""
        generator = np.random.default_rng(0)
        deals = _OPEN_DEALS if self._rules.nothing_hidden else _DEAL_PLAYOUTS
        games, step = guess_deals(view, (), self._playouts.champion, deals, generator).deals.lay_out(view, generator)
        return float(self._playouts.play_on(games, step, seat, deals, generator).won.mean())

    def _deals_for(self, shots: int) -> int:
        if self._rules.nothing_hidden:
            return _OPEN_DEALS
        playouts = _PLAYOUTS if self._rules.independent_points else _PLAYOUTS // 2  # each goes on for longer
        pairs = min(playouts // shots, _MOST_DEALS) // 2
        return 2 * pairs  # deals come in twins

    def _worth_of_cards_kept(self, outcomes: Outcomes, score: Score, seat: int) -> NDArray[np.float64]:
        """Later points count for as much as they matter to the match, and so for nothing if this one ends it."""
        if self._rules.independent_points:
            return np.zeros_like(outcomes.later)
        edge = outcomes.later - self._playouts.usual_later(serving=seat == score.server)

        def gain_in_the_match(after: Score) -> NDArray[np.float64]:
            chance = self.match_chance(after, seat)
            return np.clip(edge * self._importance_ahead(after, _POINTS_KEPT) / _POINTS_KEPT, -chance, 1 - chance)

        gains = np.where(outcomes.won, gain_in_the_match(score.after(seat)), gain_in_the_match(score.after(1 - seat)))
        return gains / self.importance(score)

    def _importance_ahead(self, score: Score, points: int) -> float:
        """Summed over the next so many points, as they are likely to go."""
        if not points or score.winner is not None:
            return 0.0
        later = (
            self.point_chance(score, seat) * self._importance_ahead(score.after(seat), points - 1) for seat in (0, 1)
        )
        return self.importance(score) + sum(later)


def _distinct_shots(view: View) -> list[int]:
    """The legal actions. A miss has no aim to speak of, so the left stands for both."""
    shots = []
    for action in np.flatnonzero(observe(view)["action_mask"]).tolist():
        _, rank, aim = decode_action(view.rules, action)
        if view.is_good(rank) or aim == Side.LEFT:
            shots.append(action)
    return shots


def _best_first(advice: list[Advice]) -> list[Advice]:
    """A miss leads only if it is surely better than every good shot. Even a lost cause is worth a good one."""
    ranked = sorted(advice, key=lambda shot: (shot.cost, not shot.good))
    first = next((shot for shot in ranked if shot.good and shot.cost <= shot.noise), ranked[0])
    return [first, *(shot for shot in ranked if shot is not first)]


def _has_no_answer(view: View, action: int) -> bool:
    """Whether no card that the hand aimed at may hold can beat this shot."""
    assert view.mover is not None
    rules, (_, rank, aim) = view.rules, decode_action(view.rules, action)
    hand = view.hands[1 - view.mover][aim]
    possible = unseen_cards(view) if None in hand else [card for card in hand if card]
    direction = rules.direction(len(view.shots) + 1)
    return not any(rules.beats(card.rank, rank, direction) for card in possible)
