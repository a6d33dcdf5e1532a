"""Card Tennis beside its peers, in one run. Prints the tables in docs/results/speed.md, which gives the method.

Name some rows to run only those. Each takes about twenty seconds. The two JAX rows use an accelerator if there is one,
and need only jax, pgx, gymnasium and pettingzoo:

    PYTHONPATH=. python benchmarks/peers.py --only jax jax-large
"""

import argparse
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

GAMES, VECTOR_GAMES, JAX_STEPS, REPEATS, SECONDS = 4096, 256, 32, 7, 1.0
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


def our_aec(**options: Any) -> Job:
    import card_tennis_env

    return aec(card_tennis_env.env(**options))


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


def random_legal(masks: Any, generator: np.random.Generator) -> Any:
    return (masks * (1 + generator.random(masks.shape, np.float32))).argmax(axis=1)


def replayed(reset: Callable[[], Any], step: Callable[[Any, Any], Any], mask: Callable[[Any], Any], steps: int) -> Job:
    """Random legal actions are chosen once and then replayed, so that only the engine is timed."""
    generator, state, actions = np.random.default_rng(0), reset(), []
    for _ in range(steps):
        actions.append(random_legal(np.asarray(mask(state)), generator))
        state = step(state, actions[-1])

    def job() -> tuple[int, float]:
        state, start = reset(), time.perf_counter()
        for action in actions:
            state = step(state, action)
        np.asarray(mask(state))  # waits for JAX
        return steps * len(actions[0]), time.perf_counter() - start

    return job


