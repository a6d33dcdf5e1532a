"""The floors and ceilings: agents that do not learn, and what each task is worth to the server."""

import time

import numpy as np

from card_tennis_agents import Estimate, Policy, exploit, load
from card_tennis_agents.baselines import good_shots, normalised
from card_tennis_agents.estimates import Z95
from card_tennis_agents.exploitability.hidden_hands import Effort, WalkResult
from card_tennis_agents.measure.declarations import CheckedAgent
from card_tennis_agents.policy import declares
from card_tennis_agents.solvers.equilibrium import RECEIVER, SERVER, Tree, average_strategies
from card_tennis_agents.tree.best_response import Walk
from card_tennis_agents.tree.ranges import Weights, holdings
from card_tennis_agents.tree.sampling import Decisions, add_up
from card_tennis_env import TASKS, BatchEnv, Rules
from card_tennis_env.agent import Floats, Masks, checked_probabilities, sample

from .curves import EXACT
from .rows import Bracket, CurvePoint

FLOORS = ("random", "any good card", "heuristic")
SOLVED, UNSOLVED = ("small", "medium"), ("full", "default")  # a champion ships for the last two
CFR_ITERATIONS = 300
_PRECISION = {  # on the unsolved tasks; the more an agent mixes its shots, the longer an evaluation takes
    "random": {"full": 0.003, "default": 0.003},
    "any good card": {"full": 0.003, "default": 0.003},
    "heuristic": {"full": 0.002, "default": 0.0005},
    "champion": {"full": 0.0003, "default": 0.00005},
}
_EFFORT = Effort(8000, 30_000)
_POINTS, _POINTS_AT_ONCE = 20_000_000, 50_000


class AnyGoodCard(Policy):
    """Plays at random, but never misses when it could reply."""

    ignores_score = left_right_symmetric = True

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        good = good_shots(self.rules, observations, masks)
        return normalised(np.where(good.any(axis=1, keepdims=True), good, masks))


def curve_of(name: str, task: str) -> list[CurvePoint]:
    rules, precision = TASKS[task], EXACT if task in SOLVED else _PRECISION[name][task]
    agent = AnyGoodCard(rules) if name == "any good card" else load(name, rules)
    agent.thread_safe = False  # so that the benchmark keeps to one core
    return [CurvePoint(task, name, "", 0, 0, 0.0, *exploit(agent, rules, precision=precision).value)]


def solved(task: str) -> list[Bracket]:
    """Both ends are exact."""
    started, tree = time.process_time(), Tree(TASKS[task].cards_only)
    _, strategy = next(average_strategies(tree, CFR_ITERATIONS))
    seconds = round(time.process_time() - started, 1)
    low, high = 1 - tree.best_response(strategy, RECEIVER), tree.best_response(strategy, SERVER)
    return [Bracket(task, "tabular CFR", seconds, low, high)]


def bracketed(task: str) -> list[Bracket]:
    rules = TASKS[task].replace(match="point")
    return [Bracket(task, "champion", 0.0, *bracket(load("champion", rules), rules, _EFFORT, _POINTS))]


def bracket(agent: Policy, rules: Rules, effort: Effort, points: int) -> tuple[float, float]:
    """In either seat, a best response wins what the agent would win from itself there, and the agent's regrets too.

    Both parts are sampled, so each is taken at the outer end of its 95% interval.
    """
    generator = np.random.default_rng(0)
    on_serve, on_return = _regrets_by_seat(agent, rules.cards_only, effort, generator)
    share = _servers_share(agent, rules, points, generator)
    return share.low - on_return.high, share.high + on_serve.high


def _regrets_by_seat(agent: Policy, rules: Rules, effort: Effort, generator: np.random.Generator) -> list[Estimate]:
    """The walk that `exploit` makes, with the server's and the receiver's regrets added up apart."""
    sample, shares = holdings(rules).sample(effort.holdings, generator)

    def by_seat(found: Decisions) -> Weights:
        regret = add_up(found.responders.holding, found.regret * found.responders.reach[:, None], len(sample))
        return np.stack([regret * (found.nodes.depth % 2 == seat) for seat in (SERVER, RECEIVER)])

    symmetric = declares(agent, "left_right_symmetric")
    checked = CheckedAgent(agent, rules, symmetric=symmetric)
    walk = Walk(checked, rules, effort.budget, symmetric, by_seat, root_budget=4 * effort.budget)
    regrets = np.stack([sum(below) for below in walk.run(sample, shares, generator) if below], axis=1)
    checked.check()
    all_holdings = len(sample) == len(holdings(rules).prior)
    return [WalkResult.of(regret, 0, all_holdings).estimate for regret in regrets]


def _servers_share(agent: Policy, rules: Rules, points: int, generator: np.random.Generator) -> Estimate:
    """In self-play. `evaluate` would play each deal twice, and cannot be asked for this figure's precision."""
    env, won = BatchEnv(_POINTS_AT_ONCE, **rules.options), 0
    for _ in range(points // _POINTS_AT_ONCE):
        step, playing, actions = env.reset(servers=SERVER), np.ones(env.num_envs, bool), np.zeros(env.num_envs, int)
        while playing.any():
            chances = checked_probabilities(agent, rules, step.observation[playing], step.action_mask[playing])
            actions[playing] = sample(chances, generator.random(len(chances), np.float32))
            step = env.step(actions, where=playing)
            won += int((step.point_winner == SERVER).sum())
            playing &= ~step.done
    share = won / points
    margin = Z95 * (share * (1 - share) / points) ** 0.5
    return Estimate(share, share - margin, share + margin)
