"""`train best` against the usual recipe, each given the same minutes. Run it on a quiet machine.

python benchmarks/best.py [--minutes 1] [--only hands-4 refill ...]

Where the rules have a true best response, the Bot with the lower exploitability is the better one. Elsewhere the two
play each other: for points or, with refill, for sets. Finished runs are kept in runs/best-or-default, and used again.
"""

import argparse
import warnings
from pathlib import Path

from card_tennis_agents import Estimate, evaluate, exploit
from card_tennis_agents.methods import has_best_response
from card_tennis_env import TASKS, Rules
from card_tennis_training import train

CASES = {
    "small": TASKS["small"],
    **{f"hands-{size}": Rules(hand_size=size) for size in range(1, 7)},
    **{f"hands-{size}-ties": Rules(hand_size=size, ties="good") for size in range(1, 7)},
    "refill": Rules(refill=True),
    "refill-ties": Rules(refill=True, ties="good"),
    "open-hands": Rules(open_hands=True),
}


def shown(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.2f} ±{100 * (estimate.high - estimate.value):.2f}"


def compare(rules: Rules, folder: Path, minutes: float, precision: float) -> str:
    best, usual = (
        train(recipe, rules, folder / (recipe or "default"), resume=True, minutes=minutes, exploitability=False).agent
        for recipe in ("best", None)
    )
    if has_best_response(rules):
        own, other = (exploit(bot, rules, precision=precision).value for bot in (best, usual))
        figures, better, worse = (
            f"exploitability {shown(own)}, against {shown(other)}",
            own.high < other.low,
            own.low > other.high,
        )
    else:
        if rules.refill:
            unit, won = (
                "sets",
                evaluate(best, usual, rules.replace(match="set"), precision=0.5, matches=4000).match_win_rate,
            )
        else:
            unit, won = "points", evaluate(best, usual, rules, precision=precision / 2, matches=0).point_win_rate
        figures, better, worse = f"wins {shown(won)}% of {unit}", won.low > 0.5, won.high < 0.5
    verdict = "better" if better else "WORSE" if worse else "no clear difference"
    return f"{best.metadata['recipe']['learner']} | {figures} | {verdict}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--precision", type=float, default=0.002)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, metavar="CASE")
    asked = parser.parse_args()
    warnings.filterwarnings("ignore", ".* holds nothing to resume")
    print("| Rules | Learner | `best`, against the usual recipe | Verdict |\n|---|---|---|---|")
    for name in asked.only:
        folder = Path("runs/best-or-default", f"{asked.minutes:g}-minutes", name)
        print(f"| {name} | {compare(CASES[name], folder, asked.minutes, asked.precision)} |", flush=True)
