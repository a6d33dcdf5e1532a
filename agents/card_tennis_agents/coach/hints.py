"""What each shot is worth: the chance of winning the match, found by playing on many times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from card_tennis_env import Rules, Score, Side, View, decode_action, observe
from card_tennis_env.engine import Branches
from card_tennis_env.symmetry import OPPONENT, OWN, swap_hands

from ..estimates import Z95
from ..measure.evaluation import match_odds
from ..policy import threads_for
from .determinization import clues, guess_deals
from .held_cards import Hands
from .playouts import LEAST, Actions, Chances, Playouts
from .turns import turns_up_to, unseen_cards
from .verdicts import Means, Tolerance, Verdicts


class _Effort(NamedTuple):
    """How much is played out for one hint, which trades precision against the wait."""

    points: int  # in one playout
    rounds: tuple[int, ...]  # the deals of each. A shot is left out of a round if its verdict is settled.
    most_batches: int  # of deals to weigh for one round, where few explain the opponent's shots
    tolerance: Tolerance


_FRESH_DEALS = _Effort(1, (400, 800, 1800), 2, Tolerance(0.02, 0.07))  # the champion's mixed shots differ by less
_OPEN_DEALS = _FRESH_DEALS._replace(rounds=(8,))  # where nothing is hidden, and so nothing is left to luck
_CARDS_KEPT = _Effort(4, (250, 500), 24, Tolerance(0.1, 0.25))  # `HeldCards` may be out by the first
# A playout is valued after each point, and each value weighs this many times the one before.
# A later one is truer, but only an early one shows a slim chance.
_LATER_WEIGHT = 4.0
_RANDOM_SHARE = 0.02  # of a person's shots, taken to be at random, as they do not play just like the champion
_BATCH = 1250  # deals that are weighed at a time


class Advice(NamedTuple):
    """What the coach says of one shot."""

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
    def threads(self) -> int:
        """How many threads may ask it at once."""
        return threads_for(self._playouts.player)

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
        chance = first_players if seat == 0 else 1 - first_players
        return min(max(chance, LEAST), 1 - LEAST) if score.winner is None else chance

    def hint(self, view: View, earlier: Sequence[View]) -> list[Advice]:
        """The legal Classic shots, best first. It is given only the mover's views, so it cannot peek."""
        same = _same_by_symmetry(view, earlier)
        shots = sorted(set(same.values()))
        verdicts = self._judge(view, earlier, shots)
        margins = np.hypot(Z95 * verdicts.point.standard_errors, 3 / verdicts.point.counts)
        advice = [
            Advice(
                action,
                match_chance=float(verdicts.match_chances[shot]),
                chance=float(verdicts.point.values[shot]),
                margin=float(margins[shot]),
                cost=max(float(verdicts.costs[shot]), 0),
                good=bool(verdicts.good[shot]),
                certain=bool(verdicts.certain[shot]),
                starred=bool(verdicts.starred[shot]),
                mistake=bool(verdicts.mistakes[shot]),
            )
            for action, shot in zip(same, map(shots.index, same.values()), strict=True)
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
        generator, count = np.random.default_rng(0), self._effort.rounds[0]
        games, step = guess_deals(view, (), None, count, generator).deals.lay_out(view, generator)
        winners, _ = self._playouts.play_on(games, step)
        return float(np.mean(winners == 0)) - self.point_chance(view.score, 0)

    def _judge(self, view: View, earlier: Sequence[View], shots: list[int]) -> Verdicts:
        """Play the shots out in rounds, each on new deals, until their verdicts are settled or the rounds are over."""
        good = np.array([_is_good(view, shot) for shot in shots])
        certain = ~good | [self._rules.nothing_hidden or _has_no_answer(view, shot) for shot in shots]
        player, most_batches = self._playouts.player, self._effort.most_batches
        generator = np.random.default_rng(0)
        values = np.zeros((2, len(shots), 0))  # [point or match, shot, deal]
        origins = np.zeros(0, np.intp)  # [deal]
        playing = np.ones(len(shots), bool)
        for seed, count in enumerate(self._effort.rounds):
            guess = guess_deals(view, earlier, player, count, generator, _RANDOM_SHARE, most_batches, _BATCH)
            games, _ = guess.deals.lay_out(view, generator)
            found = np.full((2, len(shots), count), np.nan)
            found[:, playing] = self._try_shots(view, games, np.compress(playing, shots), seed)
            values = np.concatenate([values, found], axis=2)
            origins = np.append(origins, guess.origins + origins.max(initial=-1) + 1)

            point, match = (Means(one, origins) for one in values)
            worth = None if self._rules.independent_points else self._point_worth(view.score, games.hands)
            verdicts = Verdicts(point, match, good, certain, worth, self._effort.tolerance)
            playing = verdicts.unsettled
            if not playing.any():
                break
        return verdicts

    def _try_shots(self, view: View, games: Branches, shots: Actions, seed: int) -> tuple[Chances, Chances]:
        """Play the shots on the same deals. Return by [shot, deal] the chances of the point and of the match."""
        actions = np.repeat(shots[:, None], games.num_envs, axis=1)
        point, match = self._playouts.try_shots(games, view, actions, self._effort.points, seed)
        return point, np.average(match, axis=0, weights=_LATER_WEIGHT ** np.arange(len(match)))

    def _point_worth(self, score: Score, hands: Hands) -> float:
        """The chance of the match that counts as one point, with cards like these in hand.

        It is how far this point swings the match or, if cards are kept for later points that matter more, their mean.
        """
        swings = self._playouts.swings(score)[: self._effort.points]
        in_log_odds = max(swings[0], swings.mean()) / _slope(self.match_chance(score, 0))
        return max(float(in_log_odds * np.mean(_slope(self._playouts.chances_with(hands, score)))), LEAST)


def _slope(chance: Chances | float) -> Chances | float:
    """How fast a chance changes with its log-odds."""
    return chance * (1 - chance)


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
