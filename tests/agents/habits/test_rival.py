import pickle
from copy import deepcopy

import numpy as np
import pytest

import card_tennis_env
from card_tennis_agents import evaluate, load
from card_tennis_agents.habits.model import HABITS, Habitual
from card_tennis_agents.habits.rival import OF_ALL_HABITS, RIVALS, recalled
from card_tennis_agents.levels import NoChampion
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, layout
from card_tennis_env.symmetry import OPPONENT, swap_hands, upside_down

TIES = Rules(ties="good")


def play(rival, style, rules, seed=1):
    """One match. Yields each of the rival's observations once it has played."""
    env, other = card_tennis_env.env(last_point=True, **rules.options), Habitual(load("champion", rules), style)
    env.reset(seed=seed)
    other.reset(seed)
    for name in env.agent_iter():
        observation, _, over, _, _ = env.last()
        if over:
            return
        env.step((rival if name == "player_0" else other).act(observation))
        if name == "player_0":
            yield observation


def with_no_last_point(rules, positions):
    return np.pad(positions, ((0, 0), (0, layout(rules, last_point=True).size - layout(rules).size)))


def sure_of(style, rows):
    strengths = [style.get(name, 0) for name in HABITS]
    beliefs = (OF_ALL_HABITS.strengths == strengths).all(axis=1)
    return np.tile(beliefs / beliefs.sum(), (rows, 1)).astype(np.float32)


@pytest.mark.parametrize("rules", [Rules(), Rules(surface="grass"), TIES.replace(surface="hard")])
def test_it_starts_as_the_champion(rules):
    rival, (positions, masks) = load("rival", rules), example_positions(rules)
    states = rival.initial_states(len(masks), np.random.default_rng(0))
    probabilities, _ = rival.probabilities_and_states(with_no_last_point(rules, positions), masks, states)
    assert np.array_equal(probabilities, load("champion", rules).probabilities(positions, masks))
    assert rival.noticed(rival.state) == []


@pytest.mark.parametrize(
    ("rules", "habit"),
    [
        (Rules(), "aims_left"),
        (TIES, "aims_at_longer"),
        (TIES.replace(surface="hard"), "serves_weakest"),
        (Rules(surface="grass"), "aims_right"),
        (TIES.replace(surface="grass"), "serves_weakest"),
        (TIES, "aims_across"),
        (Rules(surface="hard"), "aims_straight"),
        (Rules(), "serves_from_left"),
        (TIES.replace(surface="grass"), "serves_from_right"),
        (Rules(), "serves_second_strongest"),
    ],
)
def test_it_notices_a_habit_and_lets_go_when_the_habit_ends(rules, habit):
    rival = load("rival", rules, seed=1)
    noticed = [rival.noticed(rival.state) for _ in play(rival, {habit: 1}, rules)]
    least = 1 / 4 if habit.startswith("serves_from") else 1 / 3  # a serving hand shows only in every other game
    assert noticed.count([habit]) > least * len(noticed)  # it is less than sure after a few points with no evidence
    list(play(rival, {}, rules))
    assert rival.noticed(rival.state) == []


@pytest.mark.parametrize("style", [{}, {"slips": 0.3}])
def test_it_names_no_habit_of_a_player_who_has_none_to_answer(style):
    rival = load("rival", TIES, seed=1)
    assert not any(rival.noticed(rival.state) for _ in play(rival, style, TIES))


def test_its_state_follows_from_what_it_saw_and_survives_copying():
    rival, watcher = load("rival", TIES, seed=1), load("rival", TIES, seed=2)
    for observation in play(rival, {"aims_right": 0.8}, TIES.replace(match="set")):
        watcher.watch(observation)
    for second in (watcher, deepcopy(rival), pickle.loads(pickle.dumps(rival))):
        assert np.array_equal(second.state, rival.state)
    assert not np.allclose(rival.state, OF_ALL_HABITS.prior)


