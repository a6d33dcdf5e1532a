"""evaluate, exploit, solve and tournament."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console import note, progress
from .options import AGENT, Json, Options, Seed, rules_for, with_rule_flags

Precision = Annotated[float | None, Option(help="Half the width of the 95% interval to aim for, as a fraction.")]


@with_rule_flags
def evaluate(
    options: Options,
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    against: Annotated[str, Option(help="The other agent.")] = "champion",
    precision: Precision = 0.0005,
    matches: Annotated[int, Option(min=0, max=10**7, help="The fewest whole matches to play.")] = 2048,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Play two agents against each other, each deal from both seats."""
    import card_tennis_agents as agents

    from ..reports import evaluation

    rules = rules_for(options, agent, against)
    with redirect_stdout(sys.stderr), progress("Evaluating") as update:  # a user's agent may print
        players = agents.load(agent, rules, 2 * seed), agents.load(against, rules, 2 * seed + 1)
        result = agents.evaluate(
            *players, rules, seed=seed, precision=precision or 0, matches=matches, on_progress=update
        )
    evaluation.report(result, agent, against, rules).show(json)


@with_rule_flags
def exploit(
    options: Options,
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    precision: Precision = None,
    steps: Annotated[float, Option(min=1, max=1e12, help="Training, where there is no true best response.")] = 6e6,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Measure what an opponent who has studied the agent can win from it."""
    from card_tennis_agents import load
    from card_tennis_agents.estimates import checked_precision
    from card_tennis_agents.measure import exploit as best_response
    from card_tennis_agents.measure.positions import reads_score

    from ..reports import exploitability

    rules = rules_for(options, agent)
    trained = not best_response.has_best_response(rules)
    precision = checked_precision((0.001 if trained else best_response.PRECISION) if precision is None else precision)
    with redirect_stdout(sys.stderr), progress("Training an opponent" if trained else "Responding") as update:
        player = load(agent, rules, seed)
        best_response.require_probabilities(player)
        if trained:
            from card_tennis_training.exploiter import train_exploiter

            result = train_exploiter(agent, rules, int(steps), seed, precision, update)
        else:
            result = best_response.exploit(player, rules, seed=seed, precision=precision, on_progress=update)
        if rules.classic and not trained and reads_score(player, rules):
            result = result._replace(method=f"{result.method}, at love-all only, though this agent reads the score")
    if result.value.margin > precision:
        note("The interval is wider than was asked for, even at the greatest effort.")
    exploitability.report(result, agent, rules, trained).show(json)


@with_rule_flags
def solve(options: Options, seed: Seed = 0, json: Json = False) -> None:
    """Find what a serve is worth under perfect play: small decks, open hands or Random mode."""
    from card_tennis_agents.perfect import solve as perfect

    from ..reports import solution

    rules = rules_for(options)
    with progress("Solving"):
        result = perfect.solve(rules, seed)
    solution.report(result, rules).show(json)


@with_rule_flags
def tournament(
    options: Options,
    agents: Annotated[list[str], Argument(help=f"Two or more of: {AGENT}.")],
    points: Annotated[int, Option(help="About how many points each pairing plays.")] = 500_000,
    csv: Annotated[Path | None, Option(help="Write the table here.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the ratings here: .png, .svg or .pdf.")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Play a round robin on shared deals, and rate the agents."""
    from card_tennis_agents import load
    from card_tennis_agents.files.figures import picture_format
    from card_tennis_agents.measure.tournament import round_robin

    from ..reports import standings

    if plot:
        picture_format(plot)  # before the work, not after it
    rules = rules_for(options, *agents)
    with redirect_stdout(sys.stderr), progress("Playing") as update:
        players = {name: load(name, rules, seed + number) for number, name in enumerate(agents)}
        result = round_robin(players, rules, seed=seed, points=points, on_progress=update)
    standings.report(result, rules).show(json)
    if csv:
        standings.write_csv(result, csv)
    if plot:
        standings.plot(result, plot)
