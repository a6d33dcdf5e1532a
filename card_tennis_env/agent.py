"""What an agent is, and how it is asked. It only ever gets copies, so one that edits its input harms nothing."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from itertools import accumulate
from math import ceil
from os import PathLike
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .game.errors import CardTennisError, IllegalAction, Message
from .game.rules import Rules
from .observation import Observation
from .text import position

Floats = NDArray[np.float32]
Masks = NDArray[np.int8]
Flags = NDArray[np.bool_]
States = NDArray[Any]  # [row, ...]: what an agent remembers of each game
_SUM_TOLERANCE = 1e-3  # wide enough for half precision, too narrow to hide a lost action
_FIXED_SIZES = (1, 8, 32, 128, 512, 1024, 2048, 4096)  # of the batches for an agent that sets `fixed_shapes`


class Agent(Protocol):
    """Anything whose `act(observation)` picks an action. It may add `reset(seed)` and `probabilities`.

    With `probabilities` it promises to need no memory. Without, it sees whole matches in order, each after a `reset`.
    A `card_tennis_agents.RecurrentPolicy` keeps its memory in an array, and is also shown each finished point.
    """

    def act(self, observation: Observation) -> int: ...


AgentOrName = Agent | str | PathLike[str]  # an agent, its name, or a Bot's path


def name_of(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def may_remember(agent: object) -> bool:
    return is_recurrent(agent) or not hasattr(agent, "probabilities")


def is_recurrent(agent: object) -> bool:
    """Whether it remembers through a state that its seat keeps, and takes observations with the last point."""
    return hasattr(agent, "probabilities_and_states")


def needs_copies(agent: object) -> bool:
    """Whether it may remember within itself, and so needs a copy for each game."""
    return may_remember(agent) and not is_recurrent(agent)


def checked_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise CardTennisError(f'rules is a Rules, such as Rules(ties="good") or TASKS["small"], not {rules!r}.')
    return rules


def checked_agent(agent: Any, rules: Rules) -> Agent:
    """The agent, if it is one, and was not made for other card rules."""
    checked_rules(rules)
    if not callable(getattr(agent, "act", None)):
        raise CardTennisError(
            f"An agent has an act() method, and {agent!r} has none. Get one from card_tennis_agents.load(name, rules)."
        )
    if hasattr(agent, "require_rules"):
        agent.require_rules(rules)
    elif isinstance(getattr(agent, "rules", None), Rules):
        require_same_cards(agent, agent.rules, rules)
    return agent


def checked_opponent(opponent: AgentOrName | None, rules: Rules) -> Agent | None:
    """Return the agent that an environment's `opponent` means.

    Names and paths are read by `card_tennis_agents.load`. That package lies above this one, hence an entry point.
    """
    if not isinstance(opponent, str | PathLike):
        return None if opponent is None else checked_agent(opponent, rules)
    for loader in entry_points(group="card_tennis.agents", name="load"):
        return checked_agent(loader.load()(opponent, rules), rules)
    raise CardTennisError(
        f"This install of card-tennis has no entry point with which to load the opponent {str(opponent)!r}. "
        "Install it again with pip, or pass opponent=card_tennis_agents.load(name, rules)."
    )


def require_same_cards(agent: object, made_for: Rules, rules: Rules) -> None:
    own, asked = made_for.cards_only.options, rules.cards_only.options
    if differences := [name for name in own if own[name] != asked[name]]:
        raise CardTennisError(
            "{} was made for {}. Play it by its own rules, or load or train an agent for these.",
            name_of(agent),
            Message.joined([Message("{}={}, not {}", name, own[name], asked[name]) for name in differences]),
        )


def reseed(agent: object, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)


def checked_action(agent: Agent, rules: Rules, vector: Floats, mask: Masks) -> int:
    """The action that the agent's `act` picks, if it is legal."""
    action: Any = agent.act({"observation": vector.copy(), "action_mask": mask.copy()})
    try:
        number: int = action.__index__()
    except (AttributeError, TypeError):
        number = -1
    if not (0 <= number < len(mask) and mask.item(number)):
        raise _blame(agent, f"chose the illegal action {action!r}", rules, vector, mask)
    return number


def checked_probabilities(agent: Any, rules: Rules, observations: Floats, masks: Masks) -> Floats:
    """The agent's probabilities, if each row is a distribution over the legal actions."""
    (rows,) = _in_its_shapes(_probabilities, agent, observations, masks)
    return _distributions(agent, rules, observations, masks, rows)


