"""The pictures that `tournament` and `strategy` draw."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from card_tennis_agents import Standing, StrategyChart, plots
from card_tennis_agents.coach import Shares
from card_tennis_env import Rules

from ..console import plain
from .reports import rank_names, setting

_BAR, _NO_CHOICE = "#2b6cb0", "#d9d9d9"


def draw_ratings(standings: list[Standing], path: Path) -> None:
    drawing, axes = plots.figure(height=1.2 + 0.4 * len(standings))
    places, ratings = range(0, -len(standings), -1), [one.rating for one in standings]
    axes.errorbar([one.value for one in ratings], places, xerr=[one.margin for one in ratings], fmt="o", capsize=4)
    for place, rating in zip(places, ratings, strict=True):
        text = f"{rating.value:+.1f} ±{rating.margin:.1f}"
        axes.annotate(text, (rating.value, place), (0, 7), textcoords="offset points", ha="center", fontsize=8)
    axes.set_yticks(places, [plots.plain(plain(one.name)) for one in standings])
    axes.margins(x=0.1)
    unit = "match" if standings[0].matches_against else "point"
    axes.set(xlabel=f"Elo for one {unit}, with 95% intervals", ylim=(0.5 - len(standings), 0.7))
    plots.save(drawing, path)


def draw_strategy(chart: StrategyChart, agent: str, rules: Rules, path: Path) -> None:
    drawing, names = Figure(figsize=(10, 5.4), dpi=150, layout="constrained"), rank_names(rules)
    panels = drawing.subplot_mosaic("SR;AR;MR", width_ratios=(1, 1.15))
    _bars(panels["S"], chart.serves, names, "(a) Serves this card, when it holds it", "Card")
    _bars(panels["A"], chart.aims_at_shorter, names, "(b) Aims its return at the hand that served", "Serve")
    _bars(panels["M"], chart.needless_misses, names, "(c) Misses the return, though it holds a good card", "Serve")
    _returns(panels["R"], chart.returns, rules)
    drawing.suptitle(plots.plain(plain(f"Serves and returns of {agent} on {setting(rules)}")), weight="bold")
    widest = np.nanmax(chart.returns.margin, initial=0)
    drawing.supxlabel(
        f"{chart.deals:,} deals at love-all, with 95% intervals; in (d) they are ±{100 * widest:.1f} or less. "
        "There a white cell is a miss, and a grey one is a good card that was never a choice.",
        fontsize=8,
    )
    plots.save(drawing, path)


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
    names = rank_names(rules)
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
