"""An agent of the user's own, named as `module:factory`."""

import importlib
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from card_tennis_env import CardTennisError, Observation, Rules
from card_tennis_env.agent import checked_agent
from card_tennis_env.text import position

from .policy import declares

MODULE_AND_FACTORY = re.compile(r"[^\W\d][\w.]*:[^\W\d]\w*")
_OPTIONAL_METHODS = ("reset", "probabilities", "initial_states", "probabilities_and_states", "watch")


class OwnAgent:
    """The agent that `module:factory` makes, under that name. Whatever it raises becomes a message that says where."""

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
