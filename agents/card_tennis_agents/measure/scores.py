"""An agent that reads the score: the scores that it meets, which of them it plays alike, and its play at one."""

import numpy as np

from card_tennis_env import Agent, Rules, layout
from card_tennis_env.agent import (
    Floats,
    Masks,
    checked_probabilities,
)
from card_tennis_env.observation import shots_played

from ..baselines import Heuristic, good_shots
from ..policy import declares
from ..positions import example_positions
from .declarations import TOLERANCE, Proxy, at_score
from .duel import Duel

ScoreValues = tuple[float, ...]  # the layout's `score_columns`, from the agent's side
ScorePair = tuple[ScoreValues, ScoreValues]  # where the agent serves, and where it returns

_FROM_THE_OTHER_SIDE = [1, 0, 3, 2, 5, 4, 6]  # points, games and sets by player, and then the tiebreak
_TEST_POSITIONS = 256  # on serve, and on return: two scores are alike if the agent plays all these alike
_DRAWS_A_PAIR = 16


class AtScores(Proxy):
    """Plays at love-all as the agent does at other scores: one for its serve, and one for its return."""

    def __init__(self, agent: Agent, rules: Rules, scores: ScorePair) -> None:
        super().__init__(agent, rules)
        self._scores = scores
        self.left_right_symmetric = declares(agent, "left_right_symmetric")
        self.batch_sizes: list[int] = []

    def moved(self, observations: Floats) -> Floats:
        """The observations as the agent is shown them."""
        serving = layout(self.rules).part(observations, "serving") > 0
        return at_score(self.rules, observations, np.where(serving, *self._scores))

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
