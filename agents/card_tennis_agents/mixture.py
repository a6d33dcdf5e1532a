"""An agent that is one of several, drawn anew for each point."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from card_tennis_env import Agent, CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks, States, checked_agent, checked_probabilities, may_remember, name_of
from card_tennis_env.observation import shots_played

from .policy import Policy, RecurrentPolicy, affordable_points, declares
from .positions import earlier_turns

_MULTIPLIER, _MODULUS = 48_271, 2**31 - 1  # Lehmer's generator, whose whole state is one number


class Mixture(Policy):
    """Plays each point as one of the `agents`, drawn by the `weights`, which are scaled to add up to 1.

    That is not the same as averaging their probabilities: each agent also counts by how likely it was to play the
    mixture's earlier shots of the point. The agents need `probabilities`, and no memory. The `rules` are theirs, unless
    given. With `refill` an observation does not tell those earlier turns, so the result is a `RecurrentPolicy`.
    """

    name = "the mixture"

    def __new__(
        cls, agents: Sequence[Agent], weights: ArrayLike, *, rules: Rules | None = None, seed: int | None = None
    ) -> Any:
        rules = _common_rules(agents, rules)
        return RecurrentMixture(agents, weights, rules, seed) if rules.refill else super().__new__(cls)

    def __init__(
        self, agents: Sequence[Agent], weights: ArrayLike, *, rules: Rules | None = None, seed: int | None = None
    ) -> None:
        super().__init__(_common_rules(agents, rules), seed)
        self.agents, self.weights = tuple(agents), _checked_weights(weights, len(agents))
        self.thread_safe = all(getattr(agent, "thread_safe", False) for agent in agents)
        self.affordable_points = affordable_points(*agents)

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """What `__new__` is given for a copy."""
        return (self.agents, self.weights), {"rules": self.rules}

    @property
    def ignores_score(self) -> bool:
        return all(declares(agent, "ignores_score") for agent in self.agents)

    @property
    def left_right_symmetric(self) -> bool:
        return all(declares(agent, "left_right_symmetric") for agent in self.agents)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        likelihoods = self._likelihoods(observations)
        likelihoods[:, ~likelihoods.any(axis=0)] = self.weights[:, None]  # no member would have played its way here
        mixed = np.zeros(masks.shape, np.float32)
        for agent, shares in zip(self.agents, likelihoods / likelihoods.sum(axis=0), strict=True):
            if len(rows := np.flatnonzero(shares)):
                answers = checked_probabilities(agent, self.rules, observations[rows], masks[rows])
                mixed[rows] += shares[rows, None] * answers
        return mixed

    def _likelihoods(self, observations: Floats) -> NDArray[np.float64]:
        """[member, row]: the chance that it is drawn, and plays the mover's earlier shots."""
        likelihoods = np.repeat(self.weights[:, None], len(observations), axis=1)
        if not self.rules.classic:  # all shots are alike, so it cannot matter who played the earlier ones
            return likelihoods
        for rows, earlier, masks, actions in earlier_turns(self.rules, observations):
            for agent, own in zip(self.agents, likelihoods, strict=True):
                if len(live := np.flatnonzero(own[rows])):
                    answers = checked_probabilities(agent, self.rules, earlier[live], masks[live])
                    own[rows[live]] *= answers[np.arange(len(live)), actions[live]]
        return likelihoods


class RecurrentMixture(RecurrentPolicy):
    """A `Mixture` whose state is the draw that picks its agent for this point."""

    name = Mixture.name

    def __init__(self, agents: Sequence[Agent], weights: ArrayLike, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self.agents, self.weights = tuple(agents), _checked_weights(weights, len(agents))
        self.affordable_points = affordable_points(*agents)

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return generator.integers(1, _MODULUS, size=(count, 1))

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        observations = observations[:, : layout(self.rules).size]
        new_point = shots_played(self.rules, observations) < 2
        draws = np.where(new_point, states[:, 0] * _MULTIPLIER % _MODULUS, states[:, 0])
        members = np.searchsorted(self.weights.cumsum()[:-1], draws / _MODULUS)
        mixed = np.empty(masks.shape, np.float32)
        for member in np.unique(members).tolist():
            rows = members == member
            mixed[rows] = checked_probabilities(self.agents[member], self.rules, observations[rows], masks[rows])
        return mixed, draws[:, None]


def _common_rules(agents: Sequence[Any], given: Rules | None) -> Rules:
    """Rules that all the agents play by. `random` plays by any, so the first agent's need not be the ones."""
    if not isinstance(agents, list | tuple) or not agents:
        raise CardTennisError('agents is a list of agents, such as [load("heuristic"), load("random")].')
    own = [agent.rules for agent in agents if isinstance(getattr(agent, "rules", None), Rules)]
    first, *others = [given] if given is not None else own or [Rules()]
    for rules in (first, *others):
        with suppress(CardTennisError):
            return _checked_members(agents, rules)
    return _checked_members(agents, first)  # which names the fault


def _checked_members(agents: Sequence[Any], rules: Rules) -> Rules:
    for agent in agents:
        if may_remember(checked_agent(agent, rules)):
            raise CardTennisError(
                f"{name_of(agent)} has no probabilities(observations, masks), or keeps a state. "
                "A mixture takes only agents that play each point afresh, such as a Policy."
            )
    return rules


def _checked_weights(weights: ArrayLike, count: int) -> NDArray[np.float64]:
    given = np.asarray(weights, object)
    if given.shape != (count,) or not all(isinstance(weight, Real) for weight in given):
        raise CardTennisError(f"weights needs a number for each of the {count} agents, not {weights!r}.")
    numbers = given.astype(np.float64)
    if not (np.isfinite(numbers).all() and numbers.min() >= 0 and numbers.any()):
        raise CardTennisError(f"weights must be finite, not negative and not all 0, unlike {numbers.tolist()}.")
    return numbers / numbers.sum()
