"""The exact probability of winning a match, when points are independent."""

from functools import lru_cache
from math import isnan, nan

from card_tennis_env import CardTennisError, Rules, Score
from card_tennis_env.batch.tables import score_graph

_WON, _LOST, _ENDLESS = -1, -2, -3


def match_odds(score: Score, serve_rates: tuple[float, float]) -> float:
    """The probability that player 0 wins from this score, given the share of points that each wins on serve.

    `Score(rules, opener=0)` is the start of a match in which player 0 serves first.
    """
    if len(serve_rates) != 2 or not all(0 <= rate <= 1 for rate in serve_rates):
        raise CardTennisError(f"serve_rates is two fractions, such as (0.68, 0.66), not {serve_rates!r}.")
    if score.winner is not None:
        return 1.0 if score.winner == 0 else 0.0
    odds = _all_odds(score.rules, *serve_rates).get(score.folded())
    if odds is None:
        raise CardTennisError(f"No match reaches {score.points=}, {score.games=} and {score.sets=} unfinished.")
    if isnan(odds):
        raise CardTennisError(f"With serve rates of {serve_rates}, this match may never end.")
    return odds


@lru_cache(maxsize=32)
def _all_odds(rules: Rules, *rates: float) -> dict[Score, float]:
    """Gaussian elimination, latest score first. Only deuce and the like lead back, so the rows stay short."""
    scores, after = score_graph(rules)
    order = sorted(range(len(scores)), key=lambda at: _progress(scores[at]))
    rows: dict[int, dict[int, float]] = {}  # the probability of each end, or earlier score, being reached next
    for at in reversed(order):
        wins = rates[0] if scores[at].server == 0 else 1 - rates[1]
        won, lost = after[at]
        pending = [(_WON if won < 0 else won, wins), (_LOST if lost < 0 else lost, 1 - wins)]
        row: dict[int, float] = {}
        while pending:
            to, probability = pending.pop()
            if to in rows:
                pending += [(further, probability * share) for further, share in rows[to].items()]
            elif probability and to != at:
                row[to] = row.get(to, 0) + probability
        rows[at] = {to: probability / sum(row.values()) for to, probability in row.items()} or {_ENDLESS: 1}

    odds = {_WON: 1.0, _LOST: 0.0, _ENDLESS: nan}
    for at in order:
        odds[at] = sum(probability * odds[to] for to, probability in rows[at].items())
    return {score: odds[at] for at, score in enumerate(scores)}


def _progress(score: Score) -> tuple[int, int, int]:
    return sum(score.sets), sum(score.games), sum(score.points)
