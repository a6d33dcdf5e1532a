"""A sweep's ranking."""

from card_tennis_training.sweeps import Swept

from ..console import table
from . import Report


def report(swept: Swept) -> Report:
    outcomes = swept.trials
    rows: list[list[object]] = [["", *outcomes[0].settings, "Mean", "Each seed (±0.1)"]]
    for rank, outcome in enumerate(outcomes, 1):
        seeds = " ".join(f"{100 * rate.value:.2f}" for rate in outcome.runs.values())
        rows.append([rank, *outcome.settings.values(), f"{outcome.mean:.2%}", seeds])
    lines = ["Points won against heuristic", *table(rows), f"Best Bot: {swept.bot}", f"All runs: {swept.table}"]
    trials = [
        {
            "settings": outcome.settings,
            "point_win_rate": outcome.mean,
            "runs": [{"folder": str(path), **rate.as_json("point_win_rate")} for path, rate in outcome.runs.items()],
        }
        for outcome in outcomes
    ]
    return Report(lines, {"trials": trials, "best_bot": str(swept.bot)})
