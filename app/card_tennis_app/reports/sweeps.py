"""A sweep's ranking."""

from pathlib import Path

from card_tennis_training.sweep.search import Outcome

from ..console import table
from . import Report


def report(outcomes: list[Outcome], folder: Path) -> Report:
    rows: list[list[object]] = [["", *outcomes[0].settings, "Mean", "Each seed (±0.1)"]]
    for rank, outcome in enumerate(outcomes, 1):
        seeds = " ".join(f"{100 * rate.value:.2f}" for rate in outcome.runs.values())
        rows.append([rank, *outcome.settings.values(), f"{outcome.mean:.2%}", seeds])
    best = folder / "bot.onnx"
    lines = ["Points won against heuristic", *table(rows), f"Best Bot: {best}", f"All runs: {folder / 'results.csv'}"]
    trials = [
        {
            "settings": outcome.settings,
            "point_win_rate": outcome.mean,
            "runs": [{"folder": str(path), **rate.as_json("point_win_rate")} for path, rate in outcome.runs.items()],
        }
        for outcome in outcomes
    ]
    return Report(lines, {"trials": trials, "best_bot": str(best)})
