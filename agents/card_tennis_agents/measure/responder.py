"""A best response that plays. It solves the rest of the point from each position that it meets."""

from collections import defaultdict
from math import inf

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, BatchStep, Match, Rules, Side, layout
from card_tennis_env.agent import Floats, Masks, name_of
from card_tennis_env.engine.batch import Branches
from card_tennis_env.game.actions import action_count, card_of
from card_tennis_env.game.errors import whole_number
from card_tennis_env.observation import latest_shots, shots_played

from ..baselines import Uniform, good_shots
from ..methods import Method, method_for
from ..policy import Policy
from ..tree.best_response import shot_values
from ..tree.holdings import pack
from ..tree.nodes import MIDDLING_TREE, SMALL_TREE, plies, tree_size
from ..tree.sampling import EXACT
from .declarations import CheckedAgent, at_score, declares_ignoring_the_score
from .exploitability import require_best_response
from .leaks import OpenResponse
from .scores import AtScores, ScoreGroups, ScoreValues, opponents_scores

# On a large tree: how many of the agent's holdings a position is solved with, which sets both strength and cost.
_BUDGET = 400
_OPEN_DEALS_AT_ONCE = 200


def best_response(agent: Agent, rules: Rules, *, seed: int = 0) -> Policy:
    """The opponent whose winnings `exploit` measures: it knows the agent's strategy, but not its cards.

    It is exact on a small tree and with open hands. On a large tree it solves each new position from a sample of the
    agent's holdings, drawn by the `seed`, and keeps to that shot ever after. It goes on asking the agent as it plays,
    so the agent must not change.
    """
    require_best_response(agent, rules)
    seed = whole_number("seed", seed, 0)
    return Uniform(rules, seed) if method_for(rules) is Method.LUCK else Responder(agent, rules, seed)


class Responder(Policy):
    def __init__(self, agent: Agent, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.name = f"the best response to {name_of(agent)}"
        self.ignores_score = declares_ignoring_the_score(agent, rules)
        self._agent, self._groups = agent, None if self.ignores_score else ScoreGroups(agent, rules)
        self._sampling = np.random.default_rng(seed)  # apart from the draws of `act`, which `reset` seeds
        self._solved: dict[bytes, int] = {}  # the action for each position

        size = inf if rules.open_hands else tree_size(rules.cards_only, MIDDLING_TREE)
        self._budget = EXACT if size < inf else _BUDGET
        if size <= SMALL_TREE:  # at once, or each response in a long line of them would call on all before it
            for ply in plies(rules.cards_only):
                self.probabilities(*ply.nodes.observe(ply.movers.nodes, ply.movers.held))

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        good = good_shots(self.rules, observations, masks)
        actions, rows = masks.argmax(axis=1), np.flatnonzero(good.any(axis=1))  # one forced miss is as good as another
        positions = self._at_the_agents_score(observations[rows])
        keys = [row.tobytes() for row in np.rint(positions * layout(self.rules).scale).astype(np.int8)]
        if new := {key: row for row, key in enumerate(keys) if key not in self._solved}:
            unsolved = list(new.values())
            wins = np.where(good[rows[unsolved]], self._wins(positions[unsolved]), -inf)
            self._solved.update(zip(new, wins.argmax(axis=1).tolist(), strict=True))
        actions[rows] = [self._solved[key] for key in keys]
        return np.eye(masks.shape[1], dtype=np.float32)[actions]

    def _at_the_agents_score(self, observations: Floats) -> Floats:
        """The positions, each with the score that stands for the agent's."""
        if not (self._groups and len(observations)):
            return layout(self.rules).at_love_all(observations)
        scores = map(tuple, opponents_scores(self.rules, observations).tolist())
        agent_serves = (shots_played(self.rules, observations) % 2 == 1).tolist()
        return at_score(self.rules, observations, np.array(list(map(self._groups.first_like, scores, agent_serves))))

    def _wins(self, positions: Floats) -> NDArray[np.float64]:
        """[row, action]: what each good shot is worth. Positions of one score and depth are solved together."""
        rules, plan = self.rules, layout(self.rules)
        scores = map(tuple, positions[:, plan.score_columns].tolist())
        together = defaultdict[tuple[ScoreValues, int], list[int]](list)
        for row, score_and_depth in enumerate(zip(scores, shots_played(rules, positions).tolist(), strict=True)):
            together[score_and_depth].append(row)

        checked = CheckedAgent(self._agent, rules, ignores_score=self.ignores_score)
        wins = np.zeros((len(positions), action_count(rules)))
        for (score, depth), rows in together.items():
            agent, shots = AtScores(checked, rules, (score, score)), latest_shots(rules, positions[rows], depth)
            if rules.open_hands:
                wins[rows] = _open_shot_values(agent, rules.cards_only, shots, positions[rows])
            else:
                held = pack(positions[rows][:, plan.columns("hands")])
                wins[rows] = shot_values(agent, rules.cards_only, shots, held, self._budget, self._sampling)
        checked.check()
        return wins


def _open_shot_values(agent: Agent, rules: Rules, shots: NDArray[np.intp], positions: Floats) -> NDArray[np.float64]:
    """[row, action]: the chance of winning by each good shot, where these [row, shot] shots led to each position."""
    values = []
    for first in range(0, len(shots), _OPEN_DEALS_AT_ONCE):
        rows = slice(first, first + _OPEN_DEALS_AT_ONCE)
        games, step = _replayed(rules, shots[rows], positions[rows])
        as_responder, _ = OpenResponse(agent).try_shots(games, step, np.ones(games.num_envs), shots.shape[1])
        values.append(as_responder)
    return np.vstack(values)


def _replayed(rules: Rules, shots: NDArray[np.intp], positions: Floats) -> tuple[Branches, BatchStep]:
    """Games that stand at these open positions: the played cards go back into the hands, and are played again."""
    count, depth = shots.shape
    plan, players = layout(rules), ("opponent_hands", "hands") if depth % 2 else ("hands", "opponent_hands")
    dealt = positions[:, plan.columns(*players)].astype(np.intp).reshape(count, 2, -1)  # [row, server first, card]
    for number, actions in enumerate(shots.T):
        dealt[np.arange(count), number % 2, card_of(actions)] += 1
    rank_indices = np.resize(np.arange(rules.ranks), dealt.size).repeat(dealt.ravel())
    hands = rank_indices.reshape(count, 2 * len(Side), rules.hand_size).swapaxes(0, 1)

    games, before_the_serve = Branches(count, **rules.options), Match(rules, 0, server=0).view(0)
    no_stock, seeds = np.zeros((count, 0), np.intp), np.zeros(count, np.uint64)
    step = games.lay_out(before_the_serve, list(hands), no_stock, seeds)
    for actions in shots.T:
        step = games.step(actions)
    return games, step
