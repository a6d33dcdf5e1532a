"""How right the coach is, and how quick. Run it again whenever a champion is replaced."""

import argparse
import sys
import time
import warnings
from itertools import islice
from pathlib import Path

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.coach.determinization import guess_deals
from card_tennis_agents.coach.hints import Coach
from card_tennis_agents.coach.playouts import Chances, Playouts
from card_tennis_agents.estimates import Z95
from card_tennis_app.matches.review import Review, advice_on, coach_for
from card_tennis_app.matches.session import History
from card_tennis_env import Match, Rules, observe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plain_coach import Position, example_positions, plain_chances, with_guessed_cards, with_real_cards

REFILL = Rules(refill=True)
RULES = {"default": Rules(), "`refill`": REFILL, "`refill`, open hands": REFILL.replace(open_hands=True)}
STARRED = [("default", "game"), ("`refill`", "game"), ("`refill`", "set"), ("`refill`, open hands", "game")]
REVIEWED = {"default": Rules(), "`ties=good`": Rules(ties="good"), "`refill`": REFILL}
EVERY = 17  # turns, since neighbours share their cards. That is about one in each game.
PLAYOUTS, PLAYOUTS_WITH_REAL_CARDS = 200, 20  # of the reference implementation, for each shot
LONG_PLAYOUTS, LONG_POINTS = 1000, 10  # for each shot, to find what it costs. Most games are over by then.


def mean_and_margin(values: list[float]) -> str:
    """In percent."""
    return f"{100 * np.mean(values):.1f} ±{100 * Z95 * np.std(values, ddof=1) / len(values) ** 0.5:.1f}"


def some_positions(rules: Rules, count: int) -> list[Position]:
    return list(islice(example_positions(rules), 0, EVERY * count, EVERY))


def long_playouts(playouts: Playouts, position: Position, shots: list[int]) -> Chances:
    """[shot, deal]: the chance of the match, with other luck than the coach's and far more work."""
    view, generator = position.view, np.random.default_rng([1, position.match.seed, len(position.past)])
    count, points = (LONG_PLAYOUTS * 4, 1) if view.rules.independent_points else (LONG_PLAYOUTS, LONG_POINTS)
    guess = guess_deals(view, position.past, playouts.player, count, generator, random_share=1e-3, most_batches=6)
    games, _ = guess.deals.pick(generator.permutation(count)).lay_out(view, generator)
    actions = np.repeat(np.array(shots)[:, None], count, axis=1)
    return playouts.try_shots(games, view, actions, points, seed=int(generator.integers(2**63)))[1][-1]


def costs_of(chances: Chances) -> Chances:
    """What each shot gives away. One half of the deals picks the best and the other values it, so none is flattered."""
    first, second = (half.mean(axis=1) for half in np.array_split(chances, 2, axis=1))
    return (first[second.argmax()] + second[first.argmax()]) / 2 - chances.mean(axis=1)


def stars(rules: Rules, count: int) -> list[object]:
    """Find what the coach's advice costs in so many positions."""
    coach, playouts = Coach(rules), Playouts(rules)
    coach.serve_rate  # noqa: B018 (it learns what cards are worth now, and not in a timed hint)
    seconds, first, starred, any_shot, dearest, ruinous, blameless, own = 0.0, [], [], [], [], [], [], []
    for position in some_positions(rules, count):
        started = time.process_time()
        advice = coach.hint(position.view, position.past)
        seconds += time.process_time() - started
        chances = long_playouts(playouts, position, [shot.action for shot in advice])
        costs, means = costs_of(chances), chances.mean(axis=1)
        has_a_star, is_a_mistake = np.transpose([(shot.starred, shot.mistake) for shot in advice])
        first.append(costs[0])
        starred.append(costs[has_a_star].mean())
        any_shot.append(costs.mean())
        dearest.append(costs[has_a_star].max())
        halves_the_odds = (means < means.max()) & (2 * means * (1 - means.max()) <= means.max() * (1 - means))
        ruinous += list(halves_the_odds[has_a_star])
        blameless += list(means[is_a_mistake] > means[0])
        own.append(advice_on(position.played, advice).mistake)
    return [
        *map(mean_and_margin, (first, starred, any_shot)),
        f"{100 * max(dearest):.1f}",
        *(f"{sum(flags)} of {len(flags)}" for flags in (ruinous, blameless, own)),
        f"{seconds / count:.2f}",
    ]


