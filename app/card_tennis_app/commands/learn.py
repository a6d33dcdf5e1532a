"""train, export, sweep and plot."""

import re
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..console import RANDOM_MODE, note, progress, show
from .options import Json, Options, rules_for, with_rule_flags

Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting of a recipe.")]
Resume = Annotated[bool, Option("--resume", help="Go on with what is in --out.")]


@with_rule_flags
def train(
    options: Options,
    config: Annotated[str | None, Argument(help="A YAML recipe, or the name of one in configs/.")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. Default: runs/ and the recipe's name.")] = None,
    resume: Resume = False,
    seed: Annotated[int | None, Option(help="Fixes the whole run.")] = None,
    steps: Annotated[str | None, Option(metavar="N", help="How many steps to learn from, such as 2e6.")] = None,
    checkpoint_every: Annotated[str | None, Option(metavar="N", help="Steps between checkpoints.")] = None,
    opponent: Annotated[str | None, Option(help="self, pool (past selves), or any agent.")] = None,
    start_from: Annotated[str | None, Option(help="A Bot whose weights to start from, or a recipe.")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda, mps or auto.")] = None,
    settings: Settings = None,
) -> None:
    """Train a Bot, export it, and say how strong it is."""
    from card_tennis_training.config import Config, find_config, parse_setting
    from card_tennis_training.recipe import Recipe

    named = [name for name in (start_from, opponent) if name and not re.fullmatch(r"self|pool|.*\.yaml", name.lower())]
    options = options if config else rules_for({}, *named).unusual | options
    path = find_config(config or ("refill" if options.get("refill") else "default"))
    out = out or Path("runs", path.stem)
    going_on = resume and not config and (out / "config.yaml").exists()
    numbers = {"seed": seed, "steps": steps, "checkpoint_every": checkpoint_every}
    changes: dict[str, Any] = dict(map(parse_setting, settings or ()))
    changes |= dict(parse_setting(f"{name}={value}") for name, value in numbers.items() if value is not None)
    words = {"opponent": opponent, "start_from": start_from, "device": device}
    changes |= {name: value for name, value in words.items() if value}
    changes |= {f"rules.{name}": value for name, value in options.items()}
    recipe = Recipe.from_config(Config.read(out / "config.yaml" if going_on else path).updated(changes))
    if not recipe.rules.classic:
        show(f"{RANDOM_MODE} There is nothing to learn, and any Bot plays it as well as any other.")
        recipe = recipe if config or "steps" in changes else recipe.model_copy(update={"steps": 1})

    from card_tennis_agents import evaluate, load
    from card_tennis_training.checkpoint import Checkpoint
    from card_tennis_training.train import train as learn

    from ..reports import evaluation

    def tell(now: Checkpoint) -> None:
        strength = f"{now.curve[-1].point_win_rate:.1%} of points against heuristic (±0.3)" if now.curve else ""
        update(now.steps / now.recipe.steps, strength)

    try:
        with progress("Training") as update:
            bot = learn(recipe, out, resume=resume, on_progress=tell, warn=note)
    except KeyboardInterrupt:
        note("Stopped. The same command with --resume goes on.")
        raise
    rules = recipe.rules
    with progress("Evaluating") as update:
        result = evaluate(load(bot), load("heuristic", rules), rules, precision=0.001, on_progress=update)
    evaluation.report(result, str(bot), "heuristic", rules).show(as_json=False)
    show("", f"Play against it: card-tennis play {bot}")


@with_rule_flags
def export(
    options: Options,
    source: Annotated[str, Argument(help="champion, a checkpoint, or a run's folder for its newest.")],
    out: Annotated[Path | None, Option(help="The Bot's file, or a folder for it.")] = None,
    force: Annotated[bool, Option("--force", help="Write over what is there.")] = False,
) -> None:
    """Write a Bot's file, and a JSON of test positions beside it."""
    from card_tennis_agents.files.output import write_whole
    from card_tennis_agents.players.bot import Bot
    from card_tennis_agents.porting import sample_positions
    from card_tennis_agents.roster.champion import shipped, train_command
    from card_tennis_env import CardTennisError

    if source == "champion":
        rules = rules_for(options)
        if not (file := shipped(rules)):
            raise CardTennisError(f"No champion ships for these rules. To train one: {train_command(rules)}")
        name, model = f"champion_{file.name}", file.read_bytes()
    else:
        from card_tennis_training.export import checkpoint_model
        from card_tennis_training.run import find_checkpoint

        name, model = ("bot.onnx", checkpoint_model(find_checkpoint(Path(source), note), options.get("surface")))
    bot = Bot(model, source)
    bot.require_rules(bot.rules.replace(**options))
    out = out if out and out.suffix and not out.is_dir() else (out or Path()) / name
    files = {out: model, out.with_suffix(".positions.json"): sample_positions(bot)}
    for path in files:
        if path.exists() and not force:
            raise CardTennisError(f"{path} exists. Choose another --out, or add --force.")
    for path, content in files.items():
        write_whole(path, content)
        show(f"Wrote {path}")


def sweep(
    config: Annotated[str, Argument(help="A recipe with a sweep: section.")],
    out: Annotated[Path | None, Option(help="The sweep's folder. Default: runs/ and the config's name.")] = None,
    resume: Resume = False,
    address: Annotated[str | None, Option(help="A Ray cluster whose machines all see --out.")] = None,
    settings: Settings = None,
    json: Json = False,
) -> None:
    """Train a grid or a random search of settings and seeds with Ray Tune, and rank them."""
    from card_tennis_training.config import Config, find_config, parse_setting
    from card_tennis_training.sweep.plan import plan

    path = find_config(config)
    out = out or Path("runs", path.stem)
    trials = plan(Config.read(path).updated(dict(map(parse_setting, settings or ()))))
    if not find_spec("ray"):  # said before anything is written; Ray itself must wait for its settings
        raise ModuleNotFoundError(name="ray")

    from card_tennis_training.sweep.search import sweep as search

    from ..reports import sweeps

    with redirect_stdout(sys.stderr), progress("Sweeping") as update:  # Ray prints
        outcomes = search(trials, out, resume=resume, address=address, on_progress=update)
    sweeps.report(outcomes, out).show(json)


def plot(
    runs: Annotated[list[Path], Argument(help="Folders of runs or sweeps.")],
    out: Annotated[Path, Option(help="The picture: .png, .svg or .pdf.")] = Path("curves.png"),
) -> None:
    """Draw learning curves. Runs that differ only in their seed make one band."""
    from card_tennis_training import curve

    curve.plot(out, curve.grouped(runs))
    show(f"Wrote {out}")
