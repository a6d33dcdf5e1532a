"""A tournament, as a table, JSON, CSV and a plot."""

from pathlib import Path

from card_tennis_agents import plots as figures
from card_tennis_agents.files import csv_bytes, write_whole
from card_tennis_agents.measure.evaluation import Standing
from card_tennis_env import Rules

from ..console import plain, table
from . import Report, cut_off_remark, setting


def report(standings: list[Standing], rules: Rules) -> Report:
    rows = [["", "Agent", "Rating", *(f"v {number + 1}" for number in range(len(standings)))]]
    for place, one in enumerate(standings, 1):
        rates = [one.against.get(other.name) for other in standings]
        cells = [f"{100 * rate.value:.2f} ±{100 * rate.margin:.2f}" if rate else "-" for rate in rates]
        rows.append([str(place), one.name, f"{one.rating.value:+.1f} ±{one.rating.margin:.1f}", *cells])
    lines = [
        f"Round robin on {setting(rules)}: {sum(one.points for one in standings) // 2:,} points",
        *table(rows, left=2),
        "Cells: the row's percentage of points. Ratings: Elo for one point. ± is the 95% interval.",
        *cut_off_remark(sum(one.cut_off for one in standings) // 2),
    ]
    data = [
        {
            "agent": one.name,
            **one.rating.as_json("rating"),
            "points": one.points,
            "cut_off": one.cut_off,
            "against": {other: rate.as_json("point_win_rate") for other, rate in one.against.items()},
        }
        for one in standings
    ]
    return Report(lines, {"standings": data}, rules, [one.name for one in standings])


def write_csv(standings: list[Standing], path: Path) -> None:
    """A row for each agent and opponent."""
    header = ["agent", "rating", "rating_low", "rating_high", "against", "point_win_rate", "ci95_low", "ci95_high"]
    rows = [[one.name, *one.rating, other, *rate] for one in standings for other, rate in one.against.items()]
    write_whole(path, csv_bytes([header, *rows]))


def plot(standings: list[Standing], path: Path) -> None:
    drawing, axes = figures.figure(height=1.2 + 0.4 * len(standings))
    places, ratings = range(0, -len(standings), -1), [one.rating for one in standings]
    axes.errorbar([one.value for one in ratings], places, xerr=[one.margin for one in ratings], fmt="o", capsize=4)
    for place, rating in zip(places, ratings, strict=True):
        text = f"{rating.value:+.1f} ±{rating.margin:.1f}"
        axes.annotate(text, (rating.value, place), (0, 7), textcoords="offset points", ha="center", fontsize=8)
    axes.set_yticks(places, [figures.plain(plain(one.name)) for one in standings])
    axes.margins(x=0.1)
    axes.set(xlabel="Elo for one point, with 95% intervals", ylim=(0.5 - len(standings), 0.7))
    figures.save(drawing, path)
