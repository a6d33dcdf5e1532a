"""What an agent is, and how any agent is asked for a batch of actions."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .encoding.observation import Observation
from .game.errors import CardTennisError, IllegalAction
from .game.rules import Rules
from .render.text import position

Floats = NDArray[np.float32]
Masks = NDArray[np.int8]


class Agent(Protocol):
    """Anything that picks an action. It may add `reset(seed)` and `probabilities(observations, masks)`."""

    def act(self, observation: Observation) -> int: ...


def name_of(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def checked_agent(agent: Any, rules: Rules) -> Agent:
    if not callable(getattr(agent, "act", None)):
        raise CardTennisError(
            f"An agent has an act() method, and {agent!r} has none. Get one from card_tennis_agents.load(name, rules)."
        )
    if hasattr(agent, "require_rules"):
        agent.require_rules(rules)
    return agent  # type: ignore[no-any-return]


def reseed(agent: object, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)


def choose(
    agent: Agent, rules: Rules, observations: Floats, masks: Masks, generator: np.random.Generator
) -> NDArray[np.int64]:
    """A legal action for each row: in one call if the agent has `probabilities`, and otherwise in a loop."""
    if len(masks) and hasattr(agent, "probabilities"):
        return sample(chances(agent, rules, observations, masks), generator.random(len(masks), np.float32))
    rows = zip(observations, masks, strict=True)
    return np.array([ask(agent, rules, {"observation": row, "action_mask": mask}) for row, mask in rows], np.int64)


def ask(agent: Agent, rules: Rules, observation: Observation) -> int:
    """The agent's action, if it is legal."""
    vector, mask = observation["observation"], observation["action_mask"]
    action: Any = agent.act({"observation": vector.copy(), "action_mask": mask.copy()})
    try:
        number: int = action.__index__()
    except (AttributeError, TypeError):
        number = -1
    if not (0 <= number < len(mask) and mask[number]):
        raise _blame(agent, f"chose the illegal action {action!r}", rules, vector, mask)
    return number


def chances(agent: Any, rules: Rules, observations: Floats, masks: Masks) -> Floats:
    """The agent's probabilities, if each row is a distribution over the legal actions."""
    rows = np.asarray(agent.probabilities(observations, masks), np.float32)
    if rows.shape != masks.shape:
        raise CardTennisError(f"{name_of(agent)} gave probabilities of shape {rows.shape}, not {masks.shape}.")
    legal: Floats = rows * masks
    sound = np.abs(legal @ np.ones(masks.shape[1], np.float32) - 1) < 1e-3
    if not sound.all() or legal.min(initial=0) < 0:
        row = int(np.argmin(sound & (legal >= 0).all(axis=1)))
        finite = np.isfinite(rows[row]).all()
        fault = "are not a distribution over the legal actions" if finite else "hold NaN or infinity"
        raise _blame(agent, f"gave probabilities that {fault}", rules, observations[row], masks[row])
    return legal


def sample(probabilities: Floats, draws: Floats) -> NDArray[np.int64]:
    """An action for each row, given a uniform draw for each."""
    totals = np.cumsum(probabilities, axis=1)
    # Above zero and at most the total, so an action with no chance is never drawn.
    marks = (1 - draws[:, None]) * totals[:, -1:]
    actions: NDArray[np.int64] = (totals >= marks).argmax(axis=1)
    return actions


def _blame(agent: object, fault: str, rules: Rules, vector: Floats, mask: Masks) -> IllegalAction:
    legal = np.flatnonzero(mask).tolist()
    return IllegalAction(f"{name_of(agent)} {fault}. The position: {position(rules, vector)}. Legal: {legal}.")
