"""What the commands that measure have found, in words and as JSON."""

from typing import Any, NamedTuple

from card_tennis_agents import Estimate
from card_tennis_env import Rules

from ..console import RANDOM_MODE, note, show, show_json


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]
    rules: Rules | None = None

    def show(self, as_json: bool) -> None:
        if self.rules and not self.rules.classic:
            (note if as_json else show)(RANDOM_MODE)
        if as_json:
            show_json({**self.data, "rules": self.rules.options} if self.rules else self.data)
        else:
            show(*self.lines)


def percent(estimate: Estimate, digits: int = 2) -> tuple[str, str]:
    """The value, and its interval."""
    value, low, high = (f"{100 * number:.{digits}f}" for number in estimate)
    return f"{value}%", f"{low} to {high}"


def setting(rules: Rules) -> str:
    """The surface, and the card rules that are not the usual ones."""
    changed = rules.replace(surface=Rules.surface).unusual.items()
    return ", ".join([rules.surface, *(name if value is True else f"{name}={value}" for name, value in changed)])
