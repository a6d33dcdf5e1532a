"""How agents fare against one another, in a pair or in a round robin, and the exact odds of a match."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import ceil, inf, isnan, nan

import numpy as np

from card_tennis_env import Agent, CardTennisError, Rules, Score
from card_tennis_env.agent import checked_agent, needs_copies, reseed
from card_tennis_env.engine import score_graph
from card_tennis_env.game import whole_number

from ..estimates import Estimate, around, checked_precision, t95
from ..methods import point_or_match
from ..policy import affordable_points
from . import duel
from .duel import Duel, one_point_stands_for_all

PRECISION, MATCHES = 0.0005, 2048
# Pairs in one round. More are quicker by the point, and overshoot a rough precision by more.
_POINT_PAIRS, _MATCH_PAIRS = 4096, 512
_FEWEST_PAIRS = 64  # of matches, to tell an interval by. An agent that is asked one position at a time gets no more.
_ROUNDS_AT_ONCE = 32  # between two looks at the interval; enough to keep the threads busy
_FEWEST_ROUNDS = 5  # into which the play of a slow agent is cut, to tell an interval by and to show progress

POINTS_A_PAIRING = 500_000  # in a tournament
_ROUNDS = 40  # enough to tell their spread
_FEWEST_POINTS = 10_000  # that fill so many rounds
_POINTS_A_MATCH = {"point": 1, "game": 6, "tiebreak": 12, "set": 60, "best_of_3": 150, "best_of_5": 250}  # roughly
_ROUNDS_OF_MATCHES_AT_ONCE = 5  # one has too few games to make a quick batch
_ELO = 400 / np.log(10)
_NEWTON_STEPS = 50  # a whitewash takes the most: about the logarithm of its length

_WON, _LOST, _ENDLESS = -1, -2, -3  # in the place of a score's number, for the ways that a match can end


@dataclass(frozen=True)
class Evaluation:
    """How the first agent fared, in so many `points` and `matches`. Rates are fractions.

    `point_win_rate` weighs serve and return equally. `match_win_rate` is None if no matches were asked for.
    `match_odds` is what the point rates would come to in matches, if all points were alike. `rally_length` is the mean
    number of shots in a point, a miss included, and `rally_lengths` gives the share of each number, with all longer
    rallies in the last. `cut_off` counts the matches that never found a winner, and are taken as drawn.
    """

    point_win_rate: Estimate
    serve_win_rate: Estimate
    return_win_rate: Estimate
    match_win_rate: Estimate | None
    match_odds: Estimate | None
    rally_length: Estimate
    rally_lengths: dict[int, Estimate]
    points: int
    matches: int
    cut_off: int = 0


def evaluate(
    agent: Agent,
    against: Agent,
    rules: Rules,
    *,
    seed: int = 0,
    precision: float | None = None,
    matches: int | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """Play until `point_win_rate` has a 95% interval of ± `precision`, and at least `matches` matches.

    The defaults are 0.0005 and 2,048. With an agent that searches, such as the grandmaster or a best response on a
    large tree, they are what it plays in a few minutes, and the intervals are wider.

    Where points are independent and both agents declare that they ignore the score (see `Policy`), the point rates come
    from single points, and the matches are played apart. Otherwise every figure comes from whole matches.
    If most of the play is in matches that never end, it stops early: see `cut_off`.
    """
    aim, seed = checked_precision(PRECISION if precision is None else precision), whole_number("seed", seed, 0)
    agents = checked_agent(agent, rules), checked_agent(against, rules)
    single_points = one_point_stands_for_all(agents, rules)
    affordable_matches = _affordable_pairs(agents, rules.match)
    affordable = _affordable_pairs(agents, "point") if single_points else affordable_matches
    if matches is None:
        match_pairs = int(min(MATCHES / 2, affordable_matches))
    else:
        match_pairs = ceil(whole_number("matches", matches, 0) / 2)
    for seat, player in enumerate(agents):
        reseed(player, 2 * seed + seat)
    point_seeds, match_seeds = np.random.SeedSequence(seed).spawn(2)

    most_pairs = _FEWEST_PAIRS if any(map(needs_copies, agents)) else _MATCH_PAIRS
    by_match = by_point = Duel(*agents, rules, most_pairs)
    if single_points:
        by_point = Duel(*agents, rules, _POINT_PAIRS, single_points=True)
    else:  # a rough precision needs only a small round
        by_point.pairs = min(max(ceil(4 / aim), _FEWEST_PAIRS), most_pairs)
    by_point.pairs = int(min(by_point.pairs, affordable / _FEWEST_ROUNDS))
    totals, wanted, most_wanted = by_point.totals, 1, affordable if precision is None else inf
    while wanted > totals.rows and not by_point.stalled:
        # Early intervals overstate what is wanted, so the sample at most doubles before the next look.
        rounds = min(ceil(min(wanted - totals.rows, totals.rows + 1) / by_point.pairs), _ROUNDS_AT_ONCE)
        for _ in by_point.play(point_seeds.spawn(rounds)):
            needed = totals.rows * (by_point.point_win_rate.margin / aim) ** 2
            wanted = ceil(np.clip(needed, _FEWEST_ROUNDS, most_wanted))
            on_progress(min(totals.rows / wanted, 1.0))

    if (lacking := match_pairs - by_match.totals.rows) > 0 and not by_match.stalled:
        rounds = ceil(lacking / most_pairs)
        by_match.pairs = ceil(lacking / rounds)
        list(by_match.play(match_seeds.spawn(rounds)))

    played = by_match.totals
    serving, returning = (duel.SERVES_WON, duel.SERVES), (duel.RETURNS_WON, duel.RETURNS)
    rate, on_serve = by_point.point_win_rate, totals.ratio(serving)
    predicts = rules.independent_points and match_pairs and not by_match.cut_off
    return Evaluation(
        point_win_rate=rate,
        serve_win_rate=on_serve,
        return_win_rate=totals.ratio(returning),
        match_win_rate=played.ratio((duel.MATCHES_WON, duel.MATCHES)) if played.rows else None,
        match_odds=_odds(rules, rate, on_serve.value) if predicts else None,
        rally_length=totals.ratio((duel.SHOTS, duel.POINTS), most=np.inf),
        rally_lengths={
            shots: totals.ratio((duel.RALLIES + place, duel.POINTS)) for place, shots in enumerate(duel.LENGTHS)
        },
        points=by_point.points,
        matches=int(played.sums[duel.MATCHES]),
        cut_off=by_match.cut_off,
    )


def _affordable_pairs(agents: Sequence[Agent], match: str) -> float:
    """How many pairs of such matches these agents play in a few minutes, in whole rounds. Mostly it is infinite."""
    pairs = affordable_points(*agents) / 2 / _POINTS_A_MATCH[match]
    return float(_FEWEST_ROUNDS * np.ceil(pairs / _FEWEST_ROUNDS))


def _odds(rules: Rules, overall: Estimate, on_serve: float) -> Estimate:
    """The odds at the overall rate and at each end of its interval. The server's edge hardly moves them."""
    edge = on_serve - overall.value

    def odds(rate: float) -> float:
        first, second = np.clip([rate + edge, 1 - rate + edge], 1e-9, 1 - 1e-9).tolist()
        return sum(match_odds(Score(rules, opener), (first, second)) for opener in (0, 1)) / 2

    return Estimate(*map(odds, overall))