def checked_turn(agent: Any, rules: Rules, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
    """A recurrent agent's probabilities, checked likewise, and its next states."""
    rows, states = _in_its_shapes(_probabilities_and_states, agent, observations, masks, states)
    return _distributions(agent, rules, observations, masks, rows), states


def checked_initial_states(agent: Any, count: int, generator: np.random.Generator) -> States:
    states = np.array(agent.initial_states(count, generator))
    if states.ndim < 2 or len(states) != count or states.dtype.kind not in "biuf":
        raise CardTennisError(
            f"{name_of(agent)} gave initial states of {states.dtype} in the shape {states.shape}. "
            f"They must be an array of numbers, with a row for each of the {count} games."
        )
    return states


def _distributions(agent: Any, rules: Rules, observations: Floats, masks: Masks, rows: Floats) -> Floats:
    """A row that is off only by rounding is scaled to sum to 1, as it is when the agent plays.

    Over the shots of a point, the missing share would otherwise count as a loss.
    """
    legal: Floats = rows * masks
    sums = legal @ np.ones(masks.shape[1], np.float32)
    sound = np.abs(sums - 1) < _SUM_TOLERANCE
    if not sound.all() or legal.min(initial=0) < 0:
        row = int(np.argmin(sound & (legal >= 0).all(axis=1)))
        finite = np.isfinite(rows[row]).all()
        fault = "are not a distribution over the legal actions" if finite else "hold NaN or infinity"
        raise _blame(agent, f"gave probabilities that {fault}", rules, observations[row], masks[row])
    legal /= sums[:, None]
    return legal


def _probabilities(agent: Any, observations: Floats, masks: Masks) -> tuple[Floats]:
    return (_shaped_like(masks, agent.probabilities(observations.copy(), masks.copy()), agent),)


def _probabilities_and_states(agent: Any, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
    answer = agent.probabilities_and_states(observations.copy(), masks.copy(), states.copy())
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise CardTennisError(f"{name_of(agent)} must return a pair from probabilities_and_states.")
    after = np.asarray(answer[1])
    if after.shape != states.shape or not np.can_cast(after.dtype, states.dtype, "same_kind"):
        raise CardTennisError(
            f"{name_of(agent)} was given states of {states.dtype} in the shape {states.shape}, and returned "
            f"{after.dtype} in the shape {after.shape}. They must stay as initial_states made them."
        )
    return _shaped_like(masks, answer[0], agent), after.astype(states.dtype)


def _shaped_like(masks: Masks, probabilities: Any, agent: object) -> Floats:
    rows = np.asarray(probabilities, np.float32)
    if rows.shape != masks.shape:
        raise CardTennisError(f"{name_of(agent)} gave probabilities of shape {rows.shape}, not {masks.shape}.")
    return rows


def _in_its_shapes(ask_for: Callable[..., Sequence[Any]], agent: Any, *inputs: NDArray[Any]) -> Sequence[Any]:
    """For an agent that is compiled anew for each size of batch, a batch is padded with copies of its last row."""
    rows, parts = len(inputs[0]), []
    if not (rows and getattr(agent, "fixed_shapes", False)):
        return ask_for(agent, *inputs)
    for first in range(0, rows, _FIXED_SIZES[-1]):
        count = min(rows - first, _FIXED_SIZES[-1])
        padded = first + np.minimum(np.arange(_FIXED_SIZES[bisect_left(_FIXED_SIZES, count)]), count - 1)
        parts.append([answer[:count] for answer in ask_for(agent, *(array[padded] for array in inputs))])
    return [np.concatenate(answers) for answers in zip(*parts, strict=True)]


def sample(probabilities: Floats, draws: Floats) -> NDArray[np.int64]:
    """An action for each row, given a uniform draw for each."""
    totals = np.cumsum(probabilities, axis=1)
    # Above zero and at most the total, so an action with probability 0 is never drawn.
    marks = (1 - draws[:, None]) * totals[:, -1:]
    return (totals >= marks).argmax(axis=1)


def sample_one(agent: Any, rules: Rules, vector: Floats, mask: Masks, generator: np.random.Generator) -> int:
    """What `sample` picks for one row, in a third of the time: with so few numbers, each NumPy call counts."""
    rows = np.asarray(agent.probabilities(vector[None].copy(), mask[None].copy()), np.float32)
    if rows.shape == (1, len(mask)):
        (legal,) = mask.nonzero()
        shares = rows.take(legal).tolist()
        totals = list(accumulate(shares))
        if totals and abs(totals[-1] - 1) < _SUM_TOLERANCE and min(shares) >= 0:
            mark = (1 - generator.random(None, np.float32)) * totals[-1]  # above zero, as in `sample`
            return legal.item(bisect_left(totals, mark))
    probabilities = checked_probabilities(agent, rules, vector[None], mask[None])  # which names the fault
    return int(sample(probabilities, generator.random(1, np.float32))[0])


def sample_evenly(mask: Masks, generator: np.random.Generator) -> int:
    """What `sample_one` picks if every legal action is as likely as any other."""
    (legal,) = mask.nonzero()
    return legal.item(ceil((1 - generator.random(None, np.float32)) * len(legal)) - 1)


def _blame(agent: object, fault: str, rules: Rules, vector: Floats, mask: Masks) -> IllegalAction:
    legal = np.flatnonzero(mask).tolist()
    return IllegalAction(f"{name_of(agent)} {fault}. The position: {position(rules, vector)}. Legal: {legal}.")