def beside_the_reference(rules: Rules, count: int) -> list[object]:
    """Compare every shot of so many positions."""
    coach, champion, positions = Coach(rules), load("champion", rules), some_positions(rules, count)
    gaps, variances, guessed_bias, real_bias = [], [], [], []
    for position in positions:
        advice = coach.hint(position.view, position.past)
        ours = np.array([shot.match_chance for shot in advice])
        guessed, real = (
            np.array([plain_chances(matches, shot.action, champion)[1] for shot in advice])
            for matches in (with_guessed_cards(position, PLAYOUTS), with_real_cards(position, PLAYOUTS_WITH_REAL_CARDS))
        )
        gaps += list(ours - guessed)
        variances += list(guessed * (1 - guessed) / (PLAYOUTS - 1))
        guessed_bias.append(np.mean(ours - guessed))
        real_bias.append(np.mean(ours - real))
    own, against = (sum(one.match_point_for(one.match.mover ^ other) for one in positions) for other in (0, 1))
    return [
        f"{count} ({own} + {against})",
        len(gaps),
        mean_and_margin(guessed_bias),
        f"{100 * np.mean(np.square(gaps)) ** 0.5:.1f} ({100 * np.mean(variances) ** 0.5:.1f})",
        f"{100 * np.abs(gaps).max():.1f}",
        mean_and_margin(real_bias),
    ]


def review_of_a_set(rules: Rules) -> list[object]:
    """Time the review of a set that `medium` has played against the champion, with no work done in play."""
    history, players = History(Match(rules, 1)), [load(name, rules, 1) for name in ("medium", "champion")]
    while (mover := history.match.mover) is not None:
        history.play(players[mover].act(observe(history.match.view(mover))))
    coach_for(rules).hint(history.view(history.steps[0].hitter, 0), ())  # which loads the engine
    review, on_the_clock, of_cpu = Review(history, 0), time.perf_counter(), time.process_time()
    list(review.work())
    on_the_clock, of_cpu = time.perf_counter() - on_the_clock, time.process_time() - of_cpu
    return [len(history.points), review.decisions, f"{on_the_clock:.1f}", f"{of_cpu:.1f}"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--stars", type=int, default=200, help="positions in a row of the first table; 0 leaves it out")
parser.add_argument("--reference", type=int, default=100, help="positions in a row of the second; 0 leaves it out")
flags = parser.parse_args()
warnings.filterwarnings("ignore", "No champion")

if flags.stars:
    costs = "The first shot costs", "A starred shot", "Any shot", "The dearest star"
    faults = "Stars at half the odds", "Mistakes that beat the first shot", "The champion's mistakes"
    print_titles("Rules", *costs, *faults, "CPU seconds a hint")
    for title, match in STARRED:
        print_row(f"{title}, one {match}", *stars(RULES[title].replace(match=match), flags.stars))
if flags.reference:
    gaps = "Mean gap", "RMS gap (the reference's own noise)", "Largest gap", "Mean gap, real cards"
    print_titles("Rules", "Positions (match points for + against)", "Shots", *gaps)
    for title, rules in RULES.items():
        print_row(title, *beside_the_reference(rules.replace(match="game"), flags.reference))
print_titles("Rules", "Points", "Decisions", "Seconds to review", "CPU seconds")
for title, rules in REVIEWED.items():
    print_row(title, *review_of_a_set(rules.replace(match="set")))
