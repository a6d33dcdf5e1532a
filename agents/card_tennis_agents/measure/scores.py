"""The exploitability of an agent that reads the score: a mean over the scores that its matches pass through.

Both players see the score, so each score is a game of its own, with its own best response.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from math import hypot
from typing import Any

import numpy as np

from card_tennis_env import Agent, Observation, Rules, layout
from card_tennis_env.agent import Floats, Masks, checked_probabilities, name_of
from card_tennis_env.observation import shots_played

from ..baselines import Heuristic, good_shots
from ..estimates import Estimate, t95
from ..policy import declares
from ..positions import example_positions
from .declarations import TOLERANCE, at_score
from .duel import Duel
from .leaks import STAGES, Exploitability, Leak, worst

ScoreValues = tuple[float, ...]  # the layout's `score_columns`, from the agent's side
ScorePair = tuple[ScoreValues, ScoreValues]  # where the agent serves, and where it returns

_FROM_THE_OTHER_SIDE = [1, 0, 3, 2, 5, 4, 6]  # points, games and sets by player, and then the tiebreak
_TEST_POSITIONS = 256  # on serve, and on return: two scores are alike if the agent plays all these alike
_FEWEST_PAIRS, _MOST_PAIRS = 128, 4096  # of matches, to draw the scores from
_DRAWS_A_PAIR = 16
_FEWEST_RESPONSES, _MOST_RESPONSES = 16, 256
_MOST_POSITIONS = 5e7  # that the agent is asked about: some minutes


class AtScores:
    """Plays at love-all as the agent does at other scores: one for its serve, and one for its return."""

    def __init__(self, agent: Any, rules: Rules, scores: ScorePair) -> None:
        self._agent, self._rules, self._scores = agent, rules, scores
        self.name = name_of(agent)
        self.thread_safe = getattr(agent, "thread_safe", False)
        self.fixed_shapes = getattr(agent, "fixed_shapes", False)
        self.left_right_symmetric = declares(agent, "left_right_symmetric")
        self.batch_sizes: list[int] = []

    def moved(self, observations: Floats) -> Floats:
        """The observations as the agent is shown them."""
        serving = layout(self._rules).part(observations, "serving") > 0
        return at_score(self._rules, observations, np.where(serving, *self._scores))

    def act(self, observation: Observation) -> int:
        return self._agent.act({**observation, "observation": self.moved(observation["observation"][None])[0]})

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self.batch_sizes.append(len(masks))
        return self._agent.probabilities(self.moved(observations), masks)


class ScoreGroups:
    """Groups the scores at which an agent plays alike, so that one best response serves each group."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self._agent, self._rules = agent, rules
        self._positions = {serving: _test_positions(rules, serving) for serving in (True, False)}
        self._by_play: dict[tuple[bool, int], ScoreValues] = {}
        self._by_score: dict[tuple[bool, ScoreValues], ScoreValues] = {}

    def first_like(self, score: ScoreValues, serving: bool) -> ScoreValues:
        """The score that stands for this one's group: the first of them that was asked about."""
        if (serving, score) not in self._by_score:
            observations, masks = self._positions[serving]
            moved = at_score(self._rules, observations, np.array(score))
            play = np.rint(checked_probabilities(self._agent, self._rules, moved, masks) / TOLERANCE)
            self._by_score[serving, score] = self._by_play.setdefault((serving, hash(play.tobytes())), score)
        return self._by_score[serving, score]


def opponents_scores(rules: Rules, observations: Floats) -> Floats:
    """[row, column]: the score, as the mover's opponent is shown it."""
    return observations[:, layout(rules).score_columns[_FROM_THE_OTHER_SIDE]]


