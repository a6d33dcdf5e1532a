"""Agents by name: ours, a Bot's file, or a user's own as `module:factory`."""

import importlib
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from card_tennis_env import Agent, CardTennisError, Observation, Rules
from card_tennis_env.agent import checked_agent, checked_rules
from card_tennis_env.game import Message, suggestion
from card_tennis_env.text import position

from .baselines import Heuristic, Uniform
from .bot import Bot
from .coach.searcher import searcher
from .files import user_path
from .levels import GRANDMASTER, NoChampion, champion, easier, fallback, fallback_note, rival
from .methods import Method, method_for
from .policy import BasePolicy, Policy, affordable_points, declares

MODULE_AND_FACTORY = re.compile(r"[^\W\d][\w.]*:[^\W\d]\w*")
_OPTIONAL_METHODS = ("reset", "probabilities", "initial_states", "probabilities_and_states", "watch")


def _equilibrium(rules: Rules, seed: int | None) -> Policy:
    from .solvers.equilibrium import Equilibrium  # loads Numba

    perfect_already = method_for(rules) in (Method.LUCK, Method.MINIMAX)
    return champion(rules, seed) if perfect_already else Equilibrium(rules, seed)


def _grandmaster(rules: Rules, seed: int | None) -> BasePolicy:
    """Only with `refill` does the champion leave enough for a search to find."""
    return searcher(rules, None, GRANDMASTER, seed) if rules.refill else champion(rules, seed)


_NAMED: dict[str, Callable[[Rules, int | None], BasePolicy]] = {
    "random": Uniform,
    "heuristic": Heuristic,
    "easy": partial(easier, "easy"),
    "medium": partial(easier, "medium"),
    "champion": champion,
    GRANDMASTER: _grandmaster,
    "rival": rival,
    "equilibrium": _equilibrium,
}
NAMES = tuple(_NAMED)


def load(name: str | PathLike[str], rules: Rules | None = None, seed: int | None = None) -> Agent:
    """An agent by its name, a Bot by its file or its run's folder, or what `module:factory` makes.

    The names are random, heuristic, easy, medium, champion, grandmaster, rival and equilibrium. Without `rules`, a Bot
    plays by its own and the others by the defaults. The grandmaster is one step of search on top of whoever plays as
    the champion. It plays only the match format that it was loaded for.

    Where the rules have no champion or rival, another agent plays, with a warning. So it does for the grandmaster
    without `refill`. The `fallback` of what is returned names that agent, and is otherwise None.
    """
    if rules is not None:
        checked_rules(rules)
    if path := bot_path(name):
        bot = Bot.read(path, seed)
        if rules:
            bot.require_rules(rules)
        return bot
    name, rules = str(name), rules or Rules()
    if name.lower() not in _NAMED:
        return _OwnAgent(name, rules, seed)
    agent = _NAMED[name.lower()](rules, seed)
    agent.fallback = fallback(name, rules)
    if agent.fallback:
        notes = {
            "rival": f"No rival ships for these rules, so {agent.fallback} plays.",
            GRANDMASTER: f"The grandmaster plays only with refill, so {agent.fallback} plays.",
        }
        warnings.warn(notes.get(name.lower()) or str(fallback_note(rules)), NoChampion, stacklevel=2)
    return agent


def bot_path(name: str | PathLike[str]) -> Path | None:
    """The file that a name stands for, or None if it names another kind of agent."""
    path = user_path(name)
    if isinstance(name, str) and (name.lower() in NAMES or (MODULE_AND_FACTORY.fullmatch(name) and not path.exists())):
        return None
    if path.is_dir():
        path /= "bot.onnx"
    if not path.is_file():
        way_out = Message("Check the path.") if path.suffix or len(path.parts) > 1 else suggestion(name, NAMES)
        raise CardTennisError("There is no agent or Bot file called {}. {}", repr(str(path)), way_out)
    return path


def rules_for(names: Iterable[str], options: Mapping[str, Any]) -> Rules:
    """The rules that these agents play by: the card rules of the first Bot among them, with the options on top."""
    paths = [path for name in names if (path := bot_path(name))]
    return (Bot.read(paths[0]).rules if paths else Rules()).replace(**options)


def files_of(names: Sequence[str]) -> list[Path]:
    """The files that these agents come from: Bots, and modules in the current folder."""
    bots = [path for name in names if (path := bot_path(name))]
    modules = [name.partition(":")[0] for name in names if MODULE_AND_FACTORY.fullmatch(name)]
    return bots + [Path(*module.split(".")).with_suffix(".py") for module in modules]


class _OwnAgent:
    """The agent that `module:factory` makes, under that name. Whatever it raises becomes a message that says where."""

    fallback = None

    def __init__(self, name: str, rules: Rules, seed: int | None) -> None:
        self.name, self.rules = name, rules
        module_name, factory_name = name.split(":")
        if str(Path.cwd()) not in sys.path:  # an installed command does not look there
            sys.path.append(str(Path.cwd()))
        module = self._call("could not be imported", importlib.import_module, module_name)
        if not callable(factory := getattr(module, factory_name, None)):
            raise CardTennisError(f"{module_name} has no function or class called {factory_name}. Check the name.")
        self.__wrapped__ = checked_agent(self._call("failed as factory(rules, seed)", factory, rules, seed), rules)
        self.thread_safe = getattr(self.__wrapped__, "thread_safe", False)
        self.fixed_shapes = getattr(self.__wrapped__, "fixed_shapes", False)
        self.affordable_points = affordable_points(self.__wrapped__)

    @property
    def ignores_score(self) -> bool:
        return declares(self.__wrapped__, "ignores_score")

    @property
    def left_right_symmetric(self) -> bool:
        return declares(self.__wrapped__, "left_right_symmetric")

    @property
    def state(self) -> Any:
        return self.__wrapped__.state  # type: ignore[attr-defined]

    @state.setter
    def state(self, state: Any) -> None:
        self.__wrapped__.state = state  # type: ignore[attr-defined]

    def __getattr__(self, method: str) -> Any:
        """It has the optional methods that the agent has."""
        if method not in _OPTIONAL_METHODS:
            raise AttributeError(method)
        return partial(self._call, f"failed in {method}()", getattr(self.__wrapped__, method))

    def act(self, observation: Observation) -> int:
        try:
            return self.__wrapped__.act(observation)
        except Exception as error:
            raise self._blame(f"failed {position(self.rules, observation['observation'])}", error) from error

    def _call(self, fault: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise self._blame(fault, error) from error

    def _blame(self, fault: str, error: Exception) -> CardTennisError:
        last = traceback.extract_tb(error.__traceback__)[-1]
        theirs = last.filename != __file__ and not last.filename.startswith("<")
        where = f" ({last.filename}, line {last.lineno})" if theirs else ""
        return CardTennisError(f"{self.name} {fault}: {type(error).__name__}: {error}{where}")