@dataclass(frozen=True)
class Standing:
    """One agent's result in a tournament.

    `rating` is an Elo rating, with the mean of all at 0. `against` has its share of the points against each other
    agent, by name. It played so many `points`, and `cut_off` of its matches never found a winner. The rating is for one
    match if there is `matches_against`, which has its shares of those, and otherwise for one point.
    """

    name: str
    rating: Estimate
    against: dict[str, Estimate]
    points: int
    cut_off: int = 0
    matches_against: dict[str, Estimate] | None = None


def tournament(
    agents: Mapping[str, Agent],
    rules: Rules,
    *,
    seed: int = 0,
    points: int | None = None,
    by: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Standing]:
    """The standings, best first. Every pairing plays the same rounds of deals, from both seats, with its own draws.

    They are whole matches of the rules' format, unless single points are known to tell the same, as in `evaluate`.
    `by` is "point" or "match". Without it, matches are rated wherever points are not independent, as with `refill`.

    Each pairing plays about so many `points`. The default is 500,000; or, if an agent searches, what it plays in a few
    minutes.
    """
    if not isinstance(agents, Mapping):
        raise CardTennisError('agents maps names to agents, such as {"mine": agent, "champion": load("champion")}.')
    names, players = list(agents), [checked_agent(agent, rules) for agent in agents.values()]
    if len(names) < 2:
        raise CardTennisError("A tournament needs two different agents or more.")
    if points is None:
        points = ceil(min(POINTS_A_PAIRING, affordable_points(*players)))
    else:
        points = whole_number("points", points, _FEWEST_POINTS, 10**8)
    round_count = _ROUNDS if points >= _FEWEST_POINTS else _FEWEST_ROUNDS
    by_matches = point_or_match("by", by, rules) == "match"
    single_points = not by_matches and one_point_stands_for_all(players, rules)
    match = "point" if single_points else rules.match
    pairs = ceil(points / 2 / round_count / _POINTS_A_MATCH[match])
    at_once = 1 if match == "point" else _ROUNDS_OF_MATCHES_AT_ONCE
    seeds = np.random.SeedSequence(whole_number("seed", seed, 0)).spawn(round_count // at_once)
    for number, player in enumerate(players):
        reseed(player, seed * len(players) + number)

    shares = np.full((len(names), len(names), round_count), 0.5)
    played, cut_off = np.zeros((2, len(names)), int)
    rates: list[dict[str, Estimate]] = [{} for _ in names]
    match_rates: list[dict[str, Estimate]] = [{} for _ in names]
    pairings = list(combinations(range(len(names)), 2))
    for done, (first, second) in enumerate(pairings):
        pairing = Duel(players[first], players[second], rules, at_once * pairs, single_points)
        rounds = (part for counts in pairing.play(seeds, done) for part in np.split(counts, at_once))
        for number, counts in enumerate(rounds):
            share = _share_won(counts, by_matches)
            shares[[first, second], [second, first], number] = share, 1 - share
            on_progress((done + (number + 1) / round_count) / len(pairings))
        if pairing.stalled:
            raise CardTennisError(
                f"{names[first]} and {names[second]} cannot be rated: {pairing.cut_off:,} of their matches had no "
                f"winner after {duel.MOST_POINTS:,} points, and were cut off. Leave one of them out."
            )
        matches_won = pairing.totals.ratio((duel.MATCHES_WON, duel.MATCHES))
        for table, rate in ((rates, pairing.point_win_rate), (match_rates, matches_won)):
            table[first][names[second]] = rate
            table[second][names[first]] = Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low)
        played[[first, second]] += pairing.points
        cut_off[[first, second]] += pairing.cut_off

    ratings = _ratings(shares, 2 * pairs * round_count if by_matches else points)
    rated_matches = [won if by_matches else None for won in match_rates]
    standings = map(Standing, names, ratings, rates, played.tolist(), cut_off.tolist(), rated_matches)
    return sorted(standings, key=lambda one: -one.rating.value)


