"""The task `adapt` with a recurrent network, in one file to copy.

    python adapt_gru.py --turns 4e6 --matches 256

A GRU reads each finished point, and learns to tell which player of the training half it faces. PPO learns how to change
the champion's play, given that guess. The agent is then scored, also on players whom it has never met.
"""

import argparse

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from card_tennis_agents import Population, RecurrentPolicy, adapt, load
from card_tennis_env import BatchEnv, layout

GAMES, ROLLOUT, BATCH_SIZE = 512, 32, 2048  # a rollout is in the learner's own turns
MEMORY, HIDDEN = 48, 128
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY = 2e-3, 0.7, 0.2, 0.003

POPULATION = Population("training")
RULES, PLAYERS = POPULATION.rules, len(POPULATION.names)
CHAMPION, USUAL = load("champion", RULES), layout(RULES).size  # the last point comes after the usual observation


class Reader(nn.Module):
    """The recurrent part: from finished points to a guess at the opponent."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(layout(RULES, last_point=True).size - USUAL, HIDDEN), nn.ReLU())
        self.gru, self.guess = nn.GRUCell(HIDDEN, MEMORY), nn.Linear(MEMORY, PLAYERS)
        self.gru.bias_hh.data[MEMORY : 2 * MEMORY] = 2  # the update gate: it starts out slow to forget

    def forward(self, observations: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        last_points = observations[:, USUAL:]
        states = torch.where(last_points.any(dim=1, keepdim=True), self.gru(self.encoder(last_points), states), states)
        return self.guess(states), states


class Player(nn.Module):
    """Adds to the champion's logits, so that it starts as a strong player and need only learn what to change."""

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(USUAL + PLAYERS + actions, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU()
        )
        self.sides, self.ranks, self.value = nn.Linear(HIDDEN, 4), nn.Linear(HIDDEN, RULES.ranks), nn.Linear(HIDDEN, 1)
        self.trust = nn.Parameter(torch.tensor(0.4))  # below 1, it explores shots that the champion seldom plays

    def forward(self, positions: Tensor, masks: Tensor, guesses: Tensor, advice: Tensor) -> tuple[Categorical, Tensor]:
        hidden = self.trunk(torch.cat([positions, guesses, advice], dim=1))
        # An action is a [hand, rank, aim]. With a term for its sides and one for its rank, like shots learn together.
        change = self.sides(hidden).view(-1, 2, 1, 2) + self.ranks(hidden).view(-1, 1, RULES.ranks, 1)
        logits = self.trust * (advice + 1e-20).log() + change.flatten(1)
        return Categorical(logits=logits.masked_fill(masks == 0, -1e9), validate_args=False), self.value(hidden)[:, 0]


