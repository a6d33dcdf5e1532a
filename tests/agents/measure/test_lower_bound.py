import numpy as np
import pytest

from card_tennis_agents import Policy, best_response, evaluate, exploit, load
from card_tennis_agents.baselines import good_shots, normalised
from card_tennis_agents.coach.search import Search
from card_tennis_agents.exploitability import lower_bound
from card_tennis_agents.exploitability.lower_bound import Played, gain_in, play, search_against
from card_tennis_env import CardTennisError, Match, Rules, layout, observe

GAME = Rules(refill=True, match="game")


class MissesLowBalls(Policy):
    """Plays as `heuristic`, but misses a ball below a six if it can."""

    def __init__(self, rules):
        super().__init__(rules)
        self.usual = load("heuristic", rules)

    def probabilities(self, observations, masks):
        low = layout(self.rules).part(observations, "ball")[:, :4].any(axis=1, keepdims=True)
        misses = low * (masks - good_shots(self.rules, observations, masks))
        usual = self.usual.probabilities(observations, masks)
        return normalised(np.where(misses.any(axis=1, keepdims=True), misses, usual))


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr(lower_bound, "_ROUND", dict.fromkeys(lower_bound._ROUND, 2))


@pytest.fixture
def light_search(monkeypatch):
    for name, value in {"_ROUNDS": (48,), "_BATCH": 200, "_MOST_BATCHES": 1}.items():
        monkeypatch.setattr(f"card_tennis_agents.coach.search.{name}", value)


@pytest.mark.slow
@pytest.mark.usefixtures("light_search")
def test_the_sum_of_the_gains_agrees_with_a_count_of_the_wins():
    search = Search(GAME, MissesLowBalls(GAME))
    played = [play(search, number, seed) for number, seed in enumerate(np.random.SeedSequence(0).spawn(200))]
    gaps = np.array([one.won - 0.5 - one.gains.sum() for one in played])
    noise = 2.5 * gaps.std() / np.sqrt(len(gaps))
    assert abs(gaps.mean()) < noise < gain_in(played, by_points=False).low


@pytest.mark.slow
@pytest.mark.parametrize(("name", "share_found"), [("heuristic", 0.6), ("equilibrium", None)])
def test_it_finds_no_more_than_a_true_best_response(name, share_found):
    rules = Rules(ranks=5, hand_size=2, match="point")
    agent = load(name, rules)
    true = exploit(agent, rules).value
    found = search_against(agent, rules, 0.01, 0, lambda share: None).value
    assert found.low <= true.high
    assert share_found is None or found.value > share_found * true.value


def test_the_interval_of_the_points_weighs_serve_and_return_equally():
    generator, held = np.random.default_rng(0), []
    for _ in range(400):
        points = generator.integers((30, 5), (60, 15), size=(16, 2))
        gains = generator.normal(points * (0.01, 0.09), 0.2 * np.sqrt(points))
        _, low, high = gain_in([Played(True, *match) for match in zip(gains, points, strict=True)], by_points=True)
        held.append(low < 0.05 < high)
    assert 0.92 < np.mean(held) < 0.98


@pytest.mark.usefixtures("short_rounds")
@pytest.mark.parametrize(
    ("rules", "unit"),
    [(GAME, "games"), (GAME.replace(match="point"), "points"), (Rules(hand_size=4, match="game"), "points")],
)
def test_exploit_gives_a_lower_bound_in_the_unit_that_counts(rules, unit):
    progress = []
    result = exploit(load("random", rules), rules, precision=0.5, on_progress=progress.append)
    assert (result.lower_bound, result.unit) == (True, unit)
    assert 0.9 < progress[-1] <= 1
    assert result.value.value > 0


@pytest.mark.slow
@pytest.mark.usefixtures("short_rounds")
def test_threads_do_not_change_the_figure():
    agent, values = load("heuristic", GAME), set()
    for agent.thread_safe in (True, False):
        values.add(exploit(agent, GAME, precision=0.5).value)
    assert len(values) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("light_search")
@pytest.mark.parametrize("rules", [GAME, Rules(hand_size=4, match="game")])
def test_the_search_that_plays_beats_the_agent(rules):
    agent = MissesLowBalls(rules)
    result = evaluate(best_response(agent, rules), agent, rules, precision=0.5, matches=384)
    assert result.match_win_rate.low > 0.5


def test_it_plays_only_the_format_that_it_was_made_for():
    response = best_response(load("heuristic", GAME), GAME)
    with pytest.raises(CardTennisError, match="another match format"):
        evaluate(response, load("random", GAME), GAME.replace(match="set"))
    match = Match(GAME.replace(match="tiebreak"), 0)
    match.score = match.score._replace(points=(5, 1))
    with pytest.raises(CardTennisError, match="no such score"):
        response.act(observe(match.view(match.mover), last_point=True))