def respond_over_scores(
    respond: Callable[[Agent, float], Exploitability],
    agent: Agent,
    rules: Rules,
    precision: float,
    generator: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Exploitability:
    """Draw more and more scores, and respond at each that is unlike those before.

    `respond` takes the agent at one pair of scores, and about what share of the mean its result will have.
    """
    matches = int(np.clip((0.05 / precision) ** 2, _FEWEST_PAIRS, _MOST_PAIRS))
    draws = drawn_scores(agent, rules, matches, generator)
    groups, drawn, positions = ScoreGroups(agent, rules), Counter[ScorePair](), 0
    results: dict[ScorePair, Exploitability] = {}
    while True:
        more = slice(drawn.total(), max(2 * drawn.total(), _FEWEST_RESPONSES))
        for on_serve, on_return in draws[more]:
            drawn[groups.first_like(on_serve, serving=True), groups.first_like(on_return, serving=False)] += 1
        for scores in [scores for scores in drawn if scores not in results]:
            player = AtScores(agent, rules, scores)
            results[scores] = respond(player, max(drawn[scores] / drawn.total(), 1 / _FEWEST_RESPONSES))
            positions += sum(player.batch_sizes)
            spent = max(len(results) / _MOST_RESPONSES, positions / _MOST_POSITIONS)
            on_progress(min(spent, 1))

        value = _mean(list(results.values()), list(drawn.values()), matches)
        # While the draws fall into few groups, more are cheap, and may find a rare score where it plays badly.
        precise = value.margin <= precision and len(results) >= _FEWEST_RESPONSES
        if precise or spent >= 1 or drawn.total() == len(draws):
            return _combined(value, results, drawn, agent, rules)


class _ScoreKeeper(Heuristic):
    """Notes its opponent's score once in each point."""

    thread_safe = False

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.on_serve: list[Floats] = []
        self.on_return: list[Floats] = []

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        shots = shots_played(self.rules, observations)
        self.on_serve.append(opponents_scores(self.rules, observations[shots == 1]))
        self.on_return.append(opponents_scores(self.rules, observations[shots == 0]))
        return super().probabilities(observations, masks)


def drawn_scores(agent: Agent, rules: Rules, pairs: int, generator: np.random.Generator) -> list[ScorePair]:
    """Scores of the agent's serve in so many pairs of matches against `heuristic`, each with one for its return."""
    keeper = _ScoreKeeper(rules)
    list(Duel(agent, keeper, rules, pairs).play([np.random.SeedSequence(int(generator.integers(2**63)))]))
    on_serve = generator.choice(np.vstack(keeper.on_serve), _DRAWS_A_PAIR * pairs).tolist()
    on_return = generator.choice(np.vstack(keeper.on_return), _DRAWS_A_PAIR * pairs).tolist()
    return list(zip(map(tuple, on_serve), map(tuple, on_return), strict=True))


def _test_positions(rules: Rules, serving: bool) -> tuple[Floats, Masks]:
    """Different positions at love-all, in which the mover has a good shot."""
    observations, masks = example_positions(rules)
    observations = layout(rules).at_love_all(observations)
    in_its_seat = layout(rules).part(observations, "serving")[:, 0] == serving
    rows = np.flatnonzero(in_its_seat & good_shots(rules, observations, masks).any(axis=1))
    _, first = np.unique(observations[rows], axis=0, return_index=True)
    rows = rows[np.sort(first)[-_TEST_POSITIONS:]]
    return observations[rows], masks[rows]


def _mean(results: Sequence[Exploitability], draws: Sequence[int], matches: int) -> Estimate:
    """The interval allows for which matches were played, which scores were drawn, and each result's own error."""
    shares = np.array(draws) / sum(draws)
    values, _, highs = np.array([result.value for result in results]).T
    pruning = np.array([result.pruning_bound for result in results])  # a bias, which does not average out
    value = float(shares @ values)
    variance = shares @ (values - value) ** 2
    from_scores = t95(sum(draws)) * np.sqrt(variance / (sum(draws) - 1) + variance / matches)
    from_results = np.linalg.norm(shares * (highs - values - pruning))
    margin = float(shares @ pruning) + hypot(from_scores, from_results)
    return Estimate(value, max(value - margin, 0.0), value + margin)


def _combined(
    value: Estimate, results: dict[ScorePair, Exploitability], drawn: Counter[ScorePair], agent: Agent, rules: Rules
) -> Exploitability:
    pruning, by_stage, leaks = 0.0, dict[str, float](), list[Leak]()
    for scores, result in results.items():
        share = drawn[scores] / drawn.total()
        pruning += share * result.pruning_bound
        if result.by_stage:
            by_stage = {stage: by_stage.get(stage, 0) + share * result.by_stage[stage] for stage in STAGES}
        for leak in result.leaks:
            (observation,) = AtScores(agent, rules, scores).moved(leak.observation[None])
            leaks.append(leak._replace(observation=observation, weight=share * leak.weight))
    method = f"a best response at each of {drawn.total():,} pairs of scores, drawn from its matches against heuristic"
    return Exploitability(value, method, pruning, by_stage or None, worst(leaks))
