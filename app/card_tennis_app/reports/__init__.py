"""What the commands that measure have found, in words and as JSON."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from card_tennis_agents import Estimate
from card_tennis_agents.levels import GENTLER, stand_in
from card_tennis_agents.measure.duel import MOST_POINTS
from card_tennis_env import Rules

from ..console import RANDOM_MODE, note, show, show_json


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]
    rules: Rules | None = None
    agents: Sequence[str] = ()  # by name, so that a stand-in for the champion can be named too

    def show(self, as_json: bool) -> None:
        lines, data = self.lines, self.data
        if self.rules:
            if not self.rules.classic:
                (note if as_json else show)(RANDOM_MODE)
            stand_ins = {name: _title(name, player) for name in self.agents if (player := stand_in(name, self.rules))}
            remarks = [
                f"No {'rival' if name.lower() == 'rival' else 'champion'} ships for these rules: {name} is {player}."
                for name, player in stand_ins.items()
            ]
            lines, data = [*lines, *remarks], {**data, "stand_ins": stand_ins, "rules": self.rules.options}
        if as_json:
            show_json(data)
        else:
            show(*lines)


def _title(name: str, player: str) -> str:
    """The stand-in's name. A gentler level keeps its own too, as it still slips."""
    return f"{name.lower()} ({player})" if name.lower() in GENTLER else player


def cut_off_remark(count: int) -> list[str]:
    return (
        [f"Matches cut off with no winner after {MOST_POINTS:,} points, and counted as drawn: {count:,}."]
        if count
        else []
    )


def percent(estimate: Estimate, digits: int = 2) -> tuple[str, str]:
    """The value, and its interval."""
    value, low, high = (f"{100 * number:.{digits}f}" for number in estimate)
    return f"{value}%", f"{low} to {high}"


def setting(rules: Rules) -> str:
    """The surface, and the card rules that are not the usual ones."""
    changed = rules.replace(surface=Rules.surface).unusual.items()
    return ", ".join([rules.surface, *(name if value is True else f"{name}={value}" for name, value in changed)])
