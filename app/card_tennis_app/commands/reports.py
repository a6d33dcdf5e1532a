"""What the commands that measure have found, in words and as JSON. Each function is named for its result."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_agents import Estimate
from card_tennis_agents.files import csv_bytes
from card_tennis_agents.levels import EASIER, LEVELS, fallback
from card_tennis_agents.measure import MOST_POINTS
from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats
from card_tennis_env.game import RANK_NAMES
from card_tennis_env.observation import SCORE_SCALE
from card_tennis_env.text import position, shot

from ..console import RANDOM_MODE, note, show, show_json, table

if TYPE_CHECKING:  # a command loads only what it measures with
    from card_tennis_agents import Adaptation, Evaluation, Exploitability, ShotValue, Solution, Standing, StrategyChart
    from card_tennis_agents.exploitability import Leak
    from card_tennis_training.sweeps import Swept

_RATES = {
    "point_win_rate": "Points won",
    "serve_win_rate": "  on serve",
    "return_win_rate": "  on return",
    "match_win_rate": "Matches won",
    "match_odds": "  as the point rates predict",
}
_ADAPT_SCORES = {
    "training": "Share of the gap, training half",
    "held_out": "Share of the gap, held-out half",
    "lost_to_champion": "Points given up to the champion",
    "lost_to_baiter": "Points given up to the baiting player",
}
_ADAPT_KEY = (
    "The gap is what a best response wins beyond the champion.",
    "Points given up are those that the champion would win from the same opponent, less the agent's.",
)
_RESTRICTED = "The held-out half met a rival from the same recipe that knows only the training half's kinds of habit."


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]
    rules: Rules | None = None
    agents: Sequence[str] = ()  # by name, so that a fallback for the champion can be named too

    def show(self, as_json: bool) -> None:
        lines, data = self.lines, self.data
        if self.rules:
            if not self.rules.classic:
                (note if as_json else show)(RANDOM_MODE)
            fallbacks = {name: _title(name, player) for name in self.agents if (player := fallback(name, self.rules))}
            remarks = [f"No {_kind(name)} ships for these rules: {name} is {one}." for name, one in fallbacks.items()]
            lines, data = [*lines, *remarks], {**data, "stand_ins": fallbacks, "rules": self.rules.options}
        if as_json:
            show_json(data)
        else:
            show(*lines)


def evaluation(result: Evaluation, agent: str, against: str, rules: Rules) -> Report:
    verdict = _verdict(result, agent, against, rules)
    data: dict[str, Any] = {"agent": agent, "against": against, "points": result.points, "matches": result.matches}
    rows = [("", "", "95% interval")]
    for name, title in _RATES.items():
        if rate := getattr(result, name):
            rows.append((title, *_percent(rate)))
        data |= _as_json(rate, name)
    length, shares = result.rally_length, result.rally_lengths
    rows.append(("Shots in a rally", f"{length.value:.3f}", f"{length.low:.3f} to {length.high:.3f}"))
    for shots, share in shares.items():
        rows.append((f"  {shots} or more" if shots == max(shares) else f"  {shots}", *_percent(share)))
    data |= length.as_json("rally_length")
    data["rally_lengths"] = [{"shots": shots, **share.as_json("share")} for shots, share in shares.items()]
    played = f"{result.points:,} points and {result.matches:,} matches ({rules.match}), each from both seats"
    lines = [f"{agent} against {against} on {setting(rules)}", played, *table(rows), "", verdict]
    lines += _cut_off_remark(result.cut_off)
    return Report(lines, {**data, "cut_off": result.cut_off, "verdict": verdict}, rules, (agent, against))


def _verdict(result: Evaluation, agent: str, against: str, rules: Rules) -> str:
    if not rules.classic:
        return "Any difference is luck."

    def leader(rate: Estimate | None) -> str | None:
        if rate is None or rate.low <= 0.5 <= rate.high:
            return None
        return agent if rate.value > 0.5 else against

    on_points, on_matches = leader(result.point_win_rate), leader(result.match_win_rate)
    if on_points and on_matches and on_points != on_matches:
        return f"The two figures disagree: {on_points} wins more points, but {on_matches} wins more matches."
    if on_points and not on_matches and not rules.independent_points:
        return f"{on_points} wins more points, but under these rules only matches tell who is the stronger."
    if on_points:
        return f"The difference is real: {on_points} is the stronger."
    if on_matches:
        return f"{on_matches} wins more matches, though the interval for points takes in 50%."
    return "No real difference shows: the interval for points takes in 50%."


def exploitability(result: Exploitability, agent: str, rules: Rules) -> Report:
    at_least = "at least " if result.lower_bound else ""
    of = "" if result.unit == "points" else f" of {result.unit}"
    digits = 3 if result.unit == "points" else 1
    value, low, high = (f"{100 * number:.{digits}f}" for number in result.value)
    lines = [
        f"Exploitability of {agent} on {setting(rules)}: {at_least}{value} percentage points{of}",
        f"95% interval: {low} to {high}",
        f"Method: {result.method}.",
    ]
    if result.lower_bound:
        lines.append("This is a lower bound: a better opponent may win more.")
    if result.pruning_bound > 1e-9:
        lines.append(f"Sampling the agent's holdings accounts for ±{100 * result.pruning_bound:.3f} of that interval.")
    if result.by_stage:
        lines.append("Gained on: " + ", ".join(f"{stage} {100 * part:.3f}" for stage, part in result.by_stage.items()))
    leaks = [_described(leak, rules) for leak in result.leaks]
    if leaks:
        lines += ["", "Where it loses most (left hand | right hand):"]
        if result.pruning_bound > 1e-9:
            lines.append("These costs come from samples, and the worst of many is overstated.")
    for leak in leaks:
        lines += [
            f"  {leak['position']}",
            f"    it plays {leak['plays']} ({leak['chance']:.0%} of the time)",
            f"    {leak['better']} wins {100 * float(leak['cost']):.1f} more points in 100",
        ]
    data: dict[str, object] = {"agent": agent, **result.value.as_json("exploitability")}
    data |= {"lower_bound": result.lower_bound, "method": result.method, "unit": result.unit}
    data |= {"pruning_bound": result.pruning_bound, "by_stage": result.by_stage}
    return Report(lines, {**data, "leaks": leaks}, rules, [agent])


def with_saved_bot(report: Report, file: Path, wins: Exploitability) -> Report:
    """Return the report, and what the opponent that was saved wins."""
    figure = f"{0.5 + wins.value.value:.2%} ±{100 * wins.value.margin:.2f}"
    line = f"Wrote {file}, a Bot that wins {figure} of the {wins.unit} against this agent."
    if wins.value.high < 0:
        line += " It is the weaker of the two, so give it more --steps."
    saved = {"file": str(file), **wins.value.as_json("wins")}
    return report._replace(lines=[*report.lines, "", line], data={**report.data, "saved": saved})


def _described(leak: Leak, rules: Rules) -> dict[str, str | float]:
    shots = {"plays": shot(rules, leak.played), "better": shot(rules, leak.better)}
    where = position(rules, leak.observation) + _score(leak.observation, rules)
    return {"position": where, **shots, "chance": leak.chance, "cost": leak.cost}


def _score(observation: Floats, rules: Rules) -> str:
    """Return words such as ', with games 2-1, points 0-3', from the agent's side. Nothing at love-all."""
    pairs = {name: SCORE_SCALE * layout(rules).part(observation, name) for name in ("sets", "games", "points")}
    parts = [f"{name} {own:.0f}-{other:.0f}" for name, (own, other) in pairs.items() if own or other]
    return f", with {', '.join(parts)}" if parts else ""


