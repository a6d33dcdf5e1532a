"""How right the coach is. docs/methods/coach.md carries the results. Run it again whenever a champion is replaced."""

import argparse
import sys
import warnings
from itertools import islice
from pathlib import Path

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.coach.hints import Coach
from card_tennis_agents.estimates import Z95
from card_tennis_app.matches.review import advice_on
from card_tennis_env import Rules

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plain_coach import example_positions, plain_chances, with_guessed_cards, with_real_cards

RULES = {"default": Rules(), "`refill`": Rules(refill=True)}
TWINNED = RULES | {"`refill`, open hands": Rules(refill=True, open_hands=True)}
# Every n-th turn is taken, since neighbours share their cards. For the twin that is about one in each match.
FOR_THE_TWIN, FOR_MISTAKES = 17, 5
PLAYOUTS, PLAYOUTS_WITH_REAL_CARDS = 200, 20  # of the twin, for each shot


def mean_and_margin(values: list[float]) -> str:
    return f"{100 * np.mean(values):.1f} ±{100 * Z95 * np.std(values, ddof=1) / len(values) ** 0.5:.1f}"


def beside_the_twin(rules: Rules, count: int) -> list[object]:
    """Compare every shot of so many positions."""
    coach, champion = Coach(rules), load("champion", rules)
    positions = list(islice(example_positions(rules), 0, FOR_THE_TWIN * count, FOR_THE_TWIN))
    gaps, variances, guessed_bias, real_bias = [], [], [], []
    stars = poor_stars = 0
    for position in positions:
        advice = coach.hint(position.view, position.past)
        ours = np.array([shot.match_chance for shot in advice])
        guessed, real = (
            np.array([plain_chances(matches, shot.action, champion)[1] for shot in advice])
            for matches in (with_guessed_cards(position, PLAYOUTS), with_real_cards(position, PLAYOUTS_WITH_REAL_CARDS))
        )
        odds = (guessed + 1 / PLAYOUTS) / (1 - guessed + 1 / PLAYOUTS)
        starred = np.array([shot.starred for shot in advice])
        stars += starred.sum()
        poor_stars += np.sum(starred & (odds <= odds.max() / 2))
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
        f"{poor_stars} of {stars}",
    ]


def mistakes(rules: Rules, count: int) -> list[object]:
    """Judge so many of the champion's own shots, and the others that it could have played."""
    coach, own, any_shot = Coach(rules), [], []
    for position in islice(example_positions(rules), 0, FOR_MISTAKES * count, FOR_MISTAKES):
        advice = coach.hint(position.view, position.past)
        own.append(advice_on(position.played, advice).mistake)
        any_shot.append(np.mean([shot.mistake for shot in advice]))
    return [f"{sum(own)} of {count}", mean_and_margin(any_shot)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--positions", type=int, default=100, help="for each row of the first table; 0 leaves it out")
parser.add_argument("--decisions", type=int, default=300, help="for each row of the second")
flags = parser.parse_args()
warnings.filterwarnings("ignore", "No champion")

if flags.positions:
    print(
        "| Rules | Positions (match points for + against) | Shots | Mean gap | RMS gap (the twin's own noise) ", end=""
    )
    print("| Largest gap | Mean gap, real cards | Stars at half the odds |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, rules in TWINNED.items():
        print_row(title, *beside_the_twin(rules.replace(match="game"), flags.positions))
if flags.decisions:
    print("\n| Rules | Match | The champion's mistakes | Random shots' mistakes, in percent |\n|---|---|--:|--:|")
    for title, rules in RULES.items():
        for match in ("game", "set"):
            print_row(title, f"one {match}", *mistakes(rules.replace(match=match), flags.decisions))
