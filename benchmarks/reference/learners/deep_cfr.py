"""Deep CFR with external sampling (Brown, Lerer, Gross and Sandholm, 2019), on many deals at once.

The networks go on from their last weights, where the paper starts them afresh: that would take most of the time.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor, nn

from card_tennis_env import BatchStep, Rules
from card_tennis_env.engine.batch import Branches

from .fitting import Fitted, Reservoir, legal_only, sampled

SERVER, RECEIVER = 0, 1


class Settings(NamedTuple):
    traversals: int = 256  # deals for each player in an iteration
    reuse: float = 2  # after a traversal, a network is fitted to this many rows for each step that it took
    batch_size: int = 512
    learning_rate: float = 3e-3  # falls to 0 over the run
    memory: int = 2_000_000  # rows in each reservoir


def regret_matching(advantages: Tensor, masks: Tensor) -> Tensor:
    """Chances in proportion to the positive advantages. If there is none, the best action has them all."""
    advantages = legal_only(advantages, masks)
    positive, best = advantages.relu(), nn.functional.one_hot(advantages.argmax(dim=1), masks.shape[1])
    total = positive.sum(dim=1, keepdim=True)
    return torch.where(total > 0, positive / total, best)


def advantage_loss(outputs: Tensor, masks: Tensor, regrets: Tensor, iterations: Tensor) -> Tensor:
    """Here and below, a row counts in proportion to the number of its iteration, as in linear CFR."""
    return (masks * (outputs - regrets) ** 2).sum(dim=1) @ iterations / iterations.sum()


def strategy_loss(logits: Tensor, masks: Tensor, strategies: Tensor, iterations: Tensor) -> Tensor:
    errors = nn.functional.cross_entropy(legal_only(logits, masks), strategies, reduction="none")
    return errors @ iterations / iterations.sum()


class DeepCfr:
    def __init__(self, rules: Rules, memory: int) -> None:
        self.advantages = [Fitted(rules, Reservoir(memory), advantage_loss) for _ in (SERVER, RECEIVER)]
        self.average = Fitted(rules, Reservoir(memory), strategy_loss)
        self.iteration, self.steps = 1.0, 0

    @torch.no_grad()
    def traverse(self, games: Branches, step: BatchStep, traverser: int) -> Tensor:
        """What each game is worth to the traverser, who tries every legal action. The other player samples one."""
        observations, masks = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        mover, iterations = step.player[0], torch.full((len(masks),), self.iteration)
        strategies = regret_matching(self.advantages[mover].network(observations), masks)
        if mover != traverser:
            self.average.memory.add(observations, masks, strategies, iterations)
            return self._after(games, sampled(strategies), traverser)

        rows, actions = masks.nonzero(as_tuple=True)
        values = torch.zeros(masks.shape)
        values[rows, actions] = self._after(games.fork(rows.numpy()), actions, traverser)
        expected = (strategies * values).sum(dim=1)
        self.advantages[mover].memory.add(observations, masks, masks * (values - expected[:, None]), iterations)
        return expected

    def _after(self, games: Branches, actions: Tensor, traverser: int) -> Tensor:
        step = games.step(actions.numpy())
        self.steps += len(actions)
        values, (going_on,) = torch.tensor(step.rewards[:, traverser]), (~step.done).nonzero()
        if len(going_on):
            later = BatchStep._make(field[going_on] for field in step)
            values[going_on] = self.traverse(games.fork(going_on), later, traverser)
        return values


def learn(rules: Rules, steps: int, seed: int, **changes: float) -> Iterator[tuple[int, nn.Module]]:
    settings = Settings(**changes)
    torch.manual_seed(seed)
    solver, deals = DeepCfr(rules, settings.memory), Branches(settings.traversals, seed, **rules.options)
    while solver.steps < steps:
        learning_rate = settings.learning_rate * (1 - solver.steps / steps)
        for player in (SERVER, RECEIVER):
            before = solver.steps
            solver.traverse(deals, deals.reset(servers=SERVER), player)
            updates = ceil(settings.reuse * (solver.steps - before) / settings.batch_size)
            for part in (solver.advantages[player], solver.average):
                part.fit(updates, settings.batch_size, learning_rate)
        solver.iteration += 1
        yield solver.steps, solver.average.network
