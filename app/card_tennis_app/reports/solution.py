"""The value of a game."""

from card_tennis_agents import Solution
from card_tennis_env import Rules

from . import Report, percent, setting


def report(result: Solution, rules: Rules) -> Report:
    value, interval = percent(result.server_value, 2 if result.sampled else 4)
    lines = [
        f"With perfect play on {setting(rules)}, the server wins {value} of the points.",
        f"{'95% interval' if result.sampled else 'Bounds'}: {interval}, from {result.method}.",
    ]
    if rules.classic:
        lines.append("With the same flags, the agent called equilibrium plays this way.")
    data = {**result.server_value.as_json("server_value"), "sampled": result.sampled, "method": result.method}
    return Report(lines, data, rules)
