"""One agent against another."""

from typing import Any

from card_tennis_agents import Evaluation
from card_tennis_env import Rules

from ..console import table
from . import Report, percent, setting

_RATES = {
    "point_win_rate": "Points won",
    "serve_win_rate": "  on serve",
    "return_win_rate": "  on return",
    "match_win_rate": "Matches won",
    "match_odds": "  as the point rates predict",
}


def report(result: Evaluation, agent: str, against: str, rules: Rules) -> Report:
    verdict = _verdict(result, agent, against, rules)
    data: dict[str, Any] = {"agent": agent, "against": against, "points": result.points, "matches": result.matches}
    rows = [("", "", "95% interval")]
    for name, title in _RATES.items():
        if rate := getattr(result, name):
            rows.append((title, *percent(rate)))
        data |= rate.as_json(name) if rate else {name: None, f"{name}_ci95": None}
    length, shares = result.rally_length, result.rally_lengths
    rows.append(("Shots in a rally", f"{length.value:.3f}", f"{length.low:.3f} to {length.high:.3f}"))
    rows += [(f"  {shots}{' or more' * (shots == max(shares))}", *percent(share)) for shots, share in shares.items()]
    data |= length.as_json("rally_length")
    data["rally_lengths"] = [{"shots": shots, **share.as_json("share")} for shots, share in shares.items()]
    played = f"{result.points:,} points and {result.matches:,} matches ({rules.match}), each from both seats"
    lines = [f"{agent} against {against} on {setting(rules)}", played, *table(rows), "", verdict]
    return Report(lines, {**data, "verdict": verdict}, rules)


def _verdict(result: Evaluation, agent: str, against: str, rules: Rules) -> str:
    rate = result.point_win_rate
    if not rules.classic:
        return "Any difference is luck."
    if rate.low <= 0.5 <= rate.high:
        return "No real difference shows: the interval for points takes in 50%."
    return f"The difference is real: {agent if rate.value > 0.5 else against} is the stronger."
