"""One agent against another."""

from typing import Any

from card_tennis_agents import Estimate, Evaluation
from card_tennis_env import Rules

from ..console import table
from . import Report, cut_off_remark, percent, setting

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
    for shots, share in shares.items():
        rows.append((f"  {shots} or more" if shots == max(shares) else f"  {shots}", *percent(share)))
    data |= length.as_json("rally_length")
    data["rally_lengths"] = [{"shots": shots, **share.as_json("share")} for shots, share in shares.items()]
    played = f"{result.points:,} points and {result.matches:,} matches ({rules.match}), each from both seats"
    lines = [f"{agent} against {against} on {setting(rules)}", played, *table(rows), "", verdict]
    lines += cut_off_remark(result.cut_off)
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
    if on_points:
        return f"The difference is real: {on_points} is the stronger."
    if on_matches:
        return f"{on_matches} wins more matches, though the interval for points takes in 50%."
    return "No real difference shows: the interval for points takes in 50%."
