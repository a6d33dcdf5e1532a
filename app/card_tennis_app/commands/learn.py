"""train, export, sweep and plot."""

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import card_tennis_training as training

from ..console import note, progress, show
from .options import JsonFlag, Options, with_rule_flags

if TYPE_CHECKING:
    from card_tennis_training.curves import Curve

Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting of a recipe.")]
Resume = Annotated[bool, Option("--resume", help="Go on with what is in --out.")]
_FINAL_PRECISION = 0.001  # tells a good Bot from `heuristic`, in a few seconds


@with_rule_flags
def train(
    options: Options,
    config: Annotated[str | None, Argument(help="best, a YAML recipe, or the name of a shipped one.")] = None,
    minutes: Annotated[float | None, Option(help="How long to learn for, in place of --steps.")] = None,
    out: Annotated[str | None, Option(help="The run's folder. Default: runs/ and the recipe's name.")] = None,
    resume: Resume = False,
    seed: Annotated[int | None, Option(help="Fixes the whole run.")] = None,
    steps: Annotated[str | None, Option(metavar="N", help="How many steps to learn from, such as 2e6.")] = None,
    checkpoint_every: Annotated[str | None, Option(metavar="N", help="Steps between checkpoints.")] = None,
    opponent: Annotated[str | None, Option(help="self, pool (past selves), or any agent.")] = None,
    start_from: Annotated[str | None, Option(help="A Bot whose weights to start from, or a recipe.")] = None,
    device: Annotated[str | None, Option(help="cpu, gpu, cuda, mps or auto.")] = None,
    exploitability: Annotated[bool | None, Option(help="Record it on the way. Default: where that is cheap.")] = None,
    settings: Settings = None,
) -> None:
    """Train a Bot, export it, and say how strong it is.

    Without a recipe, this is about a minute of self-play PPO. With `best --minutes N`, it picks the learner and the
    settings that give the strongest Bot in that time. A model of your own goes through as_agent and export_bot.
    """
    from card_tennis_agents import evaluate, load

    from . import reports

    numbers = {"seed": seed, "steps": steps, "checkpoint_every": checkpoint_every}
    typed = [*(settings or ()), *(f"{name}={value}" for name, value in numbers.items() if value is not None)]
    others: dict[str, Any] = {
        "opponent": opponent,
        "start_from": start_from,
        "device": device,
        "exploitability": exploitability,
    }
    changes = options | _keywords(typed) | {name: value for name, value in others.items() if value not in (None, "")}
    try:
        with progress("Training") as update:
            trained = training.train(
                config,
                out=out,
                resume=resume,
                minutes=minutes,
                on_remark=note,
                on_progress=lambda share, curve: update(share, _latest(curve)),
                **changes,
            )
    except KeyboardInterrupt:
        note("Stopped. The same command with --resume goes on.")
        raise
    rules = trained.rules
    with progress("Evaluating") as update:
        result = evaluate(
            trained.agent, load("heuristic", rules), rules, precision=_FINAL_PRECISION, on_progress=update
        )
    reports.evaluation(result, str(trained.bot), "heuristic", rules).show(as_json=False)
    show("", f"Play against it: card-tennis play {trained.bot}")


@with_rule_flags
def export(
    options: Options,
    source: Annotated[str, Argument(help="champion, medium, easy, a checkpoint, or a run's folder for its newest.")],
    out: Annotated[str | None, Option(help="The Bot's file, or a folder for it.")] = None,
    level: Annotated[str | None, Option(help="easy or medium: an easier level, from a run or a Bot's file.")] = None,
    force: Annotated[bool, Option("--force", help="Write over what is there.")] = False,
) -> None:
    """Write a Bot's file, and a JSON of test positions beside it."""
    for path in training.export(source, out, level=level, force=force, **options):
        show(f"Wrote {path}")


@with_rule_flags
def sweep(
    options: Options,
    config: Annotated[str, Argument(help="A recipe with a sweep: section.")],
    out: Annotated[str | None, Option(help="The sweep's folder. Default: runs/ and the config's name.")] = None,
    resume: Resume = False,
    address: Annotated[str | None, Option(help="A Ray cluster whose machines all see --out.")] = None,
    settings: Settings = None,
    json: JsonFlag = False,
) -> None:
    """Train a grid or a random search of settings and seeds with Ray Tune, and rank them."""
    from . import reports

    changes = options | _keywords(settings or [])
    with redirect_stdout(io.StringIO()), progress("Sweeping") as update:  # Ray prints its workers' tracebacks
        swept = training.sweep(config, out=out, resume=resume, address=address, on_progress=update, **changes)
    reports.sweep(swept).show(json)


def plot(
    runs: Annotated[list[str], Argument(help="Folders of runs or sweeps, and CSV files of your own.")],
    out: Annotated[str, Option(help="The picture: .png, .svg or .pdf.")] = "curves.png",
    x: Annotated[str, Option("--x", help="steps or cpu_seconds.")] = "steps",
    y: Annotated[
        str | None, Option("--y", help="exploitability, set_win_rate or point_win_rate. Default: each that was read.")
    ] = None,
) -> None:
    """Draw learning curves. Runs that differ only in their seed make one band."""
    show(f"Wrote {training.plot(runs, out, x=x, y=y)}")


def _keywords(typed: list[str]) -> dict[str, Any]:
    from card_tennis_training.recipes import typed_settings

    return typed_settings(typed)


def _latest(curve: "Curve") -> str:
    if not curve:
        return ""
    if sets := curve[-1].set_win_rate:
        return f"{sets.value:.1%} of sets against the champion (±{100 * sets.margin:.1f})"
    rate, exploitability = curve[-1].point_win_rate, curve[-1].exploitability
    remark = f"{rate.value:.1%} of points against heuristic (±{100 * rate.margin:.1f})"
    if exploitability:
        value, _, high = exploitability  # its low end may be cut off at 0
        remark += f", exploitability {100 * value:.2f} (±{100 * (high - value):.2f})"
    return remark
