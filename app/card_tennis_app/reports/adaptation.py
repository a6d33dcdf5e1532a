"""An agent's scores on the task `adapt`."""

from typing import Any

from card_tennis_agents import Adaptation
from card_tennis_env import Rules

from ..console import table
from . import Report, percent, setting

_SCORES = {
    "training": "Share of the gap, training half",
    "held_out": "Share of the gap, held-out half",
    "lost_to_champion": "Points given up to the champion",
    "lost_to_baiter": "Points given up to the baiting player",
}
_KEY = (
    "The gap is what a best response wins beyond the champion.",
    "Points given up are those that the champion would win from the same opponent, less the agent's.",
)
_RESTRICTED = "The held-out half met a rival from the same recipe that knows only the training half's kinds of habit."


def report(result: Adaptation, agent: str, rules: Rules) -> Report:
    data: dict[str, Any] = {"agent": agent, "points": result.points, "restricted": result.restricted}
    scores = [("", "", "95% interval")]
    for name, title in _SCORES.items():
        if score := getattr(result, name):
            scores.append((title, *percent(score, digits=2 if name.startswith("lost") else 0)))
        data |= score.as_json(name) if score else {name: None, f"{name}_ci95": None}

    rates: list[tuple[str, ...]] = [("Points won from", "the agent", "the champion", "a best response")]
    data["opponents"] = {}
    for opponent, matchup in result.opponents.items():
        rates.append((opponent, *(f"{rate.value:.1%} ± {100 * rate.margin:.1f}" for rate in matchup)))
        data["opponents"][opponent] = {
            key: value for who, rate in matchup._asdict().items() for key, value in rate.as_json(who).items()
        }

    title = f"{agent} on the task adapt ({setting(rules)}): {result.points:,} points"
    key = [*_KEY, _RESTRICTED] if result.restricted else _KEY
    return Report([title, "", *table(rates), "", *table(scores), "", *key], data, rules, [agent])
