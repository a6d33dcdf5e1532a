"""strategy: a face on `strategy` and `strategy_chart` in `card_tennis_agents`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from .options import AGENT, Json, Options, Seed, rules_for, with_rule_flags


@with_rule_flags
def strategy(
    options: Options,
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    hands: Annotated[str | None, Option(help='The ranks that it holds now: "4 Q A | 6 6 7".')] = None,
    shots: Annotated[str, Option(help='The point so far, each as rank, hand and aim: "9 lr, J rl".')] = "",
    opponent_hands: Annotated[str | None, Option(help="The other player's ranks, with --open-hands.")] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="The chart: .png, .svg or .pdf. Default: strategy.png.")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Show what an agent plays with these hands, and what each shot is worth. Without hands, chart its play."""
    import card_tennis_agents as agents
    from card_tennis_agents.files.figures import picture_format
    from card_tennis_agents.files.paths import output_file
    from card_tennis_agents.roster.names import files_of
    from card_tennis_env import CardTennisError

    from ..reports import strategy as reports

    if hands is None and (shots or opponent_hands is not None):
        raise CardTennisError('A position needs the agent\'s cards too. Add them, as in --hands "4 Q A | 6 6 7".')
    if hands is not None and plot is not None:
        raise CardTennisError("The chart is of all deals, and not of one position. Leave out --plot or --hands.")
    rules = rules_for(options, agent)
    with redirect_stdout(sys.stderr):  # a user's agent may print
        player = agents.load(agent, rules, seed)
        if hands is not None:
            values = agents.strategy(player, rules, hands, shots, opponent_hands=opponent_hands)
            report = reports.position_report(values, agent, rules)
        else:
            picture = output_file(plot or "strategy.png", files_of([agent]))
            picture_format(picture)
            chart = agents.strategy_chart(player, rules, seed=seed)
            reports.draw_chart(chart, agent, rules, picture)
            report = reports.chart_report(chart, agent, rules, picture)
    report.show(json)
