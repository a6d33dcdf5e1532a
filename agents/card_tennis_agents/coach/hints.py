"""What each shot is worth: the chance of winning the match, found by playing on many times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, Score, Side, View, decode_action, observe
from card_tennis_env.engine import Branches
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands

from ..estimates import Z95
from ..measure.evaluation import match_odds
from .determinization import Guess, clues, guess_deals
from .held_cards import Hands
from .playouts import LEAST, Chances, Playouts
from .turns import turns_up_to, unseen_cards


class _Workload(NamedTuple):
    """It trades precision against the wait."""

    points: int  # in one playout
    playouts: int  # for one hint, shared among its shots
    most_deals: int  # for one shot
    smallest_mistake: float  # in points, beyond the noise


_FRESH_DEALS = _Workload(1, 18_000, 4000, smallest_mistake=0.02)  # the champion's own mixed shots differ by less
_OPEN_DEALS = _FRESH_DEALS._replace(most_deals=8)  # where nothing is hidden, and so nothing is left to luck
_CARDS_KEPT = _Workload(4, 6000, 1000, smallest_mistake=0.1)  # `HeldCards` may be out by that much
_DEAL_PLAYOUTS = 400  # to value a deal, which a review does for every point
_TREMBLE = 0.02  # the share of a person's shots taken to be at random, as they do not play just like the champion
_BATCH, _MOST_BATCHES = 6000, 6  # of deals to weigh, before the wait grows long

_NOISE = 3  # standard errors; more than two, since the best of many shots is flattered by its luck


class Advice(NamedTuple):
    """One shot."""

    action: int
    match_chance: float  # of winning the match; 0 or 1 only if the cards settle it
    chance: float  # of winning this point
    margin: float  # half the width of the 95% interval of `chance`
    cost: float  # the part of `match_chance` given away beside the best shot, in points: see `Coach._point_worth`
    good: bool  # it is no miss
    certain: bool  # `chance` is 0 or 1 by the cards, and not just in every playout
    starred: bool
    mistake: bool  # it has no star, and costs a clear part of the match


class Coach:
    """Judges positions by having both sides play on like the champion. The same question gets the same answer."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._playouts = rules, Playouts(rules)
        one_point = _OPEN_DEALS if rules.nothing_hidden else _FRESH_DEALS
        self._effort = one_point if rules.independent_points else _CARDS_KEPT

    @property
    def serve_rate(self) -> float:
        """The share of points that the server wins."""
        return self._playouts.serve_rate

    def point_chance(self, score: Score, seat: int) -> float:
        """This seat's chance of winning the next point, before the deal."""
        return self.serve_rate if seat == score.server else 1 - self.serve_rate

    def match_chance(self, score: Score, seat: int) -> float:
        """This seat's chance of winning the match, by the score alone."""
        first_players = match_odds(score, (self.serve_rate, self.serve_rate))
        return _possible(first_players if seat == 0 else 1 - first_players, certain=score.winner is not None)

    def hint(self, view: View, earlier: Sequence[View]) -> list[Advice]:
        """The legal Classic shots, best first. It is given only the mover's views, so it cannot peek."""
        same = _same_by_symmetry(view, earlier)
        actions, generator, effort = sorted(set(same.values())), np.random.default_rng(0), self._effort
        count = min(effort.playouts // len(actions), effort.most_deals)
        guess = guess_deals(view, earlier, self._playouts.player, count, generator, _TREMBLE, _MOST_BATCHES, _BATCH)
        games, _ = guess.deals.lay_out(view, generator)
        tried = self._try_shots(view, games, actions)
        won, match = np.stack([tried[first] for first in same.values()], axis=1)  # each by [shot, deal]
        good = np.array([_is_good(view, action) for action in same])
        certain = ~good | [self._rules.nothing_hidden or _has_no_answer(view, action) for action in same]
        chances = won.mean(axis=1)
        match_chances = np.array([*map(_possible, match.mean(axis=1), certain)])

        # The match comes first. Among the shots that are level with the top one there, the point decides.
        top = int(match_chances.argmax())
        ruinous = _halves_the_odds(match_chances, match_chances[top])
        level = ~ruinous & ~_behind(guess, match, top, LEAST, errors=Z95)
        best = max(np.flatnonzero(level).tolist(), key=lambda shot: (chances[shot], good[shot], match_chances[shot]))

        worse_for_the_point = _behind(guess, won, best, effort.smallest_mistake)
        if self._rules.independent_points:  # the point is all that a shot can change
            costs = chances[best] - chances
            mistakes = ruinous | worse_for_the_point | (~good & good.any())
        else:
            worth = self._point_worth(view.score, games.hands)
            costs = (match_chances[best] - match_chances) / worth
            mistakes = ruinous | _behind(guess, match, best, effort.smallest_mistake * worth)

        advice = [
            Advice(
                action,
                match_chance=float(match_chances[shot]),
                chance=float(chances[shot]),
                margin=float(np.hypot(Z95 * guess.standard_error(won[shot]), 3 / won.shape[1])),
                cost=max(float(costs[shot]), 0),
                good=bool(good[shot]),
                certain=bool(certain[shot]),
                starred=not (mistakes[shot] or worse_for_the_point[shot]),
                mistake=bool(mistakes[shot]),
            )
            for shot, action in enumerate(same)
        ]
        return sorted(advice, key=lambda one: (not one.starred, one.cost, -one.chance, -one.match_chance, not one.good))

    def luck(self, before: View | None, view: View) -> float:
        """The points by which the cards that came with a spectator's view favour seat 0. It averages zero.

        `before` is the view one shot earlier, if there is one.
        """
        if not self._rules.independent_points:
            return self._playouts.held_cards.luck(before, view)
        if view.shots:
            return 0.0
        generator, count = np.random.default_rng(0), min(_DEAL_PLAYOUTS, self._effort.most_deals)
        games, step = guess_deals(view, (), None, count, generator).deals.lay_out(view, generator)
        winners, _ = self._playouts.play_on(games, step)
        return float(np.mean(winners == 0)) - self.point_chance(view.score, 0)

    def _try_shots(self, view: View, games: Branches, actions: list[int]) -> dict[int, Chances]:
        """Play each shot on the same deals. Return by [2, deal] the mover's chances of the point and of the match."""
        shots = np.repeat(np.array(actions)[:, None], games.num_envs, axis=1)
        won, match = self._playouts.try_shots(games, view, shots, self._effort.points, seed=1)
        # A later value is truer and counts double, but the first shows a slim chance.
        blend = np.average(match, axis=0, weights=2.0 ** np.arange(len(match)))
        return dict(zip(actions, np.stack([won, blend], axis=1), strict=True))

    def _point_worth(self, score: Score, hands: Hands) -> float:
        """The chance of the match that counts as one point, with cards like these in hand.

        It is how far this point swings the match or, if cards are kept for later points that matter more, their mean.
        """
        swings = self._playouts.swings(score)[: self._effort.points]
        in_log_odds = max(swings[0], swings.mean()) / _doubt(self.match_chance(score, 0))
        return max(float(in_log_odds * np.mean(_doubt(self._playouts.chances_with(hands, score)))), LEAST)


def _possible(chance: float, certain: bool) -> float:
    """Keep a chance off 0 and 1, unless it is certain."""
    return chance if certain else min(max(chance, LEAST), 1 - LEAST)


def _doubt(chance: Chances | float) -> Chances | float:
    """How fast a chance changes with its log-odds."""
    return chance * (1 - chance)


def _halves_the_odds(chances: Chances, top: float) -> NDArray[np.bool_]:
    """Which chances have at most half the odds of the top one, as any does that halves it or doubles that of losing."""
    return (chances < top) & (2 * chances * (1 - top) <= top * (1 - chances))


def _behind(guess: Guess, values: Chances, leader: int, tolerance: float, errors: float = _NOISE) -> NDArray[np.bool_]:
    """Which shots, by their [shot, deal] values, are below the last one that cannot be told from the leader."""
    gaps = values[leader] - values
    means, noise = gaps.mean(axis=1), errors * np.array([guess.standard_error(gap) for gap in gaps])
    return np.asarray(means > means[means <= noise + tolerance].max())


def _is_good(view: View, action: int) -> bool:
    return view.is_good(decode_action(view.rules, action)[1])


def listed_shots(view: View) -> list[int]:
    """The legal actions. A miss has no aim to speak of, so the left stands for both."""
    legal = np.flatnonzero(observe(view)["action_mask"]).tolist()
    return [action for action in legal if _is_good(view, action) or decode_action(view.rules, action)[2] == Side.LEFT]


def has_a_choice(view: View) -> bool:
    """Whether it can matter which shot the mover plays. A forced miss matters if the cards that it keeps get played."""
    if view.mover is None or len(listed_shots(view)) < 2:
        return False
    keeps_nothing = view.rules.independent_points or view.score.after(1 - view.mover).winner is not None
    return not (view.forced_miss and keeps_nothing)


def _same_by_symmetry(view: View, earlier: Sequence[View]) -> dict[int, int]:
    """Each listed shot, and the first one that differs from it only in what two like hands are called."""
    vector, same = observe(view)["observation"], {action: action for action in listed_shots(view)}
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
