"""Rules of thumb, checked by making the champion always keep one, or never. See docs/results/strength.md."""

from collections.abc import Callable

import numpy as np

from card_tennis_agents import evaluate, exploit, load
from card_tennis_agents.baselines import good_shots, normalised
from card_tennis_agents.policy import Policy
from card_tennis_env import BatchEnv, Rules, layout
from card_tennis_env.agent import Floats, Masks, sample
from card_tennis_env.game.actions import action_count, aim_of, rank_index_of

PLAN, ACTIONS = layout(Rules()), np.arange(action_count(Rules()))
RANK, AIM = rank_index_of(Rules(), ACTIONS), aim_of(ACTIONS)
Habit = Callable[[Floats, Masks], Masks]  # from observations and good shots, to the shots that keep it


def highest(observations: Floats, good: Masks) -> Masks:
    return (good * RANK).max(axis=1, keepdims=True) == RANK


def lowest(observations: Floats, good: Masks) -> Masks:
    return np.where(good, RANK, 13).min(axis=1, keepdims=True) == RANK


def no_ace(observations: Floats, good: Masks) -> Masks:
    return good & (RANK < 12)


def shorter_hand(observations: Floats, good: Masks) -> Masks:
    sizes = PLAN.part(observations, "sizes")[:, 1]
    return sizes[:, AIM] < sizes[:, 1 - AIM]


HABITS = [
    ("Serve your highest card", "clay", [0], highest),
    ("Return with your highest card", "clay", [1], highest),
    ("Return to the shorter hand", "clay", [1], shorter_hand),
    ("After the return, aim at the shorter hand", "clay", range(2, 12), shorter_hand),
    ("Do not return with an ace", "grass", [1], no_ace),
    ("On shot 2, play your lowest good card", "grass", [2], lowest),
]


class Bent(Policy):
    """The champion, made to keep a habit or to break it wherever it has the choice."""

    def __init__(self, rules: Rules, shots: list[int], habit: Habit, keeps: bool) -> None:
        super().__init__(rules)
        self.champion, self.shots, self.habit, self.keeps = load("champion", rules), shots, habit, keeps

    def choices(self, observations: Floats, masks: Masks) -> tuple[Masks, Masks]:
        """The rows with a choice, and the shots left to them."""
        good = good_shots(self.rules, observations, masks) > 0
        left = good & (self.habit(observations, good) == self.keeps)
        due = np.isin((PLAN.part(observations, "shot_ranks") > 0).sum(axis=1), self.shots)
        return due & left.any(axis=1) & (left != good).any(axis=1), left

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        probabilities, (rows, left) = (
            self.champion.probabilities(observations, masks),
            self.choices(observations, masks),
        )
        probabilities[rows] = normalised((probabilities[rows] + 1e-20) * left[rows])
        return probabilities


def share_kept(always: Bent) -> str:
    env, generator, kept = BatchEnv(4096, **always.rules.options), np.random.default_rng(0), []
    step = env.reset()
    for _ in range(100):
        probabilities, (rows, left) = always.champion.probabilities(*step[:2]), always.choices(*step[:2])
        kept += (probabilities * left)[rows].sum(axis=1).tolist()
        step = env.step(sample(probabilities, generator.random(len(probabilities), np.float32)))
    return f"{np.mean(kept):.0%} of {len(kept):,}"


print("| Habit | Surface | The champion keeps it | Points against it, if never kept | Exploitability, if always kept |")
print("|---|---|--:|--:|--:|")
for title, surface, shots, habit in HABITS:
    rules = Rules(surface=surface)
    always, never = (Bent(rules, shots, habit, keeps) for keeps in (True, False))
    rate = evaluate(never, never.champion, rules, precision=0.001, matches=0).point_win_rate
    gap = exploit(always, rules, precision=0.0003).value
    cells = f"{rate.value:.1%} ±{100 * rate.margin:.1f}", f"{100 * gap.value:.2f} ±{100 * gap.margin:.2f}"
    print("|", " | ".join([title, surface, share_kept(always), *cells]), "|", flush=True)
