"""An agent's shots in one position, and the chart of its serves and returns."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from card_tennis_agents import ShotValue, StrategyChart
from card_tennis_agents import plots as figures
from card_tennis_agents.coach.strategy import Shares
from card_tennis_env import Rules
from card_tennis_env.game.cards import RANK_NAMES

from ..console import plain, table
from . import Report, setting

_BAR, _NO_CHOICE = "#2b6cb0", "#d9d9d9"


def position_report(values: list[ShotValue], agent: str, rules: Rules) -> Report:
    rows = [["Card", "Hand", "Aim", "Played", "Wins the point", "95% interval"]]
    shots = []
    for action, hand, rank, aim, probability, worth in values:
        aimed = None if aim is None else str(aim)
        interval = f"±{100 * worth.margin:.1f}" if worth.margin else "exact"
        rows.append(
            [RANK_NAMES[rank], str(hand), aimed or "miss", f"{probability:.1%}", f"{worth.value:.1%}", interval]
        )
        shot = {"action": action, "card": RANK_NAMES[rank], "hand": str(hand), "aim": aimed}
        shots.append({**shot, "probability": probability, **worth.as_json("worth")})
    lines = [
        f"{agent} on {setting(rules)}, at love-all:",
        *table(rows, left=3),
        "The chances of winning are the coach's, with the champion playing on for both sides.",
    ]
    if not rules.independent_points:
        lines.append("They leave out what the cards that are kept are worth in later points.")
    return Report(lines, {"agent": agent, "shots": shots}, rules, [agent, "champion"])


def chart_report(chart: StrategyChart, agent: str, rules: Rules, picture: Path) -> Report:
    data: dict[str, Any] = {"agent": agent, "plot": str(picture), "deals": chart.deals, "ranks": _rank_names(rules)}
    for name, shares in chart._asdict().items():
        if isinstance(shares, Shares):
            data |= {name: _with_nulls(shares.value), f"{name}_margin": _with_nulls(shares.margin)}
    return Report([f"Wrote {picture}"], data, rules, [agent])


def draw_chart(chart: StrategyChart, agent: str, rules: Rules, path: Path) -> None:
    drawing, names = Figure(figsize=(10, 5.4), dpi=150, layout="constrained"), _rank_names(rules)
    panels = drawing.subplot_mosaic("SR;AR;MR", width_ratios=(1, 1.15))
    _bars(panels["S"], chart.serves, names, "(a) Serves this card, when it holds it", "Card")
    _bars(panels["A"], chart.aims_at_shorter, names, "(b) Aims its return at the hand that served", "Serve")
    _bars(panels["M"], chart.needless_misses, names, "(c) Misses the return, though it holds a good card", "Serve")
    _returns(panels["R"], chart.returns, rules)
    drawing.suptitle(figures.plain(plain(f"Serves and returns of {agent} on {setting(rules)}")), weight="bold")
    widest = np.nanmax(chart.returns.margin, initial=0)
    drawing.supxlabel(
        f"{chart.deals:,} deals at love-all, with 95% intervals; in (d) they are ±{100 * widest:.1f} or less. "
        "There a white cell is a miss, and a grey one is a good card that was never a choice.",
        fontsize=8,
    )
    figures.save(drawing, path)


def _bars(axes: Axes, shares: Shares, names: list[str], title: str, label: str) -> None:
    places = range(len(names))
    axes.bar(places, 100 * shares.value, yerr=100 * shares.margin, color=_BAR, error_kw={"linewidth": 0.8})
    for place, value, margin in zip(places, 100 * shares.value, 100 * shares.margin, strict=True):
        if not np.isnan(value):
            axes.text(place, value + margin + 2, f"{value:.0f}", ha="center", va="bottom", fontsize=7)
    axes.set_xticks(places, names)
    axes.set(xlabel=label, ylabel="%", xlim=(-0.6, len(names) - 0.4), ylim=(0, 120), yticks=(0, 50, 100))
    axes.set_title(title, loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


def _returns(axes: Axes, shares: Shares, rules: Rules) -> None:
    names = _rank_names(rules)
    edges = np.arange(rules.ranks + 1) - 0.5
    cells = axes.pcolormesh(edges, edges, 100 * shares.value, cmap="viridis_r", vmin=0, vmax=100, edgecolors="white")
    for (ball, card), share in np.ndenumerate(shares.value):
        if not np.isnan(share):
            colour = "white" if share > 0.45 else "black"
            axes.text(card, ball, f"{100 * share:.0f}", ha="center", va="center", fontsize=7, color=colour)
        elif rules.beats(rules.lowest + card, rules.lowest + ball, rules.direction(1)):
            axes.fill_between(edges[card : card + 2], ball - 0.5, ball + 0.5, facecolor=_NO_CHOICE, edgecolor="white")
    axes.set_xticks(range(rules.ranks), names)
    axes.set_yticks(range(rules.ranks), names)
    axes.set(xlabel="Card", ylabel="Serve", xlim=(edges[0], edges[-1]), ylim=(edges[0], edges[-1]))
    axes.set_title("(d) Returns with this card, when it holds another good rank too", loc="left", fontsize=10)
    axes.figure.colorbar(cells, label="%", fraction=0.04, pad=0.02)


def _rank_names(rules: Rules) -> list[str]:
    return [name for rank, name in RANK_NAMES.items() if rank >= rules.lowest]


def _with_nulls(values: NDArray[np.float64]) -> Any:
    """Return lists for JSON, which has no NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()