def test_it_recalls_what_a_rival_that_knew_fewer_habits_had_seen():
    """A record of format 3 holds such a state."""
    rival = load("rival", TIES, seed=1)
    earlier = rival.restricted()
    earlier.reset(0)
    assert recalled(earlier.state) == pytest.approx(rival.state, rel=1e-4)
    list(play(earlier, {"aims_left": 1, "serves_weakest": 1}, TIES.replace(match="set")))
    rival.state = recalled(earlier.state)
    assert set(rival.noticed(rival.state)) == set(earlier.noticed(earlier.state)) == {"aims_left", "serves_weakest"}
    known = [list(HABITS).index(name) for name in earlier.styles.habits]
    strengths = rival.state @ rival.styles.strengths
    assert strengths[known] == pytest.approx(earlier.state @ earlier.styles.strengths, abs=0.03)
    assert np.array_equal(recalled(rival.state), rival.state)


@pytest.mark.parametrize("stored", [np.ones(1), *(OF_ALL_HABITS.prior * factor for factor in (0, -1, np.nan))])
def test_it_recalls_nothing_that_is_no_state_of_a_rival(stored):
    assert recalled(stored) is None


@pytest.mark.parametrize("habit", ["aims_straight", "aims_across"])
@pytest.mark.parametrize("rules", RIVALS.values(), ids=RIVALS)
def test_its_answer_to_a_players_line_is_mirrored_with_that_players_hands(rules, habit):
    """With the opponent's hands renamed, straight is across. Before the serve, only the habit tells those apart."""
    rival, (positions, masks) = load("rival", rules), example_positions(rules)
    matrix, actions = swap_hands(rules, OPPONENT)
    (other,) = {"aims_straight", "aims_across"} - {habit}

    def answers(habit, positions, masks):
        states = sure_of({habit: 1}, len(masks))
        return rival.probabilities_and_states(with_no_last_point(rules, positions), masks, states)[0]

    own = answers(habit, positions, masks)
    assert np.allclose(own, answers(other, positions @ matrix, masks[:, actions])[:, actions], atol=1e-3)
    serving = layout(rules).part(positions, "directions")[:, 0] == 0
    assert np.abs(own - own[:, actions])[serving].max() > 0.5


def test_its_answers_on_hard_are_those_on_clay_upside_down():
    hard = TIES.replace(surface="hard")
    (positions, masks), (turn, lift) = example_positions(hard), upside_down(hard)
    states = sure_of({"serves_strongest": 1, "aims_across": 1}, len(masks))

    def answers(rules, positions, masks):
        return load("rival", rules).probabilities_and_states(with_no_last_point(rules, positions), masks, states)[0]

    on_hard = answers(hard, positions, masks)
    on_clay = answers(TIES, positions @ turn.observation + np.sign(positions) * lift, masks[:, turn.actions])
    assert on_hard == pytest.approx(on_clay[:, turn.actions], abs=1e-4)
    assert np.abs(on_hard - load("champion", hard).probabilities(positions, masks)).max() > 0.5


@pytest.mark.parametrize("surface", ["clay", "hard"])
@pytest.mark.slow
def test_it_wins_far_more_from_the_heuristic_than_the_champion_does(surface):
    rules = TIES.replace(surface=surface)
    result = evaluate(load("rival", rules), load("heuristic", rules), rules, precision=0.03, matches=0)
    assert result.points > 20_000
    assert result.point_win_rate.value > 0.54  # the champion wins 0.51


@pytest.mark.slow
def test_it_reads_a_player_who_aims_across():
    player = Habitual(load("champion", TIES), {"aims_across": 1})
    result = evaluate(load("rival", TIES), player, TIES, precision=0.03, matches=0)
    assert result.point_win_rate.value > 0.55  # the champion wins 0.506


@pytest.mark.parametrize(("rules", "fallback"), [(Rules(ranks=9), "champion"), (Rules(hand_size=5), "heuristic")])
def test_under_other_rules_it_says_who_plays_instead(rules, fallback):
    with pytest.warns(NoChampion, match=f"No rival ships for these rules, so {fallback} plays"):
        agent = load("rival", rules)
    assert (agent.name, agent.fallback, load("rival", TIES).fallback) == (fallback, fallback, None)