def _share_won(counts: duel.Counts, of_matches: bool) -> float:
    """The first agent's share of this round's matches, or of its points."""
    sums = counts.sum(axis=0)
    if of_matches:
        return float(sums[duel.MATCHES_WON] / sums[duel.MATCHES])
    return float(sums[duel.SERVES_WON] / sums[duel.SERVES] + sums[duel.RETURNS_WON] / sums[duel.RETURNS]) / 2


def _ratings(shares: duel.Counts, contests: int) -> list[Estimate]:
    """The Elo ratings that expect each agent to win what it did, from shares by [agent, opponent, round].

    One of each pairing's `contests` counts as drawn, so that even a whitewash has a finite rating and an interval.
    """
    doubt, strengths = 0.5 / contests, np.zeros(len(shares))
    won = doubt + (1 - 2 * doubt) * shares.mean(axis=2)
    for _ in range(_NEWTON_STEPS):
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        slopes = expected * (1 - expected)
        sensitivity = np.linalg.inv(np.diag(slopes.sum(axis=1)) - slopes + 1)  # the 1 holds the mean at 0
        strengths += sensitivity @ (won - expected).sum(axis=1)

    # The spread between rounds allows for the deals being shared.
    rounds = shares.shape[2]
    sampling = (sensitivity @ shares.sum(axis=1)).std(axis=1, ddof=1) / np.sqrt(rounds)
    margins = t95(rounds) * np.hypot(sampling, doubt * len(shares) * sensitivity.std(axis=1))
    return list(map(around, (_ELO * strengths).tolist(), (_ELO * margins).tolist()))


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
