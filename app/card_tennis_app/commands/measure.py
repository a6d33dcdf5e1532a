"""The commands that measure an agent."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from math import inf
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import card_tennis_training as training

from ..console import note, progress
from .options import AGENT, JsonFlag, Options, Seed, precision_option, rules_for, with_rule_flags

_EXPLOIT_PRECISIONS = "0.01% to 0.03%; for the search 0.5%, or 8% of sets; with --reward 0.1%, or 0.5%"
_OR_LESS = "or what an agent that searches plays in a few minutes"


@with_rule_flags
def evaluate(
    options: Options,
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    against: Annotated[str, Option(help="The other agent.")] = "champion",
    precision: Annotated[float | None, precision_option(f"0.05%, {_OR_LESS}")] = None,
    matches: Annotated[
        int | None, Option(min=0, max=10**7, help=f"The fewest whole matches. Default: 2048, {_OR_LESS}.")
    ] = None,
    seed: Seed = 0,
    json: JsonFlag = False,
) -> None:
    """Play two agents against each other, each deal from both seats."""
    import card_tennis_agents as agents
    from card_tennis_agents.measure import PRECISION

    from . import reports

    rules = rules_for(options, agent, against)
    with _at_work("Evaluating") as update:
        players = agents.load(agent, rules, 2 * seed), agents.load(against, rules, 2 * seed + 1)
        result = agents.evaluate(*players, rules, seed=seed, precision=precision, matches=matches, on_progress=update)
    if precision is None:
        _note_any_search(players, "--precision and --matches")
    if result.cut_off and result.point_win_rate.margin > (precision or PRECISION):
        note("Most points were in matches that do not end, so it stopped short of the precision asked for.")
    reports.evaluation(result, agent, against, rules).show(json)


@with_rule_flags
def exploit(
    options: Options,
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    precision: Annotated[float | None, precision_option(_EXPLOIT_PRECISIONS)] = None,
    steps: Annotated[float, Option(min=1, max=1e12, help="Training, for --save or --reward.")] = 6e6,
    reward: Annotated[
        str | None,
        Option(help="point or match: train an opponent to win those. It suits an agent with memory."),
    ] = None,
    save: Annotated[str | None, Option(metavar="FILE", help="Write the opponent here, as a Bot to play.")] = None,
    seed: Seed = 0,
    json: JsonFlag = False,
) -> None:
    """Measure what an opponent who has studied the agent can win from it."""
    import card_tennis_agents as agents
    from card_tennis_agents.exploitability import exploit_precision, require_probabilities
    from card_tennis_agents.methods import has_best_response
    from card_tennis_env.agent import may_remember

    from . import reports

    file = None if save is None else _output(save, agent)
    rules = rules_for(options, agent)
    with redirect_stdout(sys.stderr):  # a user's agent may print
        player, saved = agents.load(agent, rules, seed), None
    known_already = reward == "point" and has_best_response(rules) and not may_remember(player)
    if known_already:
        note("A true best response is known here, so the figure is from that and not from a trained opponent.")
    if reward is not None and not known_already:
        with _at_work("Training an opponent") as update:
            result = saved = training.train_exploiter(
                player, rules, int(steps), reward=reward, seed=seed, precision=precision, save=file, on_progress=update
            )
    else:
        aim = exploit_precision(precision, rules)
        require_probabilities(player)
        if file:
            with _at_work("Training an opponent") as update:
                saved = training.export_best_response(player, rules, file, steps, seed=seed, on_progress=update)
        with _at_work("Responding") as update:
            result = agents.exploit(player, rules, seed=seed, precision=precision, on_progress=update)
        if result.value.margin > aim:
            note("The interval is wider than was asked for, even at the greatest effort.")
    report = reports.exploitability(result, agent, rules)
    if file and saved:
        report = reports.with_saved_bot(report, file, saved)
    report.show(json)


@with_rule_flags
def solve(options: Options, seed: Seed = 0, json: JsonFlag = False) -> None:
    """Find what a serve is worth under perfect play: small decks, open hands or Random mode."""
    import card_tennis_agents as agents

    from . import reports

    rules = rules_for(options)
    with progress("Solving"):
        result = agents.solve(rules, seed=seed)
    reports.solution(result, rules).show(json)


@with_rule_flags
def tournament(
    options: Options,
    agents: Annotated[list[str], Argument(help=f"Two or more of: {AGENT}.")],
    points: Annotated[int | None, Option(help=f"For each pairing. Default: about 500000, {_OR_LESS}.")] = None,
    by: Annotated[str | None, Option(help="What to rate: point; or match, which is the default with --refill.")] = None,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write the table here.")] = None,
    plot: Annotated[str | None, Option(metavar="FILE", help="Draw the ratings here: .png, .svg or .pdf.")] = None,
    seed: Seed = 0,
    json: JsonFlag = False,
) -> None:
    """Play a round robin on shared deals, and rate the agents."""
    import card_tennis_agents
    from card_tennis_agents.files import write_whole
    from card_tennis_env import CardTennisError

    from . import reports

    table = None if csv is None else _output(csv, *agents)
    picture = None if plot is None else _picture(plot, *agents)
    if table and picture and table.resolve() == picture.resolve():
        raise CardTennisError(f"--csv and --plot both name {picture}. Give each its own file.")
    rules = rules_for(options, *agents)
    with _at_work("Playing") as update:
        players = {name: card_tennis_agents.load(name, rules, seed + number) for number, name in enumerate(agents)}
        result = card_tennis_agents.tournament(players, rules, seed=seed, points=points, by=by, on_progress=update)
    if points is None:
        _note_any_search(players.values(), "--points")
    reports.standings(result, rules).show(json)
    if table:
        write_whole(table, reports.standings_csv(result))
    if picture:
        from .charts import draw_ratings

        draw_ratings(result, picture)


def adapt(
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    held_out: Annotated[bool, Option(help="Also meet the held-out half. Leave it out while you tune.")] = True,
    matches: Annotated[int, Option(min=16, max=10**6, help="Against each player of the population.")] = 1024,
    seed: Seed = 0,
    json: JsonFlag = False,
) -> None:
    """Score how well an agent learns its opponents' habits, on clay with ties=good."""
    import card_tennis_agents as agents
    from card_tennis_agents.habits import RULES

    from . import reports

    with _at_work("Playing") as update:
        player = agents.load(agent, RULES, seed)
        result = agents.adapt(player, held_out=held_out, matches=matches, seed=seed, on_progress=update)
    reports.adaptation(result, agent, RULES).show(json)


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
    json: JsonFlag = False,
) -> None:
    """Show what an agent plays with these hands, and what each shot is worth. Without hands, chart its play."""
    import card_tennis_agents as agents
    from card_tennis_env import CardTennisError

    from . import reports

    if hands is None and (shots or opponent_hands is not None):
        raise CardTennisError('A position needs the agent\'s cards too. Add them, as in --hands "4 Q A | 6 6 7".')
    if hands is not None and plot is not None:
        raise CardTennisError("The chart is of all deals, and not of one position. Leave out --plot or --hands.")
    rules = rules_for(options, agent)
    with redirect_stdout(sys.stderr):  # a user's agent may print
        player = agents.load(agent, rules, seed)
        if hands is not None:
            values = agents.strategy(player, rules, hands, shots, opponent_hands=opponent_hands)
            report = reports.shot_values(values, agent, rules)
        else:
            from .charts import draw_strategy

            picture = _picture(plot or "strategy.png", agent)
            chart = agents.strategy_chart(player, rules, seed=seed)
            draw_strategy(chart, agent, rules, picture)
            report = reports.strategy_chart(chart, agent, rules, picture)
    report.show(json)


def _note_any_search(players: Iterable[object], flags: str) -> None:
    from card_tennis_agents.policy import affordable_points

    if affordable_points(*players) < inf:
        note(f"An agent that searches is slow, so these figures are rough. For finer ones, give {flags}.")


@contextmanager
def _at_work(title: str) -> Iterator[Callable[..., None]]:
    """Show progress, and keep whatever a user's agent prints out of the results."""
    with redirect_stdout(sys.stderr), progress(title) as update:
        yield update


def _output(path: str, *agents: str) -> Path:
    """Return the file for an output, or raise before the work if it would replace one of the agents'."""
    from card_tennis_agents.files import output_file
    from card_tennis_agents.registry import files_of

    return output_file(path, files_of(agents))


def _picture(path: str, *agents: str) -> Path:
    from card_tennis_agents.plots import picture_format

    file = _output(path, *agents)
    picture_format(file)
    return file