def solution(result: Solution, rules: Rules) -> Report:
    value, interval = _percent(result.server_value, 2 if result.sampled else 4)
    lines = [
        f"With perfect play on {setting(rules)}, the server wins {value} of the points.",
        f"{'95% interval' if result.sampled else 'Bounds'}: {interval}, from {result.method}.",
    ]
    if rules.classic:
        lines.append("With the same flags, the agent called equilibrium plays this way.")
    data = {**result.server_value.as_json("server_value"), "sampled": result.sampled, "method": result.method}
    return Report(lines, data, rules)


def standings(ranked: list[Standing], rules: Rules) -> Report:
    unit, units = ("match", "matches") if ranked[0].matches_against else ("point", "points")
    rows = [["", "Agent", "Rating", *(f"v {number + 1}" for number in range(len(ranked)))]]
    for place, one in enumerate(ranked, 1):
        rates = [(one.matches_against or one.against).get(other.name) for other in ranked]
        cells = [f"{100 * rate.value:.2f} ±{100 * rate.margin:.2f}" if rate else "-" for rate in rates]
        rows.append([str(place), one.name, f"{one.rating.value:+.1f} ±{one.rating.margin:.1f}", *cells])
    lines = [
        f"Round robin on {setting(rules)}: {sum(one.points for one in ranked) // 2:,} points",
        *table(rows, left=2),
        f"Cells: the row's percentage of {units}. Ratings: Elo for one {unit}. ± is the 95% interval.",
        *_cut_off_remark(sum(one.cut_off for one in ranked) // 2),
    ]
    data = [
        {
            "agent": one.name,
            **one.rating.as_json("rating"),
            "points": one.points,
            "cut_off": one.cut_off,
            "against": {
                other: rate.as_json("point_win_rate")
                | (one.matches_against[other].as_json("match_win_rate") if one.matches_against else {})
                for other, rate in one.against.items()
            },
        }
        for one in ranked
    ]
    return Report(lines, {"by": unit, "standings": data}, rules, [one.name for one in ranked])


def standings_csv(ranked: list[Standing]) -> bytes:
    """Return a row for each agent and opponent."""
    header = ["agent", "rating", "rating_low", "rating_high", "against", "point_win_rate", "ci95_low", "ci95_high"]
    if ranked[0].matches_against:
        header += ["match_win_rate", "match_win_rate_ci95_low", "match_win_rate_ci95_high"]
    rows = [
        [one.name, *one.rating, other, *rate, *(one.matches_against[other] if one.matches_against else ())]
        for one in ranked
        for other, rate in one.against.items()
    ]
    return csv_bytes([header, *rows])


def adaptation(result: Adaptation, agent: str, rules: Rules) -> Report:
    data: dict[str, Any] = {"agent": agent, "points": result.points, "restricted": result.restricted}
    scores = [("", "", "95% interval")]
    for name, title in _ADAPT_SCORES.items():
        if score := getattr(result, name):
            scores.append((title, *_percent(score, digits=2 if name.startswith("lost") else 0)))
        data |= _as_json(score, name)

    rates: list[tuple[str, ...]] = [("Points won from", "the agent", "the champion", "a best response")]
    data["opponents"] = {}
    for opponent, matchup in result.opponents.items():
        rates.append((opponent, *(f"{rate.value:.1%} ± {100 * rate.margin:.1f}" for rate in matchup)))
        data["opponents"][opponent] = {
            key: value for who, rate in matchup._asdict().items() for key, value in rate.as_json(who).items()
        }

    title = f"{agent} on the task adapt ({setting(rules)}): {result.points:,} points"
    key = [*_ADAPT_KEY, _RESTRICTED] if result.restricted else _ADAPT_KEY
    return Report([title, "", *table(rates), "", *table(scores), "", *key], data, rules, [agent])


def shot_values(values: list[ShotValue], agent: str, rules: Rules) -> Report:
    rows = [["Card", "Hand", "Aim", "Played", "Wins the point", "95% interval"]]
    shots = []
    for action, hand, rank, aim, probability, worth in values:
        aimed = None if aim is None else str(aim)
        interval = f"±{100 * worth.margin:.1f}" if worth.margin else "exact"
        rows.append(
            [RANK_NAMES[rank], str(hand), aimed or "miss", f"{probability:.1%}", f"{worth.value:.1%}", interval]
        )
        played = {"action": action, "card": RANK_NAMES[rank], "hand": str(hand), "aim": aimed}
        shots.append({**played, "probability": probability, **worth.as_json("worth")})
    lines = [
        f"{agent} on {setting(rules)}, at love-all:",
        *table(rows, left=3),
        "The chances of winning are the coach's, with the champion playing on for both sides.",
    ]
    if not rules.independent_points:
        lines.append("They leave out what the cards that are kept are worth in later points.")
    return Report(lines, {"agent": agent, "shots": shots}, rules, [agent, "champion"])


def strategy_chart(chart: StrategyChart, agent: str, rules: Rules, picture: Path) -> Report:
    data: dict[str, Any] = {"agent": agent, "plot": str(picture), "deals": chart.deals, "ranks": rank_names(rules)}
    for name, shares in chart._asdict().items():
        if name != "deals":
            data |= {name: _with_nulls(shares.value), f"{name}_margin": _with_nulls(shares.margin)}
    return Report([f"Wrote {picture}"], data, rules, [agent])


def sweep(swept: Swept) -> Report:
    outcomes = swept.trials
    by_sets = bool(outcomes[0].sets)
    title, margin = ("Sets won against the champion", 1) if by_sets else ("Points won against heuristic", 0.1)
    rows: list[list[object]] = [["", *outcomes[0].settings, "Mean", f"Each seed (±{margin})"]]
    for rank, outcome in enumerate(outcomes, 1):
        seeds = " ".join(f"{100 * rate.value:.2f}" for rate in (outcome.sets or outcome.runs).values())
        rows.append([rank, *outcome.settings.values(), f"{outcome.merit[0]:.2%}", seeds])
    lines = [title, *table(rows), f"Best Bot: {swept.bot}", f"All runs: {swept.table}"]
    trials = [
        {
            "settings": outcome.settings,
            "point_win_rate": outcome.mean,
            **({"set_win_rate": outcome.merit[0]} if by_sets else {}),
            "runs": [
                {"folder": str(path), **rate.as_json("point_win_rate")}
                | (outcome.sets[path].as_json("set_win_rate") if by_sets else {})
                for path, rate in outcome.runs.items()
            ],
        }
        for outcome in outcomes
    ]
    return Report(lines, {"trials": trials, "best_bot": str(swept.bot)})


def _kind(name: str) -> str:
    return "champion" if name.lower() in LEVELS else name.lower()


def _title(name: str, player: str) -> str:
    """Return the fallback's name. An easier level keeps its own too, as it still plays random shots."""
    return f"{name.lower()} ({player})" if name.lower() in EASIER else player


def _cut_off_remark(count: int) -> list[str]:
    if not count:
        return []
    return [f"Matches cut off with no winner after {MOST_POINTS:,} points, and counted as drawn: {count:,}."]


def _as_json(estimate: Estimate | None, name: str) -> dict[str, Any]:
    return estimate.as_json(name) if estimate else {name: None, f"{name}_ci95": None}


def _percent(estimate: Estimate, digits: int = 2) -> tuple[str, str]:
    """Return the value, and its interval."""
    value, low, high = (f"{100 * number:.{digits}f}" for number in estimate)
    return f"{value}%", f"{low} to {high}"


def setting(rules: Rules) -> str:
    """Return the surface, and the card rules that are not the usual ones."""
    changed = rules.replace(surface=Rules.surface).unusual.items()
    return ", ".join([rules.surface, *(name if value is True else f"{name}={value}" for name, value in changed)])


def rank_names(rules: Rules) -> list[str]:
    return [name for rank, name in RANK_NAMES.items() if rank >= rules.lowest]


def _with_nulls(values: NDArray[np.float64]) -> Any:
    """Return lists for JSON, which has no NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()
