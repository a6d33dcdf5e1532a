"""A model of the user's own, as an agent or as a Bot."""

import warnings
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.files.paths import AnyPath, names_a_folder, require_writable, user_path
from card_tennis_agents.measure.positions import real_positions, real_turns
from card_tennis_agents.players.bot import Bot, RecurrentBot
from card_tennis_agents.players.policy import Policy
from card_tennis_agents.players.recurrent import RecurrentPolicy
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks, States

from .choosers import WAY_OUT, Chooser
from .fitting import at_rest, chooser_for
from .states import InRows

_FROM_ZERO = "If the model starts from a state other than zeros, let a method initial_state(count) return that state."


def as_agent(model: Any, rules: Rules, seed: int | None = None, *, env: Any = None) -> Policy | Any:
    """A Stable-Baselines3 model or a torch module as an agent for these rules, which plays only legal actions.

    A Stable-Baselines3 model chooses by its own `predict`; DQN and QR-DQN play their best legal action. A module takes
    a batch of observation vectors, and perhaps their masks, and returns a logit for each action or (logits, values).
    The model is not copied, so the agent goes on learning with it. It runs in eval mode and without gradients.

    `RecurrentPPO` becomes a `RecurrentPolicy`, as does a module whose `forward` also takes a `state` and returns the
    next one last, and any model that reads the observations of `last_point=True`. Any other becomes a `Policy`.

    `env` is the one that the model was trained in, if it no longer holds it. Its `VecNormalize` becomes part of the
    agent. A model that cannot be matched is refused with a `CardTennisError`.
    """
    chooser = chooser_for(model, rules, env)
    if in_rows := _in_rows(chooser, rules):
        return _RecurrentAgent(in_rows, type(model).__name__, rules, seed)
    return _ModelAgent(chooser, type(model).__name__, rules, seed)


def export_bot(model: Any, rules: Rules, path: AnyPath, *, env: Any = None, force: bool = False) -> None:
    """Write a model as a Bot for these rules. `model` and `env` are as for `as_agent`.

    Nothing is written unless the Bot plays as the model itself does, on thousands of positions from real matches.
    A model that remembers is followed through those matches turn by turn, and its states must agree too.
    Without `force`, the only file that is replaced is a Bot that this function wrote.
    """
    from .onnx_model import require_match, unchecked_model  # as_agent does without onnx

    file = user_path(path)
    if names_a_folder(path):
        raise CardTennisError(f"{path} is a folder. Name a file in it.")
    if file.exists() and not force and not _holds_nothing_else(file):
        raise CardTennisError(f"{file} exists, and would be lost. Choose another name, or pass force=True.")
    require_writable(file.parent)
    chooser = deepcopy(chooser_for(model, rules, env)).cpu().float()
    in_rows = _in_rows(chooser, rules)
    content = unchecked_model(in_rows or chooser, rules, {"source": type(model).__name__})
    left_out = f"A Bot holds only torch's work, and so leaves out {' and '.join(sorted(chooser.untraced))}."
    cause = f"{left_out} {WAY_OUT}" if chooser.untraced else _FROM_ZERO if chooser.recurrent else ""
    with at_rest(chooser):
        if in_rows:
            observations, masks, before, expected, tied, after = _own_play(in_rows, rules)
            exported, states = RecurrentBot(content, "The export").probabilities_and_states(observations, masks, before)
            scale = 1 + np.abs(after)  # a count may grow large, and its rounding with it
            require_match(states / scale, after / scale, cause, "states")
        else:
            observations, masks = real_positions(rules)
            expected, tied = chooser.ask(observations, masks)[0], chooser.tied(observations, masks)
            exported = Bot(content, "The export").probabilities(observations, masks)
        drops_values = chooser.drops_values(observations, masks)
    require_match(exported[~tied], expected[~tied], cause)
    if chooser.untraced:
        warnings.warn(f"{left_out} That changed nothing in the {(~tied).sum():,} positions tried.", stacklevel=2)
    if drops_values:
        warnings.warn(
            "VecNormalize is set for testing, which hides whether rewards were normalised in training, so the Bot has "
            "no value output. For one, export with its training and norm_reward as they were in training.",
            stacklevel=2,
        )
    write_whole(file, content)


def _own_play(in_rows: InRows, rules: Rules) -> list[NDArray[Any]]:
    """For each of many turns: the observation, mask and state, and the model's probabilities, tie and next state.

    The model gets its state back just as it gave it. A Bot that agrees at every one of these turns, from a state of
    zeros on, is faithful. Left to carry its own state, it could drift away by rounding alone.
    """
    (observations, masks), chooser = real_turns(rules), in_rows.chooser
    games, state, turns = masks.shape[1], None, []
    before = np.zeros(in_rows.initial_states(games).shape, np.float32)
    for position in zip(observations, masks, strict=True):
        tied = chooser.tied(*position, state)
        probabilities, state = chooser.ask(*position, state)
        after = in_rows.for_a_bot(state, games).numpy()
        turns.append((*position, before, probabilities, tied, after))
        before = after
    return [np.concatenate(column) for column in zip(*turns, strict=True)]


def _holds_nothing_else(file: Path) -> bool:
    """Whether it is an earlier export, or as empty as a temporary file."""
    with suppress(CardTennisError):
        return not file.stat().st_size or "source" in Bot.read(file).metadata
    return False


class _ModelAgent(Policy):
    """Not thread safe: each call switches the model to eval mode and back, and SB3 keeps its last distribution."""

    def __init__(self, chooser: Chooser, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._chooser, self.name = chooser, name

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        with at_rest(self._chooser.module):
            return self._chooser.ask(observations, masks)[0]


class _RecurrentAgent(RecurrentPolicy):
    def __init__(self, in_rows: InRows, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._in_rows, self.name = in_rows, name

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        with at_rest(self._in_rows.chooser.module):
            return self._in_rows.initial_states(count).cpu().numpy()

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        self._check_batch(observations, masks)
        with at_rest(self._in_rows.chooser.module):
            return self._in_rows.ask(observations, masks, states)


def _in_rows(chooser: Chooser, rules: Rules) -> InRows | None:
    """For a chooser that a `Policy` cannot stand for."""
    if not (chooser.recurrent or chooser.last_point):
        return None
    with at_rest(chooser):
        return InRows(chooser, *real_positions(rules, last_point=True))