def our_batch(games: int = GAMES, threads: int = os.cpu_count() or 1, out: bool = False, compact: bool = False) -> Job:
    from card_tennis_env import BatchEnv

    def step(last: Any, action: Any) -> Any:
        return env.step(action, out=last if out else None)

    env = BatchEnv(games, threads=threads, compact=compact)
    return replayed(lambda: env.reset(0), step, lambda last: last.action_mask, max(2**20 // games, 12))


def vectorised(env: Any, games: int) -> tuple[Callable[[], Any], Callable[[Any, Any], Any]]:
    """How to reset and step many games of a Pgx environment. The state is theirs, and a random key."""
    import jax
    from pgx.experimental import auto_reset

    start, advance = jax.jit(jax.vmap(env.init)), jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def step(state: Any, action: Any) -> Any:
        key, new = jax.random.split(state[1])
        return advance(state[0], action, jax.random.split(new, games)), key

    key = jax.random.key(0)
    return lambda: (start(jax.random.split(key, games)), key), step


def pgx_leduc() -> Job:
    os.environ["JAX_PLATFORMS"] = "cpu"
    import pgx

    return replayed(*vectorised(pgx.make("leduc_holdem"), GAMES), lambda state: state[0].legal_action_mask, 100)


def inside_jit(ours: bool, games: int) -> Job:
    """Like `replayed`, but the whole loop is one compiled call, as Pgx's users write it."""
    import jax
    import pgx

    from card_tennis_env.jax import make

    reset, step = vectorised(make("full") if ours else pgx.make("leduc_holdem"), games)
    generator, first, actions = np.random.default_rng(0), reset(), []
    state = first
    for _ in range(JAX_STEPS):
        actions.append(random_legal(np.asarray(state[0].legal_action_mask), generator))
        state = step(state, actions[-1])
    actions = jax.device_put(np.stack(actions))

    @jax.jit
    def replay(state: Any, actions: Any) -> Any:
        return jax.lax.scan(lambda state, action: (step(state, action), None), state, actions)[0]

    def play() -> int:
        jax.block_until_ready(replay(first, actions))
        return actions.size

    return timed(play)


def writing_only() -> Job:
    """The limit: new arrays of our sizes, filled, with no game behind them."""
    from card_tennis_env import Rules, layout

    def write() -> int:
        np.empty((GAMES, layout(Rules()).size), np.float32).fill(1)
        np.empty((GAMES, 52), np.int8).fill(1)
        return GAMES

    return timed(write)


def our_gymnasium(opponent: str) -> Job:
    import gymnasium

    from card_tennis_agents import load

    env, chance = gymnasium.make("CardTennis-v0", opponent=load(opponent)), random.Random(0).random
    env.reset(seed=0)

    def play() -> int:
        (_, info), steps, over = env.reset(), 0, False
        while not over:
            legal = info["action_mask"].nonzero()[0]
            _, _, over, _, info = env.step(legal[int(chance() * len(legal))])
            steps += 1
        return steps

    return timed(play)


def in_a_vector(step: Callable[[Any], Any], masks: Callable[[], Any]) -> Job:
    generator = np.random.default_rng(0)

    def play() -> int:
        step(random_legal(masks(), generator))
        return VECTOR_GAMES

    return timed(play)


def our_make_vec() -> Job:
    import gymnasium

    from card_tennis_agents import load

    envs = gymnasium.make_vec("CardTennis-v0", VECTOR_GAMES, opponent=load("champion"))
    envs.reset(seed=0)
    return in_a_vector(envs.step, envs.action_masks)


def our_vec_env() -> Job:
    from sb3_contrib.common.maskable.utils import get_action_masks

    from card_tennis_training import make_vec_env

    env = make_vec_env(VECTOR_GAMES, "champion")
    env.reset()
    return in_a_vector(env.step, lambda: get_action_masks(env))


def our_recurrent_agent(as_a_bot: bool) -> Job:
    """`evaluate` in whole matches, on one thread. It counts points, which have about three steps each."""
    import torch

    from card_tennis_agents import evaluate, load
    from card_tennis_env import Rules, layout
    from card_tennis_training import as_agent, export_bot

    class Recurrent(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.cell, self.head = torch.nn.GRUCell(layout(Rules(), last_point=True).size, 64), torch.nn.Linear(64, 52)

        def forward(self, observation: Any, state: Any = None) -> Any:
            state = self.cell(observation, state)
            return self.head(state), state

    torch.manual_seed(0)
    torch.set_num_threads(1)
    agent, champion = as_agent(Recurrent(), Rules()), load("champion")
    if as_a_bot:
        with tempfile.TemporaryDirectory() as folder:
            export_bot(Recurrent(), Rules(), f"{folder}/bot.onnx")
            agent = load(f"{folder}/bot.onnx")
        agent.thread_safe = False
    return timed(lambda: evaluate(agent, champion, Rules(), precision=0.005, matches=0).points)


def rate(job: Job) -> float:
    """Steps a second, over one run."""
    steps, seconds = 0, 0.0
    while seconds < SECONDS:
        more, longer = job()
        steps, seconds = steps + more, seconds + longer
    return steps / seconds


def measure(job: Job) -> float:
    rate(job)  # compiles, and warms the caches
    return statistics.median(rate(job) for _ in range(REPEATS))


def jax_row(games: int) -> tuple[Any, ...]:
    ours, theirs = partial(inside_jit, True, games), partial(inside_jit, False, games)
    return f"JAX, `full`, {games:,} games", ours, "Pgx's Leduc, likewise inside `jit`", theirs


LEDUC, PGX = ("PettingZoo's Leduc", pettingzoo_leduc), ("Pgx's Leduc, on the CPU", pgx_leduc)
BATCH, ONE_THREAD = f"`BatchEnv`, {GAMES:,} games", partial(our_batch, threads=1)
EVALUATED = "`evaluate`, against `champion`, of a GRU of 64"
ROWS = {
    "aec": ("AEC env", our_aec, *LEDUC),
    "openspiel": ("AEC env", our_aec, "OpenSpiel's Leduc, from Python", openspiel_leduc),
    "game": ('AEC env, `match="game"`', partial(our_aec, match="game"), *LEDUC),
    "point": ('AEC env, `match="point"`', partial(our_aec, match="point"), *LEDUC),
    "random": ("Gymnasium, against `random`", partial(our_gymnasium, "random"), *LEDUC),
    "champion": ("Gymnasium, against `champion`", partial(our_gymnasium, "champion"), *LEDUC),
    "make-vec": ("`make_vec`, 256 games, against `champion`", our_make_vec, *LEDUC),
    "sb3": ("SB3's `VecEnv`, 256 games, against `champion`", our_vec_env, *LEDUC),
    "memory": (f"{EVALUATED} in torch, in points", partial(our_recurrent_agent, False), *LEDUC),
    "memory-bot": (f"{EVALUATED} as a Bot, in points", partial(our_recurrent_agent, True), *LEDUC),
    "pgx": (f"{BATCH}, all cores", our_batch, *PGX),
    "out": (f"{BATCH}, all cores, `out` arrays", partial(our_batch, out=True), *PGX),
    "compact": (f"{BATCH}, all cores, `out` arrays, compact", partial(our_batch, out=True, compact=True), *PGX),
    "threads": (f"{BATCH}, two threads", partial(our_batch, threads=2), "the same, one thread", ONE_THREAD),
    "limit": (f"{BATCH}, one core", ONE_THREAD, "only writing our arrays", writing_only),
    "jax": jax_row(GAMES),
    "jax-large": jax_row(16 * GAMES),
}
FIRST_STEPS = {
    "AEC env": "env = cards.env(); env.reset(); env.step(env.last()[0]['action_mask'].argmax())",
    "`BatchEnv`": "env = cards.BatchEnv(4096); env.step(env.reset().action_mask.argmax(axis=1))",
}


def serve(make: Callable[[], Job], pipe: Connection) -> None:
    job = make()
    while pipe.recv():
        pipe.send(rate(job))


def side_by_side(*makers: Callable[[], Job]) -> list[list[float]]:
    """[run][job]: steps a second.

    Each job has a process, so that no library's threads disturb another's. They take turns, so that a change in the
    machine's speed hits all alike.
    """
    context, pipes = multiprocessing.get_context("spawn"), []
    for make in makers:
        near, far = context.Pipe()
        context.Process(target=serve, args=(make, far), daemon=True).start()
        far.close()  # so that a job that dies is noticed
        pipes.append(near)

    def run(pipe: Connection) -> float:
        pipe.send(True)
        return pipe.recv()

    runs = [[run(pipe) for pipe in pipes] for _ in range(1 + REPEATS)]
    for pipe in pipes:
        pipe.send(False)
    return runs[1:]  # the first compiles, and warms the caches


def seconds_to_run(program: str, cache: str) -> float:
    command, start = [sys.executable, "-c", f"import card_tennis_env as cards; {program}"], time.perf_counter()
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
    return time.perf_counter() - start


def print_rows(names: list[str]) -> None:
    print("| Path | Steps a second | Peer | Its steps a second | Ratio | Range |\n|---|--:|---|--:|--:|--:|")
    for path, ours, peer, theirs in map(ROWS.get, names):
        runs = side_by_side(ours, theirs)
        our_rate, their_rate = np.median(runs, axis=0)
        ratios = [first / second for first, second in runs]
        ratio = f"{statistics.median(ratios):.3g} | {min(ratios):.3g} to {max(ratios):.3g}"
        print(f"| {path} | {our_rate:,.0f} | {peer} | {their_rate:,.0f} | {ratio} |", flush=True)
    if any(name.startswith("jax") for name in names):
        import jax

        print(f"\nThe JAX rows ran on: {jax.devices()[0].device_kind}, with JAX {jax.__version__}.")


def print_first_steps() -> None:
    print("\n| From Python's start to the first step | Cold cache | Warm cache |\n|---|--:|--:|")
    for path, program in FIRST_STEPS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = seconds_to_run(program, cache), seconds_to_run(program, cache)
        print(f"| {path} | {cold:.1f} s | {warm:.1f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    everything = [*ROWS, "first-run"]
    parser.add_argument("--only", nargs="+", choices=everything, default=everything, metavar="ROW", help="%(choices)s")
    chosen = parser.parse_args().only
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or the first job would take most of a GPU's memory
    if rows := [name for name in chosen if name in ROWS]:
        print_rows(rows)
    if "first-run" in chosen:
        print_first_steps()


if __name__ == "__main__":
    main()