class Learner(RecurrentPolicy):
    def __init__(self, actions: int) -> None:
        super().__init__(RULES)
        self.reader, self.player = Reader(), Player(actions)

    def look(self, observations: np.ndarray, masks: np.ndarray, states: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """The player's inputs, the logits of the guess, and the next states."""
        guesses, states = self.reader(torch.tensor(observations), states)
        positions = observations[:, :USUAL]
        advice = torch.tensor(CHAMPION.probabilities(positions, masks))
        return [torch.tensor(positions), torch.tensor(masks), guesses.detach().softmax(dim=1), advice], guesses, states

    def initial_states(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return np.zeros((count, MEMORY), np.float32)

    @torch.no_grad()
    def probabilities_and_states(self, observations, masks, states):
        inputs, _, states = self.look(observations, masks, torch.tensor(states))
        return self.player(*inputs)[0].probs.numpy(), states.numpy()


class Matches:
    """The learner's seat in many matches, against the population. `opponents` says who is in the other seat."""

    def __init__(self, seed: int) -> None:
        self.env = BatchEnv(GAMES, seed, reward="point", last_point=True, **RULES.options)
        self.generator = np.random.default_rng(seed)
        self.step, self.opponents = self.env.reset(), POPULATION.initial_states(GAMES, self.generator)
        self.play(np.zeros(GAMES, np.int64), moving=np.zeros(GAMES, bool))

    def play(self, actions: np.ndarray, moving: np.ndarray) -> tuple[Tensor, Tensor]:
        """Play on to the learner's next turn in every game. Returns its rewards, and which matches have ended."""
        rewards, ended = np.zeros(GAMES, np.float32), np.zeros(GAMES, bool)
        while True:
            self.step = step = self.env.step(actions, where=moving)
            rewards, ended, moving = rewards + step.rewards[:, 0], ended | step.done, step.player == 1
            self.opponents[step.done] = POPULATION.initial_states(step.done.sum(), self.generator)
            if not moving.any():
                return torch.tensor(rewards), torch.tensor(ended)
            turn = step.observation[moving], step.action_mask[moving], self.opponents[moving]
            probabilities, _ = POPULATION.probabilities_and_states(*turn)
            actions[moving] = Categorical(torch.tensor(probabilities), validate_args=False).sample().numpy()


def rollout(learner: Learner, matches: Matches, states: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    """What PPO learns from, with a row for each turn; the reader's loss; and its states at the end."""
    turns, wrong = [], 0.0
    for _ in range(ROLLOUT):
        inputs, guesses, states = learner.look(matches.step.observation, matches.step.action_mask, states)
        wrong += nn.functional.cross_entropy(guesses, torch.tensor(matches.opponents[:, 0])) / ROLLOUT
        with torch.no_grad():
            policy, values = learner.player(*inputs)
        actions = policy.sample()
        rewards, ended = matches.play(actions.numpy().copy(), moving=np.ones(GAMES, bool))
        states = states * ~ended[:, None]  # memory is wiped between matches
        turns.append((*inputs, actions, policy.log_prob(actions), values, rewards))
    *columns, values, rewards = map(torch.stack, zip(*turns, strict=True))

    # A shot is credited with its own point alone. The last turn only lends its value to the one before.
    advantages = torch.zeros_like(rewards)
    for t in reversed(range(ROLLOUT - 1)):
        future = values[t + 1] + GAE_LAMBDA * advantages[t + 1]
        advantages[t] = torch.where(rewards[t] == 0, future, rewards[t]) - values[t]
    return [column[:-1].flatten(0, 1) for column in (*columns, advantages, advantages + values)], wrong, states.detach()


def ppo_loss(player: Player, batch: list[Tensor]) -> Tensor:
    *inputs, actions, old_log_probs, advantages, returns = batch
    policy, values = player(*inputs)
    ratio = (policy.log_prob(actions) - old_log_probs).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return (-gain - ENTROPY * policy.entropy() + 0.25 * (values - returns) ** 2).mean()


def learn(turns: float, seed: int) -> Learner:
    torch.manual_seed(seed)
    matches, states = Matches(seed), torch.zeros(GAMES, MEMORY)
    learner, updates = Learner(matches.step.action_mask.shape[1]), max(int(turns / GAMES / ROLLOUT), 1)
    readers, players = torch.optim.Adam(learner.reader.parameters()), torch.optim.Adam(learner.player.parameters())
    for update in range(updates):
        rate = LEARNING_RATE * (1 - update / updates)
        readers.param_groups[0]["lr"], players.param_groups[0]["lr"] = 4 * rate, rate  # the reader takes fewer steps
        columns, wrong, states = rollout(learner, matches, states)
        descend(readers, wrong)
        for rows in torch.randperm(len(columns[0])).split(BATCH_SIZE):
            descend(players, ppo_loss(learner.player, [column[rows] for column in columns]))
        if update % 50 == 0:
            print(f"{update * GAMES * ROLLOUT:>11,} turns: the guess's cross-entropy is {wrong:.2f}", flush=True)
    return learner


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 0.5)
    optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=float, default=5e5, help="of the learner's, in training")
    parser.add_argument("--matches", type=int, default=64, help="against each opponent, in scoring")
    parser.add_argument("--held-out", action="store_true", help="also score on that half: leave it out while you tune")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # a hopeless shot gets a probability that small, and is then slow to add up
    result = adapt(learn(flags.turns, flags.seed), held_out=flags.held_out, matches=flags.matches)
    for name in ("training", "held_out", "lost_to_champion", "lost_to_baiter"):
        if score := getattr(result, name):
            print(f"{name:>16}: {score.value:.2%} ± {score.margin:.2%}")


if __name__ == "__main__":
    main()
