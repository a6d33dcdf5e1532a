"""What `train best` picks: the learner and its settings, from the rules and the time."""

from math import ceil
from typing import Any, NamedTuple

import psutil

from card_tennis_agents.methods import MOST_CARDS_IN_A_TREE, Method, method_for
from card_tennis_env import Rules

from .config import shipped_settings
from .recipe import POSITIONS_FOR_A_THREAD

USUAL_MINUTES = 5


class _Size(NamedTuple):
    """How large the tree learner's batches and network are, in a run of some length."""

    from_minutes: float
    batch_size: int
    hidden: tuple[int, ...]
    learning_rate: float


_SIZES_FOR_A_LARGE_GAME = (  # a smaller game keeps to the first
    _Size(0, 2048, (128, 64), 0.008),
    _Size(1, 4096, (128, 64), 0.008),
    _Size(2, 4096, (256, 128), 0.006),
    _Size(3, 8192, (256, 128), 0.006),
    _Size(15, 16384, (256, 128), 0.006),
)


def best_settings(rules: Rules, minutes: float, changes: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Return the settings, and why they were chosen. `changes` are the user's, which will go on top of them."""
    if not rules.classic:
        return shipped_settings("default"), "Using one round of PPO, as no training can beat luck."
    shared = {"seed": 0, "checkpoint_every": 1_000_000 * ceil(minutes), "evaluations": 10, "exploitability": False}
    if why := _why_ppo(rules, changes):
        settings = _for_sets(minutes) if rules.refill else _for_single_points(rules, minutes)
        return settings | shared, f"Using PPO, as {why}."
    if rules.refill:
        why = "Using the actor-critic, which learns to win sets with refill sooner than PPO."
        return _for_the_actor_critic(minutes) | shared, why
    why = "Using the tree learner, which works under these rules and comes closer to perfect play than PPO."
    return shared | _for_the_tree_learner(rules, minutes, _cores()), why


def _for_the_tree_learner(rules: Rules, minutes: float, cores: int) -> dict[str, Any]:
    large_game = rules.ranks >= 9 and rules.hand_size == MOST_CARDS_IN_A_TREE
    sizes = _SIZES_FOR_A_LARGE_GAME if large_game else _SIZES_FOR_A_LARGE_GAME[:1]
    size = [size for size in sizes if minutes >= size.from_minutes][-1]
    long_rallies = rules.ties == "good"
    needs_more_entropy = not large_game or (long_rallies and minutes < 2)
    mixes_little = large_game and not long_rallies and rules.surface != "grass"
    return {
        "learner": "tree",
        "threads": min(cores, size.batch_size // POSITIONS_FOR_A_THREAD),
        "hidden": size.hidden,
        "features": "full" if long_rallies else "basic",
        "temperature": 0.7 if mixes_little else 1.0,  # which drops the rare, poor shots that learning kept alive
        "averaging": 0.3,  # with less, some seeds end far from the centre that self-play circles
        "batch_size": size.batch_size,
        "learning_rate": size.learning_rate,
        "final_learning_rate": 0.0015 if long_rallies else 0,
        "entropy": 0.02 if needs_more_entropy else 0.01,
        "final_entropy": 0.0003 if minutes >= 2 else 0.0006,
        "exploration": 0.003,
    }


def _for_single_points(rules: Rules, minutes: float) -> dict[str, Any]:
    settings = shipped_settings("default")
    if minutes >= 10:
        settings |= {"hidden": [256, 128], "batch_size": 2048, "learning_rate": 3e-3}
    if rules.nothing_hidden:  # then mixing shots gains nothing
        settings |= {"temperature": 0.1}
    return settings


def _for_the_actor_critic(minutes: float) -> dict[str, Any]:
    """Return the champions' recipe, made smaller for a short run."""
    settings = shipped_settings("champion-refill-clay")
    if minutes < 3:
        settings |= {"hidden": [128, 64], "critic_hidden": [128, 64], "learning_rate": 6e-3}
        settings |= {"games": 1024, "rollout": 16, "batch_size": 1024}
    elif minutes < 10:
        settings |= {"batch_size": 2048}
    return settings


def _for_sets(minutes: float) -> dict[str, Any]:
    smaller = {"hidden": [128, 128], "batch_size": 2048, "learning_rate": 6e-3} if minutes < 10 else {}
    return shipped_settings("refill-sets") | {"temperature": 0.3} | smaller


def _why_ppo(rules: Rules, changes: dict[str, Any]) -> str | None:
    if str(changes.get("opponent", "self")).lower() != "self":
        return "each of the other learners plays only against itself"
    if str(changes.get("learner")).lower() == "ppo":
        return "you asked for it"
    if rules.refill or method_for(rules) is Method.TREE:
        return None
    if rules.open_hands:
        return "the tree learner needs hidden hands"
    return f"the tree learner needs hands of {MOST_CARDS_IN_A_TREE} cards at most"


def _cores() -> int:
    """Count the physical cores, but no more than this process may use."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else 256  # macOS has no such limit
    return min(psutil.cpu_count(logical=False) or psutil.cpu_count() or 1, allowed, 256)
