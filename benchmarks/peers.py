"""Card Tennis beside its peers, in one run. Prints the table in docs/speed.md, which gives the method."""

import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

GAMES, REPEATS, SECONDS = 4096, 5, 1.0
Job = Callable[[], tuple[int, float]]  # does some steps; returns how many, and the seconds that count


def timed(work: Callable[[], int]) -> Job:
    def job() -> tuple[int, float]:
        start = time.perf_counter()
        return work(), time.perf_counter() - start

    return job


def aec(env: Any) -> Job:
    chance = random.Random(0).random
    env.reset(seed=0)

    def play() -> int:
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = observation["action_mask"].nonzero()[0]
                env.step(legal[int(chance() * len(legal))])
                steps += 1
        env.reset()
        return steps

    return timed(play)


def our_aec() -> Job:
    import card_tennis_env

    return aec(card_tennis_env.env())


def pettingzoo_leduc() -> Job:
    import pettingzoo

    return aec(pettingzoo.make("aec", "classic/leduc_holdem-v4"))


def openspiel_leduc() -> Job:
    import pyspiel

    game, chance = pyspiel.load_game("leduc_poker"), random.Random(0)

    def play() -> int:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                state.information_state_tensor(), state.legal_actions_mask()
                steps += 1
            state.apply_action(chance.choice(state.legal_actions()))
        return steps

    return timed(play)


def replayed(reset: Callable[[], Any], step: Callable[[Any, Any], Any], mask: Callable[[Any], Any], steps: int) -> Job:
    """Random legal actions are chosen once and then replayed, so that only the engine is timed."""
    generator, state, actions = np.random.default_rng(0), reset(), []
    for _ in range(steps):
        legal = np.asarray(mask(state))
        actions.append((legal * (1 + generator.random(legal.shape, np.float32))).argmax(axis=1))
        state = step(state, actions[-1])

    def job() -> tuple[int, float]:
        state, start = reset(), time.perf_counter()
        for action in actions:
            state = step(state, action)
        np.asarray(mask(state))  # waits for JAX
        return steps * len(actions[0]), time.perf_counter() - start

    return job


def our_batch(games: int = GAMES, threads: int = os.cpu_count() or 1) -> Job:
    from card_tennis_env import BatchEnv

    env, steps = BatchEnv(games, threads=threads), max(2**20 // games, 12)
    return replayed(lambda: env.reset(0), lambda _, action: env.step(action), lambda step: step.action_mask, steps)


def pgx_leduc() -> Job:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    start, advance = jax.jit(jax.vmap(env.init)), jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def step(state: Any, action: Any) -> Any:
        key, new = jax.random.split(state[1])
        return advance(state[0], action, jax.random.split(new, GAMES)), key

    key = jax.random.key(0)
    return replayed(
        lambda: (start(jax.random.split(key, GAMES)), key), step, lambda state: state[0].legal_action_mask, 100
    )


def writing_only() -> Job:
    """The limit: new arrays of our sizes, filled, with no game behind them."""
    from card_tennis_env import Rules, layout

    def write() -> int:
        np.empty((GAMES, layout(Rules()).size), np.float32).fill(1)
        np.empty((GAMES, 52), np.int8).fill(1)
        return GAMES

    return timed(write)


def our_training() -> Job:
    from card_tennis_training.ppo.setup import make_learner
    from card_tennis_training.recipes.config import Config, find_config
    from card_tennis_training.recipes.recipe import Recipe

    learner, rounds = make_learner(Recipe.from_config(Config.read(find_config("default")))), count()

    def one_round() -> int:
        done = next(rounds)
        return learner.learn(done)[0] - done

    return timed(one_round)


def stock_training() -> Job:
    """Default MaskablePPO on one Leduc game whose seats take turns in one trajectory, as in the tutorial."""
    import gymnasium
    import pettingzoo
    from sb3_contrib import MaskablePPO

    class Turns(gymnasium.Env):
        def __init__(self) -> None:
            self.game = pettingzoo.make("aec", "classic/leduc_holdem-v4")
            self.observation_space = self.game.observation_space("player_0")["observation"]
            self.action_space = self.game.action_space("player_0")

        def reset(self, seed: int | None = None, options: Any = None) -> Any:
            self.game.reset(seed)
            self.seen = self.game.last()[0]
            return self.seen["observation"], {}

        def step(self, action: int) -> Any:
            self.game.step(action)
            self.seen, *rest = self.game.last()
            return self.seen["observation"], *rest

        def action_masks(self) -> Any:
            return self.seen["action_mask"]

    model = MaskablePPO("MlpPolicy", Turns(), seed=0)
    return timed(lambda: model.learn(model.n_steps).num_timesteps)


def rate(call: str) -> float:
    """Steps a second, in a process of its own, so that no library's threads disturb another's."""
    done = subprocess.run([sys.executable, __file__, call], stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout.split()[-1])


def measure(job: Job) -> float:
    def once() -> float:
        steps, seconds = 0, 0.0
        while seconds < SECONDS:
            more, longer = job()
            steps, seconds = steps + more, seconds + longer
        return steps / seconds

    once()  # compiles, and warms the caches
    return statistics.median(once() for _ in range(REPEATS))


ROWS = [
    ("AEC env", our_aec, "PettingZoo's Leduc", pettingzoo_leduc),
    ("AEC env", our_aec, "OpenSpiel's Leduc, from Python", openspiel_leduc),
    ("`BatchEnv`, 4,096 games, all cores", our_batch, "Pgx's Leduc, on the CPU", pgx_leduc),
    ("`BatchEnv`, 4,096 games, one core", lambda: our_batch(threads=1), "only writing our arrays", writing_only),
    ("Training, steps learned from", our_training, "stock MaskablePPO on Leduc", stock_training),
]

if __name__ == "__main__" and len(sys.argv) > 1:
    row, column = map(int, sys.argv[1].split())
    print(measure(ROWS[row][column]()))
elif __name__ == "__main__":
    print("| Path | Steps a second | Peer | Its steps a second | Ratio |\n|---|--:|---|--:|--:|")
    for row, (path, _, peer, _) in enumerate(ROWS):
        ours, theirs = rate(f"{row} 1"), rate(f"{row} 3")
        print(f"| {path} | {ours:,.0f} | {peer} | {theirs:,.0f} | {ours / theirs:.3g} |", flush=True)
