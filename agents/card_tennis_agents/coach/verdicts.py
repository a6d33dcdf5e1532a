"""Which shots earn a star and which are mistakes, given their playouts so far, and which need more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env.agent import Flags

from ..estimates import Z95
from .playouts import LEAST, Chances

_NOISE = 3  # standard errors; more than two, since the best of many shots is flattered by its luck
_LEVEL_FOR_THE_POINT = 0.02  # beyond the noise. The point is played out whole, so no error of a model adds to it.


class Tolerance(NamedTuple):
    """How far a shot may be behind the best, in points."""

    smallest_mistake: float  # beyond the noise
    dearest_star: float  # a shot is played on until it is a mistake, or is known to cost less than this


class Means:
    """Each shot's mean, from [shot, deal] values that are NaN where a shot was not played on a deal.

    `origins` is the same for copies of one deal, which err together.
    """

    def __init__(self, values: Chances, origins: NDArray[np.intp]) -> None:
        played = ~np.isnan(values)
        self.counts = played.sum(axis=1)
        self.values = np.mean(values, axis=1, where=played)
        shares = np.where(played, values - self.values[:, None], 0) / self.counts[:, None]
        self._errors = np.array([np.bincount(origins, row) for row in shares])  # [shot, origin]

    @property
    def standard_errors(self) -> Chances:
        return np.asarray(np.linalg.norm(self._errors, axis=1))

    def gaps(self, leader: int) -> tuple[Chances, Chances]:
        """Return how far each shot is behind the leader, and the standard error of that."""
        return self.values[leader] - self.values, np.linalg.norm(self._errors[leader] - self._errors, axis=1)

    def behind(self, leader: int, tolerance: float, errors: float = _NOISE) -> Flags:
        """Return which shots are below the last one that cannot be told from the leader."""
        gaps, noise = self.gaps(leader)
        return np.asarray(gaps > gaps[gaps <= errors * noise + tolerance].max())

    def may_be_behind(self, leader: int, by: float) -> Flags:
        gaps, noise = self.gaps(leader)
        return np.asarray(gaps + Z95 * noise > by)


class Verdicts:
    """The judgement of each shot, from its chances of the point and of the match.

    `worth` is the chance of the match that counts as one point, or None if the point is all that a shot can change.
    """

    def __init__(
        self, point: Means, match: Means, good: Flags, certain: Flags, worth: float | None, tolerance: Tolerance
    ) -> None:
        self.point, self.good, self.certain = point, good, certain
        self.match_chances = np.where(certain, match.values, np.clip(match.values, LEAST, 1 - LEAST))

        # The match comes first. Among the shots that are level with the top one there, the point decides.
        top = int(self.match_chances.argmax())
        ruinous = _halves_the_odds(self.match_chances, self.match_chances[top])
        level = ~ruinous & ~match.behind(top, LEAST, errors=Z95)
        best = max(
            np.flatnonzero(level).tolist(), key=lambda shot: (point.values[shot], good[shot], match.values[shot])
        )

        worse_for_the_point = point.behind(best, _LEVEL_FOR_THE_POINT)
        in_doubt = ~worse_for_the_point & point.may_be_behind(best, tolerance.dearest_star)
        if worth is None:
            self.costs = point.values[best] - point.values
            costly = point.behind(best, tolerance.smallest_mistake) | (~good & good.any())
        else:
            self.costs = (self.match_chances[best] - self.match_chances) / worth
            costly = match.behind(best, tolerance.smallest_mistake * worth)
            in_doubt |= match.may_be_behind(top, tolerance.dearest_star * worth)

        gaps, noise = match.gaps(top)
        beyond_luck = certain | certain[top] | (gaps > Z95 * noise)  # luck alone can halve a tiny chance
        self.mistakes = (ruinous & beyond_luck) | costly

        surely_ruinous = _halves_the_odds(match.values + _NOISE * noise, match.values[top])
        maybe_ruinous = _halves_the_odds(match.values - Z95 * noise, match.values[top])
        self.unsettled = (in_doubt | maybe_ruinous) & ~costly & ~surely_ruinous
        # Where few deals explain the opponent's shots, noise can hide any cost. So a shot in doubt has no star.
        self.starred = ~ruinous & ~costly & ~worse_for_the_point & ~self.unsettled
        self.starred[best] = True
        if self.unsettled.any():
            self.unsettled[[top, best]] = True  # the others are measured against these


def _halves_the_odds(chances: Chances, top: float) -> Flags:
    """Which chances have at most half the odds of the top one, as any does that halves it or doubles that of losing."""
    return (chances < top) & (2 * chances * (1 - top) <= top * (1 - chances))
