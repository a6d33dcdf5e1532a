"""The public `export`: a champion or a checkpoint, as a Bot's file with its test positions."""

from pathlib import Path
from typing import Any

from card_tennis_agents.bot import SB3_ADVICE, AnyBot, Bot, bot_of
from card_tennis_agents.files import AnyPath, names_a_folder, require_writable, user_path, write_whole
from card_tennis_agents.levels import EASIER, at_level, fallback_note, level_file, shipped, train_command
from card_tennis_agents.porting import porting_tests
from card_tennis_agents.registry import NAMES
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game import one_of


def export(
    source: AnyPath, out: AnyPath | None = None, *, level: str | None = None, force: bool = False, **options: Any
) -> tuple[Path, Path]:
    """Write a Bot's file and, beside it, a JSON of test positions. Return their paths.

    `source` is "champion", "medium", "easy", a checkpoint, a run's folder for its newest checkpoint, or a Bot's file.
    `out` is the file, or a folder for it. `force` lets it replace files that are there.
    `level` is "easy" or "medium": the Bot then plays as many of its shots at random as that level of the champion
    does.
    Rule options are keywords: they choose the champion, and `surface` turns a run on clay into one on hard, or back.
    """
    level = level and one_of("level", level, EASIER)
    given, name = user_path(source), source.lower() if isinstance(source, str) else None
    if name in ("champion", *EASIER):
        if level and name in EASIER:
            raise CardTennisError(f"{name} is a level already. Leave out --level.")
        rules, level = Rules().replace(**options), level or name
        stored = _champion(rules)
        paths = _targets(out, f"{level}_{stored.name}", stored, force)
        model = level_file(level, rules)
    else:
        _refuse_other_agents(given, name, bool(level or out))
        paths = _targets(out, f"{level}_bot.onnx" if level else "bot.onnx", given, force)
        bot = Bot.read(given) if given.suffix == ".onnx" else _trained(given, options)
        bot.require_rules(rules := bot.rules.replace(**options))
        model = _easier(bot, level, rules) if level else bot.model
    for path, content in zip(paths, (model, porting_tests(bot_of(model, str(source)))), strict=True):
        write_whole(path, content)
    return paths


def _champion(rules: Rules) -> Path:
    if file := shipped(rules):
        return file
    if not rules.classic:
        raise CardTennisError("Random mode is luck alone, so it has no Bot. To play it, pick any legal action.")
    problem = (
        "No champion ships for these rules."
        if fallback_note(rules)
        else "For these rules the champion works out its play with a solver, so it has no Bot file."
    )
    raise CardTennisError(f"{problem} To train a Bot that you can export: {train_command(rules)}")


def _refuse_other_agents(path: Path, name: str | None, makes_another: bool) -> None:
    if name in NAMES and not path.exists():
        raise CardTennisError(f"{name} plays through Python code, so it has no Bot file. Name champion or a run.")
    if path.suffix == ".zip":
        raise CardTennisError(f"{path} is no checkpoint. {SB3_ADVICE}")
    if path.suffix == ".onnx" and path.is_file() and not makes_another:
        ways_out = "Add --out for a copy with its test positions, or --level for an easier one."
        raise CardTennisError(f"{path} is a Bot already. {ways_out}")


def _trained(path: Path, options: dict[str, Any]) -> Bot:
    from .folder import find_checkpoint  # this loads torch, which the other sources do without

    return Bot(find_checkpoint(path).bot_file(**options), str(path))


def _easier(bot: AnyBot, level: str, rules: Rules) -> bytes:
    if "level" in bot.metadata:
        raise CardTennisError(f"{bot.name} is an easier level already. Name the Bot that it was made from.")
    if "measured" in bot.metadata:
        raise CardTennisError(f"{bot.name} is a champion. For its easier level, run card-tennis export {level}.")
    return at_level(bot.model, level, rules)


def _targets(out: AnyPath | None, usual_name: str, source: Path, force: bool) -> tuple[Path, Path]:
    bot = user_path(out or ".")
    if names_a_folder(out or ".") or not bot.suffix:
        bot /= usual_name
    paths = bot, bot.with_suffix(".positions.json")
    for path in filter(Path.exists, paths):
        if path.is_dir() or path.samefile(source):
            raise CardTennisError(f"{path} is {'a folder' if path.is_dir() else 'the source'}. Choose another --out.")
        if not force:
            raise CardTennisError(f"{path} exists. Choose another --out, or add --force.")
    require_writable(bot.parent)
    return paths
