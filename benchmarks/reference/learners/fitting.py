"""What NFSP and Deep CFR share: memories of past play, and networks that are fitted to them."""

from collections.abc import Callable

import torch
from torch import Tensor

from card_tennis_env import Rules, layout
from card_tennis_env.game.actions import action_count
from examples.self_play_ppo import PPO, mlp


class Memory:
    """The latest `capacity` rows. A row has a value in each of several columns."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.seen = capacity, 0
        self.columns: list[Tensor] = []

    def add(self, *columns: Tensor) -> None:
        self.columns = self.columns or [new.new_empty(self.capacity, *new.shape[1:]) for new in columns]
        places = self.places(self.seen + torch.arange(len(columns[0])))
        kept = places < self.capacity
        for column, new in zip(self.columns, columns, strict=True):
            column[places[kept]] = new[kept]
        self.seen += len(places)

    def places(self, numbers: Tensor) -> Tensor:
        return numbers % self.capacity

    def sample(self, size: int) -> list[Tensor]:
        rows = torch.randint(min(self.seen, self.capacity), (size,))
        return [column.index_select(0, rows) for column in self.columns]


class Reservoir(Memory):
    """An even sample of all the rows that it was ever given."""

    def places(self, numbers: Tensor) -> Tensor:
        drawn = (torch.rand(len(numbers), dtype=torch.float64) * (numbers + 1)).long()
        return torch.where(numbers < self.capacity, numbers, drawn)


class Fitted:
    """A network with an output for each action, as large as the example's, and the memory that it learns from."""

    def __init__(self, rules: Rules, memory: Memory, loss: Callable[..., Tensor]) -> None:
        """`loss` takes the network's outputs for the memory's first column, and then the other columns."""
        self.network = mlp(layout(rules).size, PPO.hidden, action_count(rules))
        self.memory, self._loss = memory, loss
        self._optimiser = torch.optim.Adam(self.network.parameters(), fused=True)

    def fit(self, updates: int, batch_size: int, learning_rate: float) -> None:
        self._optimiser.param_groups[0]["lr"] = learning_rate
        for _ in range(updates):
            observations, *others = self.memory.sample(batch_size)
            self._optimiser.zero_grad()
            self._loss(self.network(observations), *others).backward()
            self._optimiser.step()


def legal_only(outputs: Tensor, masks: Tensor) -> Tensor:
    return outputs.masked_fill(masks == 0, -1e9)


def sampled(chances: Tensor) -> Tensor:
    return torch.multinomial(chances, 1).squeeze(1)
