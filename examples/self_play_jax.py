"""Self-play PPO in JAX, in one file to copy. It writes its exploitability curve, for `card-tennis plot`.

    python self_play_jax.py --task small --steps 2e6
    card-tennis plot self_play_jax.csv runs/small --y exploitability

One network plays both seats. An update, from dealing the cards to the optimiser's last step, is one compiled call.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers
from pgx.experimental import auto_reset

from card_tennis_agents import Policy, exploit
from card_tennis_env import Rules
from card_tennis_env.jax import CardTennis, State, make

GAMES, ROLLOUT = 1024, 16  # games played at once, and shots in each between updates
EPOCHS, BATCH_SIZE, HIDDEN = 2, 1024, 128
LEARNING_RATE = 3e-3  # falls to 0 over the run
GAE_LAMBDA, CLIP, ENTROPY = 0.9, 0.2, 0.06
EVALUATIONS = 10

Layers = list[tuple[jax.Array, jax.Array]]  # weights and biases
Network = dict[str, Layers]  # the actor and the critic


def new_layers(key: jax.Array, inputs: int, outputs: int) -> Layers:
    shapes, draw = [(inputs, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, outputs)], jax.nn.initializers.lecun_uniform()
    return [(draw(jax.random.fold_in(key, index), shape), jnp.zeros(shape[1])) for index, shape in enumerate(shapes)]


def forward(layers: Layers, rows: jax.Array) -> jax.Array:
    *hidden, (last_weights, last_biases) = layers
    for weights, biases in hidden:
        rows = jax.nn.relu(rows @ weights + biases)
    return rows @ last_weights + last_biases


@jax.jit
def log_policy(network: Network, observations: jax.Array, masks: jax.Array) -> jax.Array:
    # Not -inf, which would put NaN into the entropy.
    return jax.nn.log_softmax(jnp.where(masks, forward(network["actor"], observations), -1e9))


def value(network: Network, observations: jax.Array) -> jax.Array:
    """What the point is worth to the mover, from -1 to 1."""
    return forward(network["critic"], observations)[..., 0]


class Trained(Policy):
    """The network as an agent, for `exploit`, `evaluate` and the other environments."""

    fixed_shapes = True  # so it is given only a few sizes of batch: JAX compiles anew for each

    def __init__(self, rules: Rules, network: Network) -> None:
        super().__init__(rules)
        self.network = network

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return np.exp(np.asarray(log_policy(self.network, observations, masks)))


def play(env: CardTennis, network: Network, state: State, key: jax.Array) -> tuple[State, list[jax.Array]]:
    """Play on from `state`. Returns the last state, and what to learn from, with a row for each shot."""

    def shoot(state: State, key: jax.Array) -> tuple[State, Any]:
        choice, deals = jax.random.split(key)
        log_probs = log_policy(network, state.observation, state.legal_action_mask)
        actions = jax.random.categorical(choice, log_probs)
        after = jax.vmap(auto_reset(env.step, env.init))(state, actions, jax.random.split(deals, GAMES))
        rows = jnp.arange(GAMES)
        shot = state.observation, state.legal_action_mask, actions, log_probs[rows, actions]
        return after, (shot, after.rewards[rows, state.current_player], after.terminated)

    def look_back(later: tuple[jax.Array, jax.Array], now: tuple[jax.Array, ...]) -> tuple[Any, jax.Array]:
        (next_value, next_advantage), (reward, over, own_value) = later, now
        # The players alternate, so what is good for the next mover is as bad for this one. Without this sign, the
        # loser's shots would be credited with the winner's reward.
        advantage = reward - ~over * (next_value + GAE_LAMBDA * next_advantage) - own_value
        return (own_value, advantage), advantage

    state, (shots, rewards, over) = jax.lax.scan(shoot, state, jax.random.split(key, ROLLOUT))
    values, last = value(network, shots[0]), (value(network, state.observation), jnp.zeros(GAMES))
    _, advantages = jax.lax.scan(look_back, last, (rewards, over, values), reverse=True)
    return state, [jax.lax.collapse(column, 0, 2) for column in (*shots, advantages, advantages + values)]


def loss(network: Network, batch: list[jax.Array]) -> jax.Array:
    observations, masks, actions, old_log_probs, advantages, returns = batch
    log_probs = log_policy(network, observations, masks)
    ratio = jnp.exp(log_probs[jnp.arange(len(actions)), actions] - old_log_probs)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    return (-gain - ENTROPY * entropy + 0.5 * (value(network, observations) - returns) ** 2).mean()


def learn(env: CardTennis, updates: int, seed: int) -> Iterator[Network]:
    """Yield the network after each update."""
    batches = EPOCHS * GAMES * ROLLOUT // BATCH_SIZE  # in an update
    start, descend, network_of = optimizers.adam(lambda count: LEARNING_RATE * (1 - count / (updates * batches)))

    @jax.jit
    def update(optimiser: Any, state: State, key: jax.Array, number: int) -> tuple[Any, State]:
        playing, shuffling = jax.random.split(key)
        state, columns = play(env, network_of(optimiser), state, playing)
        order = jax.random.permutation(shuffling, jnp.indices((EPOCHS, GAMES * ROLLOUT))[1], axis=1, independent=True)

        def learn_from(batch: int, optimiser: Any) -> Any:
            rows = order.reshape(batches, BATCH_SIZE)[batch]
            gradient = jax.grad(loss)(network_of(optimiser), [column[rows] for column in columns])
            return descend(number * batches + batch, optimizers.clip_grads(gradient, 0.5), optimiser)

        return jax.lax.fori_loop(0, batches, learn_from, optimiser), state

    actor, critic, deals, key = jax.random.split(jax.random.key(seed), 4)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(deals, GAMES))
    inputs, actions = state.observation.shape[1], state.legal_action_mask.shape[1]
    optimiser = start({"actor": new_layers(actor, inputs, actions), "critic": new_layers(critic, inputs, 1)})
    for number in range(updates):
        optimiser, state = update(optimiser, state, jax.random.fold_in(key, number), number)
        yield jax.block_until_ready(network_of(optimiser))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", choices=["small", "medium", "full"], default="small")
    parser.add_argument("--steps", type=float, default=2e6, help="shots to learn from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="self_play_jax.csv")
    flags = parser.parse_args()

    env, updates = make(flags.task), max(round(flags.steps / (GAMES * ROLLOUT)), 1)
    due = set(np.geomspace(1, updates, EVALUATIONS).round())
    with flags.out.open("w", newline="", buffering=1) as file:
        curve, spent, started = csv.writer(file), 0.0, time.process_time()
        curve.writerow(["steps", "cpu_seconds", "exploitability", "ci95_low", "ci95_high"])
        for number, network in enumerate(learn(env, updates, flags.seed), start=1):
            if number in due:
                spent, steps = spent + time.process_time() - started, number * GAMES * ROLLOUT
                found = exploit(Trained(env.rules, network), env.rules, precision=0.005).value
                curve.writerow([steps, spent, found.value, found.low, found.high])
                print(f"{spent:6.1f} s {steps:>12,} shots: exploitable by {found.value:.2%}")
                started = time.process_time()  # the time to measure is not counted


if __name__ == "__main__":
    main()
