"""What each shot is worth: the chance of winning the match, found by playing on many times."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import BatchStep, Rules, Score, Side, View, decode_action, observe
from card_tennis_env.agent import Floats, Masks, sample
from card_tennis_env.engine import Branches, score_graph
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands

from ..baselines import good_shots
from ..estimates import Z95
from ..levels import champion
from ..measure.evaluation import evaluate, match_odds
from ..policy import threads_for
from .determinization import Guess, clues, guess_deals
from .turns import turns_up_to, unseen_cards


class _Workload(NamedTuple):
    """It trades precision against the wait."""

    points: int  # in one playout; the score alone values what comes after them
    playouts: int  # for one hint, shared among its shots
    most_deals: int  # for one shot
    smallest_mistake: float  # in points, beyond the noise


_FRESH_DEALS = _Workload(1, 18_000, 4000, smallest_mistake=0.02)  # the champion's own mixed shots differ by less
_OPEN_DEALS = _FRESH_DEALS._replace(most_deals=8)  # where nothing is hidden, and so nothing is left to luck
# A card that is kept may wait that many points to be played. What it does later still can come to a tenth of a point.
_CARDS_KEPT = _Workload(8, 6000, 1000, smallest_mistake=0.1)
_DEAL_PLAYOUTS = 400  # to value a deal, which a review does for every point
_TREMBLE = 0.02  # the share of a person's shots taken to be at random, as they do not play just like the champion
_MOST_BATCHES = 6  # of deals to weigh, before the wait grows long

_NOISE = 3  # standard errors; more than two, since the best of many shots is flattered by its luck
_POINTS_AVERAGED = 4  # to say what a point is worth, where a shot bears on later ones
_LEAST_IMPORTANCE = 1e-12  # a smaller one is lost to rounding, in a match that is all but decided
_SUREST_SERVE = 0.99  # a rate of 1 would make a match endless, and every point in it worth nothing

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
            outcomes.score[rows] = np.where(step.done, np.where(won, WON, LOST), games.scores)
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


class Advice(NamedTuple):
    """One shot. `kept`, `cost` and `noise` are parts of `match_chance`, counted in points: see `Coach.point_worth`."""

    action: int
    match_chance: float  # of winning the match: the one figure that shots are ranked and judged by
    chance: float  # of winning this point
    margin: float  # half the width of the 95% interval of `chance`
    kept: float  # what the cards kept add in later points, compared with the average shot
    cost: float  # compared with the best shot
    noise: float  # a cost below this may be luck
    good: bool  # it is no miss
    certain: bool  # `chance` is 0 or 1 by the cards, and not just in every playout
    mistake: bool = False


class Coach:
    """Judges positions by having both sides play on like the champion. The same question gets the same answer."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._playouts = rules, Playouts(rules)
        one_point = _OPEN_DEALS if rules.nothing_hidden else _FRESH_DEALS
        self._effort = one_point if rules.independent_points else _CARDS_KEPT

    @cached_property
    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        return min(max(self._playouts.serve_rate(), 1 - _SUREST_SERVE), _SUREST_SERVE)

    def point_chance(self, score: Score, seat: int) -> float:
        """This seat's chance of winning the next point, before the deal."""
        return self.serve_rate if seat == score.server else 1 - self.serve_rate

    def match_chance(self, score: Score, seat: int) -> float:
        """This seat's chance of winning the match, by the score alone."""
        first_players = match_odds(score, (self.serve_rate, self.serve_rate))
        return first_players if seat == 0 else 1 - first_players

    def importance(self, score: Score) -> float:
        """How far the chance of winning the match swings on the next point."""
        if score.winner is not None:
            return 0.0
        return max(self.match_chance(score.after(0), 0) - self.match_chance(score.after(1), 0), _LEAST_IMPORTANCE)

    def point_worth(self, score: Score) -> float:
        """The chance of the match that counts as one point here.

        It is this point's importance or, if cards are kept for later points that matter more, the mean of theirs.
        """
        if self._rules.independent_points:
            return self.importance(score)
        return max(self.importance(score), self._importance_ahead(score, _POINTS_AVERAGED) / _POINTS_AVERAGED)

    def hint(self, view: View, earlier: Sequence[View]) -> list[Advice]:
        """The legal Classic shots, best first. It is given only the mover's views, so it cannot peek."""
        seat, same = view.mover, _same_by_symmetry(view, earlier)
        assert seat is not None
        guess, outcomes = self._try_shots(view, earlier, sorted(set(same.values())))
        worth = self.point_worth(view.score)
        match = {action: self._chances_by_score[seat, outcomes[first].score] for action, first in same.items()}
        won = {action: outcomes[first].won.astype(float) for action, first in same.items()}
        # With fresh deals the two differ by a constant, and `won` is free of rounding however little the point matters.
        in_points = won if self._rules.independent_points else {action: match[action] / worth for action in same}
        this_point = self.importance(view.score) / worth
        kept = {action: np.mean(in_points[action] - this_point * won[action]) for action in same}

        advice, ranked = [], sorted(same, key=lambda action: (-in_points[action].mean(), not _is_good(view, action)))
        for action in ranked:
            behind_best, good = in_points[ranked[0]] - in_points[action], _is_good(view, action)
            advice.append(
                Advice(
                    action,
                    match_chance=float(match[action].mean()),
                    chance=float(won[action].mean()),
                    margin=float(np.hypot(Z95 * guess.standard_error(won[action]), 3 / len(won[action]))),
                    kept=float(kept[action] - np.mean([*kept.values()])),
                    cost=float(behind_best.mean()),
                    noise=_NOISE * guess.standard_error(behind_best),
                    good=good,
                    certain=not good or self._rules.nothing_hidden or _has_no_answer(view, action),
                )
            )
        return _judged(view, advice, self._effort.smallest_mistake)

    def deal_chance(self, view: View, seat: int) -> float:
        """This seat's chance of winning a point, from a spectator's view of its start."""
        generator, count = np.random.default_rng(0), min(_DEAL_PLAYOUTS, self._effort.most_deals)
        games, step = guess_deals(view, (), None, count, generator).deals.lay_out(view, generator)
        return float(self._playouts.play_on(games, step, seat, points=1).won.mean())

    def _try_shots(self, view: View, earlier: Sequence[View], actions: list[int]) -> tuple[Guess, dict[int, Outcomes]]:
        """Play each shot on the same deals."""
        generator, effort, champion = np.random.default_rng(0), self._effort, self._playouts.champion
        count = min(effort.playouts // len(actions), effort.most_deals)
        guess = guess_deals(view, earlier, champion, count, generator, _TREMBLE, _MOST_BATCHES)
        games, _ = guess.deals.lay_out(view, generator)

        def try_shot(action: int) -> Outcomes:
            assert view.mover is not None
            copies = games.fork(np.arange(count))
            return self._playouts.play_on(copies, copies.step(np.full(count, action)), view.mover, effort.points)

        with ThreadPoolExecutor(threads_for(champion)) as pool:
            return guess, dict(zip(actions, pool.map(try_shot, actions), strict=True))

    @cached_property
    def _chances_by_score(self) -> NDArray[np.float64]:
        """[seat, `Outcomes.score`]"""
        scores = score_graph(self._rules).scores
        table = np.zeros((2, len(scores) + 2))
        table[0, : len(scores)] = [self.match_chance(score, 0) for score in scores]
        table[1] = 1 - table[0]
        table[:, WON], table[:, LOST] = 1, 0
        return table

    def _importance_ahead(self, score: Score, points: int) -> float:
        """Summed over the next so many points, as they are likely to go."""
        if not points or score.winner is not None:
            return 0.0
        later = (
            self.point_chance(score, seat) * self._importance_ahead(score.after(seat), points - 1) for seat in (0, 1)
        )
        return self.importance(score) + sum(later)


def _judged(view: View, advice: list[Advice], smallest_mistake: float) -> list[Advice]:
    """The one rule. A line is drawn under the last shot that cannot be told from the best, and all below are mistakes.

    So is a needless miss that keeps nothing, however poor the other shots: it ranks last, as none can do worse.
    """
    line = max(shot.cost for shot in advice if shot.cost <= shot.noise + smallest_mistake)
    must_reply = _miss_keeps_nothing(view) and not view.forced_miss
    return [shot._replace(mistake=shot.cost > line or (must_reply and not shot.good)) for shot in advice]


def _is_good(view: View, action: int) -> bool:
    return view.is_good(decode_action(view.rules, action)[1])


def _listed_shots(view: View) -> list[int]:
    """The legal actions. A miss has no aim to speak of, so the left stands for both."""
    legal = np.flatnonzero(observe(view)["action_mask"]).tolist()
    return [action for action in legal if _is_good(view, action) or decode_action(view.rules, action)[2] == Side.LEFT]


def has_a_choice(view: View) -> bool:
    """Whether it can matter which shot the mover plays."""
    return len(_listed_shots(view)) > 1 and not (view.forced_miss and _miss_keeps_nothing(view))


def _same_by_symmetry(view: View, earlier: Sequence[View]) -> dict[int, int]:
    """Each listed shot, and the first one that differs from it only in what two like hands are called."""
    vector, same = observe(view)["observation"], {action: action for action in _listed_shots(view)}
    # Earlier shots can tell the opponent's hands apart where the observation does not.
    for player in (OWN,) if clues(view, turns_up_to(view, earlier)) else (OWN, OPPONENT):
        swap = swap_hands(view.rules, player)
        if np.array_equal(vector @ swap.observation, vector):
            same = {action: min(first, int(swap.actions[first])) for action, first in same.items()}
    return same


def _has_no_answer(view: View, action: int) -> bool:
    """Whether no card that the hand aimed at may hold can beat this shot."""
    assert view.mover is not None
    rules, (_, rank, aim) = view.rules, decode_action(view.rules, action)
    hand = view.hands[1 - view.mover][aim]
    possible = unseen_cards(view) if None in hand else [card for card in hand if card]
    direction = rules.direction(len(view.shots) + 1)
    return not any(rules.beats(card.rank, rank, direction) for card in possible)


def _miss_keeps_nothing(view: View) -> bool:
    """Whether the cards that a miss leaves will never be played: there is a new deal, or the match is lost."""
    assert view.mover is not None
    return view.rules.independent_points or view.score.after(1 - view.mover).winner is not None
