"""Tennis scoring."""

from typing import NamedTuple, Self

from .rules import Rules

Pair = tuple[int, int]  # player 0's count, then player 1's
LOVE = (0, 0)
_SETS_TO_WIN = {"best_of_3": 2, "best_of_5": 3, "set": 1}
_GAME_POINTS, _GAMES_TO_WIN = 4, 6
_SIX_ALL = (_GAMES_TO_WIN, _GAMES_TO_WIN)


class Score(NamedTuple):
    """The score between two points. It never changes: `after` gives the next one."""

    rules: Rules
    opener: int  # who serves the first point of the current game
    points: Pair = LOVE
    games: Pair = LOVE
    sets: Pair = LOVE
    earlier_sets: tuple[Pair, ...] = ()  # the games of each set before the current one
    winner: int | None = None

    @property
    def games_by_set(self) -> list[Pair]:
        return [*self.earlier_sets, self.games]

    @property
    def tiebreak(self) -> bool:
        if self.games == _SIX_ALL:
            return self._set_ending != "advantage"
        return self.rules.match == "tiebreak"

    @property
    def server(self) -> int:
        if self.tiebreak:  # one point, then two each
            return (self.opener + (sum(self.points) + 1) // 2) % 2
        return self.opener

    @property
    def break_point(self) -> bool:
        """Whether the receiver would take the server's game with the next point."""
        return not self.tiebreak and self.after(1 - self.server).games != self.games

    def after(self, winner: int) -> Self:
        """The score once this player has won a point."""
        rules, opener, points, games, sets, earlier_sets, _ = self
        tiebreak = self.tiebreak
        points = _plus_one(points, winner)
        if rules.match == "point":
            return self._replace(points=points, winner=winner)
        target, margin = (self._tiebreak_points, 2) if tiebreak else (_GAME_POINTS, 1 if rules.no_ad else 2)
        if not _won(points, winner, target, by=margin):
            return type(self)(rules, opener, points, games, sets, earlier_sets)

        games = _plus_one(games, winner)
        score = self._replace(opener=1 - opener, points=LOVE, games=games)
        if rules.match in ("game", "tiebreak"):
            return score._replace(winner=winner)
        if not (tiebreak or _won(games, winner, _GAMES_TO_WIN, by=2)):
            return score

        sets = _plus_one(sets, winner)
        if sets[winner] == _SETS_TO_WIN[rules.match]:
            return score._replace(sets=sets, winner=winner)
        return score._replace(games=LOVE, sets=sets, earlier_sets=(*earlier_sets, games))

    def folded(self) -> Self:
        """The smallest score with the same future. A match has only finitely many of these."""
        # A tiebreak's serve repeats every four points, so it folds by two points each.
        target, step = (self._tiebreak_points, 2) if self.tiebreak else (_GAME_POINTS, 1)
        points = _fold(self.points, target - 1, step)
        games = _fold(self.games, _GAMES_TO_WIN, step=1)
        return type(self)(self.rules, self.opener, points, games, self.sets, (), self.winner)

    @property
    def _set_ending(self) -> str:
        last_possible = min(self.sets) + 1 == _SETS_TO_WIN.get(self.rules.match)
        return self.rules.final_set if last_possible else "tiebreak"

    @property
    def _tiebreak_points(self) -> int:
        return 10 if self._set_ending == "tiebreak_10" else 7


def _plus_one(pair: Pair, player: int) -> Pair:
    return (pair[0], pair[1] + 1) if player else (pair[0] + 1, pair[1])


def _won(pair: Pair, player: int, target: int, by: int) -> bool:
    return pair[player] >= target and pair[player] - pair[1 - player] >= by


def _fold(pair: Pair, level: int, step: int) -> Pair:
    excess = max(min(pair) - level, 0) // step * step
    return pair[0] - excess, pair[1] - excess
