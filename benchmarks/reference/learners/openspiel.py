"""OpenSpiel's NFSP and Deep CFR, in their PyTorch versions, on the game that card_tennis_env.openspiel registers.

Each solver is an OpenSpiel policy, which `from_openspiel` makes an agent, one position at a time. A reading asks for
millions of positions, so here the same networks take them in batches. A test has the two ways agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pyspiel
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.pytorch import deep_cfr, dqn, nfsp
from torch import nn

import card_tennis_env.openspiel  # noqa: F401  # registers the game
from card_tennis_env import Rules, layout
from card_tennis_env.game.actions import action_count

from .base import Finish

EPISODES_AT_ONCE = 50
MEMORY = 100_000  # rows in each buffer. Both solvers shuffle a whole buffer for each batch, so more would slow them.


def game_for(rules: Rules) -> pyspiel.Game:
    return pyspiel.load_game("card_tennis", rules.unusual)


class BySeat(nn.Module):
    """NFSP has one network for the server, and one for the receiver."""

    def __init__(self, rules: Rules, server: nn.Module, receiver: nn.Module) -> None:
        super().__init__()
        self.server, self.receiver = server, receiver
        self.serving = layout(rules).start["serving"]

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        serving = observations[:, self.serving, None] > 0
        if serving.all():  # a reading asks for one depth of the tree at a time
            return self.server(observations)
        if not serving.any():
            return self.receiver(observations)
        return torch.where(serving, self.server(observations), self.receiver(observations))


class NfspPlayer(nfsp.NFSP):
    @property
    def average_network(self) -> nn.Module:
        return self._avg_network


class NfspSolver(policy.Policy):
    """Two NFSP agents that play each other. As a policy, it is their average strategy."""

    def __init__(self, rules: Rules, settings: "Nfsp", seed: int) -> None:
        super().__init__(game_for(rules), [0, 1])
        self.rules = rules
        self.env = rl_environment.Environment(self.game)
        self.env.seed(seed)
        self.players = [
            NfspPlayer(
                seat,
                layout(rules).size,
                action_count(rules),
                list(settings.hidden),
                reservoir_buffer_capacity=MEMORY,
                replay_buffer_capacity=MEMORY,
                anticipatory_param=settings.anticipation,
                optimizer_str=settings.optimiser,
                rl_learning_rate=settings.learning_rate,
                sl_learning_rate=settings.learning_rate,
                batch_size=settings.batch_size,
                learn_every=settings.learn_every,
                update_target_network_every=settings.target_every,
                min_buffer_size_to_learn=settings.least_rows,
                epsilon_start=0.06,
                epsilon_end=0.001,
                seed=10 * seed + 5 * seat,  # it uses the next few numbers too
            )
            for seat in (0, 1)
        ]

    def play_episode(self) -> None:
        step = self.env.reset()
        while not step.last():
            step = self.env.step([self.players[step.current_player()].step(step).action])
        for player in self.players:
            player.step(step)

    def action_probabilities(self, state: pyspiel.State, player_id: int | None = None) -> dict[int, float]:
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": {seat: state.information_state_tensor()}, "legal_actions": {seat: legal}}
        step = rl_environment.TimeStep({**seen, "current_player": seat}, None, None, None)
        with self.players[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            chances = self.players[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}

    def network(self) -> nn.Module:
        return BySeat(self.rules, *(player.average_network for player in self.players))


class Nfsp(NamedTuple):
    """The defaults are those of OpenSpiel's example for Leduc poker."""

    hidden: tuple[int, ...] = (128,)
    optimiser: str = "sgd"
    learning_rate: float = 0.01
    anticipation: float = 0.1
    batch_size: int = 128
    learn_every: int = 64
    target_every: int = 19_200
    least_rows: int = 1000  # in a buffer, before it is learned from

    def network(self, rules: Rules) -> nn.Module:
        return BySeat(rules, *(dqn.MLP(layout(rules).size, self.hidden, action_count(rules)) for _ in range(2)))

    def learn(self, rules: Rules, seconds: float, seed: int) -> Iterator[Finish]:
        solver = NfspSolver(rules, self, seed)
        while True:
            for _ in range(EPISODES_AT_ONCE):
                solver.play_episode()
            yield solver.network


class DeepCfrSolver(deep_cfr.DeepCFRSolver):
    """`solve` taken apart, so that it can be stopped by the clock."""

    def __init__(self, rules: Rules, settings: "DeepCfr", seed: int) -> None:
        super().__init__(
            game_for(rules),
            policy_network_layers=settings.hidden,
            advantage_network_layers=settings.hidden,
            num_traversals=settings.traversals,
            learning_rate=settings.learning_rate,
            batch_size_advantage=settings.batch_size,
            batch_size_strategy=settings.batch_size,
            memory_capacity=MEMORY,
            policy_network_train_steps=settings.policy_steps,
            advantage_network_train_steps=settings.advantage_steps,
            reinitialize_advantage_networks=settings.afresh,
            seed=10 * seed,  # it uses the next number too
        )

    def iterate(self) -> None:
        for player in (0, 1):
            for _ in range(self._num_traversals):
                self._traverse_game_tree(self._root_node, player)
            if self._reinitialize_advantage_networks:
                self._reinitialize_advantage_network(player)
            self._learn_advantage_network(player)
        self._iteration += 1

    def network(self) -> nn.Module:
        """Fit the average strategy, from scratch, as `solve` does at its end."""
        self._reinitialize_policy_network()
        self._learn_strategy_network()
        return self._policy_network.model[:-1]  # without the softmax


class DeepCfr(NamedTuple):
    """The defaults are those of OpenSpiel's example."""

    hidden: tuple[int, ...] = (64,)
    traversals: int = 375
    learning_rate: float = 1e-3
    batch_size: int = 256
    advantage_steps: int = 375
    policy_steps: int = 2500
    afresh: bool = True  # whether each iteration starts the advantage networks again

    def network(self, rules: Rules) -> nn.Module:
        return deep_cfr.MLP(layout(rules).size, self.hidden, action_count(rules)).model

    def learn(self, rules: Rules, seconds: float, seed: int) -> Iterator[Finish]:
        solver = DeepCfrSolver(rules, self, seed)
        while True:
            solver.iterate()
            yield solver.network
