"""Shortcuts are taken only for an agent that is known to allow them."""

import copy
from functools import partial

import numpy as np
import pytest

from card_tennis_agents import Policy, best_response, evaluate, exploit, load, tournament
from card_tennis_agents.baselines import Heuristic, Uniform, good_shots, normalised
from card_tennis_agents.measure.declarations import CheckedAgent
from card_tennis_agents.policy import declares
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import checked_probabilities
from card_tennis_env.game.actions import hand_of

FIVE_SETS = Rules(match="best_of_5")
FACTS = ("ignores_score", "left_right_symmetric")


class Complacent(Heuristic):
    """Plays at random once it has two sets."""

    def probabilities(self, observations, masks):
        ahead = layout(self.rules).part(observations, "sets")[:, :1] > 0.15
        return np.where(ahead, normalised(masks), super().probabilities(observations, masks))


def test_an_agent_that_reads_a_rare_score_is_evaluated_in_whole_matches():
    rate = evaluate(Complacent(FIVE_SETS), load("heuristic"), FIVE_SETS, precision=0.006, matches=0).point_win_rate
    assert rate.value == pytest.approx(0.448, abs=0.006)


def test_and_so_it_is_in_a_tournament():
    _, last = tournament({"mine": Complacent(FIVE_SETS), "heuristic": load("heuristic")}, FIVE_SETS, points=50_000)
    assert last.against["heuristic"].value == pytest.approx(0.448, abs=0.015)


class WeakHand(Uniform):
    """Plays any good card, but from shot 7 it misses with one hand whenever it can."""

    def __init__(self, rules, hand):
        super().__init__(rules)
        self.weak = hand_of(rules, np.arange(4 * rules.ranks)) == hand

    def probabilities(self, observations, masks):
        late = layout(self.rules).part(observations, "shot_ranks")[:, 6] > 0
        good = good_shots(self.rules, observations, masks)
        misses = (masks - good) * self.weak * late[:, None]
        usual = np.where(good.any(axis=1, keepdims=True), good, masks)
        return normalised(np.where(misses.any(axis=1, keepdims=True), misses, usual))


@pytest.mark.slow
@pytest.mark.parametrize("hand", [0, 1])
def test_an_agent_with_a_weak_hand_in_rare_rallies_is_not_taken_for_symmetric(hand):
    """Taken as symmetric, the two would read 0.141812 and 0.141825."""
    rules = Rules(ranks=5, hand_size=3)
    assert exploit(WeakHand(rules, hand), rules).value.value == pytest.approx(0.141894, abs=1e-6)


class Counting(Policy):
    def __init__(self, rules, **facts):
        super().__init__(rules)
        self.batches, self.heuristic = [], Heuristic(rules)
        vars(self).update(facts)

    def probabilities(self, observations, masks):
        self.batches.append(len(masks))
        return self.heuristic.probabilities(observations, masks)


def test_declaring_symmetry_changes_no_figure():
    rules = Rules(ranks=4, hand_size=2)
    plain, declared = Counting(rules), Counting(rules, left_right_symmetric=True)
    assert exploit(declared, rules).value == pytest.approx(exploit(plain, rules).value, abs=1e-6)


def test_declaring_symmetry_saves_work_on_a_large_tree():
    plain, declared = Counting(Rules()), Counting(Rules(), left_right_symmetric=True)
    for agent in (plain, declared):
        exploit(agent, Rules(), precision=0.5)
    assert sum(declared.batches) < 0.7 * sum(plain.batches)


def declaring(agent, fact):
    setattr(agent, fact, True)
    return agent


@pytest.mark.parametrize("hand", [0, 1])
def test_an_exact_walk_finds_a_false_symmetry_in_the_rarest_rallies(hand):
    rules = Rules(ranks=5, hand_size=3)
    with pytest.raises(CardTennisError, match="WeakHand declares left_right_symmetric, but"):
        exploit(declaring(WeakHand(rules, hand), "left_right_symmetric"), rules)


class AimsLeft(Heuristic):
    left_right_symmetric = True

    def probabilities(self, observations, masks):
        by_card = super().probabilities(observations, masks).reshape(len(masks), -1, 2).sum(axis=2)
        return np.stack([by_card, 0 * by_card], axis=2).reshape(masks.shape)


def test_a_sampled_walk_finds_a_false_symmetry():
    with pytest.raises(CardTennisError, match="declares left_right_symmetric, but"):
        exploit(AimsLeft(Rules()), Rules(), precision=0.5)


@pytest.mark.parametrize(
    "measure",
    [
        lambda agent: evaluate(agent, load("heuristic"), FIVE_SETS, precision=0.5, matches=0),
        lambda agent: evaluate(load("heuristic"), agent, FIVE_SETS, precision=0.5, matches=0),
        lambda agent: tournament({"mine": agent, "random": load("random")}, FIVE_SETS, points=10_000),
        lambda agent: best_response(agent, FIVE_SETS).probabilities(
            *(rows[:8] for rows in example_positions(FIVE_SETS))
        ),
    ],
    ids=["evaluate", "against", "tournament", "best_response"],
)
def test_an_agent_that_falsely_declares_that_it_ignores_the_score_is_refused(measure):
    with pytest.raises(CardTennisError, match="declares ignores_score, but plays differently at another score"):
        measure(declaring(Complacent(FIVE_SETS), "ignores_score"))


def test_only_an_agent_that_ignores_the_score_is_spared_whole_matches():
    plain, declared = Counting(Rules()), Counting(Rules(), ignores_score=True)
    measure = partial(evaluate, against=load("random"), rules=Rules(), precision=0.02)
    assert (measure(plain, matches=0).matches > 0, measure(declared, matches=0).matches) == (True, 0)
    assert np.mean(plain.batches) > 50
    assert measure(plain, matches=2).match_odds.value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", ["random", "heuristic", "easy", "medium", "champion"])
@pytest.mark.parametrize("options", [{}, {"open_hands": True}], ids=str)
def test_our_own_agents_keep_their_shortcuts(name, options):
    agent = load(name, Rules(**options))
    assert [declares(agent, fact) for fact in FACTS] == [True, True]


@pytest.mark.parametrize("name", ["easy", "champion"])
@pytest.mark.parametrize("options", [{}, {"surface": "hard"}, {"surface": "grass"}, {"ties": "good"}], ids=str)
def test_and_they_pass_the_check(name, options):
    rules = Rules(**options)
    checked = CheckedAgent(load(name, rules), rules, ignores_score=True, symmetric=True, whole=True)
    checked.probabilities(*(rows[::4].copy() for rows in example_positions(rules)))
    checked.check()


class Forwarding:
    def __init__(self, agent):
        self.agent = agent

    def __getattr__(self, name):
        return getattr(self.agent, name)


def subclassed(agent):
    second = copy.deepcopy(agent)
    second.__class__ = type("Mine", (type(agent),), {})
    return second


def patched(agent):
    agent.probabilities = lambda observations, masks: normalised(masks)
    return agent


@pytest.mark.parametrize("change", [Forwarding, subclassed, patched])
@pytest.mark.parametrize("name", ["heuristic", "easy", "champion"])
def test_what_a_user_builds_on_one_of_ours_does_not_inherit_them(name, change):
    agent = change(load(name))
    assert [declares(agent, fact) for fact in FACTS] == [False, False]


def test_an_agent_from_a_module_declares_for_itself(tmp_path, monkeypatch):
    (tmp_path / "declaring.py").write_text(
        "from card_tennis_agents.baselines import Heuristic\n"
        "class Blind(Heuristic): ignores_score = fixed_shapes = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    agent = load("declaring:Blind")
    assert [declares(agent, fact) for fact in FACTS] == [True, False]
    assert agent.fixed_shapes


def test_an_agent_with_fixed_shapes_gets_few_sizes_of_batch_and_the_same_figures():
    rules = Rules(ranks=5, hand_size=2, match="game")
    free, fixed = Counting(rules), Counting(rules, fixed_shapes=True)
    results = [
        (
            exploit(agent, rules).value,
            evaluate(agent, load("random"), rules, precision=0.05, matches=200),
            tournament({"mine": agent, "random": load("random")}, rules, points=10_000),
            checked_probabilities(agent, rules, *example_positions(rules)).tolist(),
        )
        for agent in (free, fixed)
    ]
    assert results[0] == results[1]
    assert len(set(fixed.batches)) <= 8 < len(set(free.batches))
    assert max(fixed.batches) < max(free.batches)
