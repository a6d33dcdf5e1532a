import hashlib
import json

import gymnasium
import numpy as np
import pytest

from card_tennis_agents import Estimate, Population, adapt, evaluate, exploit, load
from card_tennis_agents.habits.population import FOLDER, HALVES, RULES, TRAINING, pinned_champion, player_of
from card_tennis_agents.measure.adaptation import BASELINES, share_of_gap
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules, layout

STORED = json.loads(BASELINES.read_text())


def test_the_task_never_changes():
    """Its stored baselines, and all published scores, are for these very opponents."""
    files = b"".join((FOLDER / f"adapt_{name}.onnx").read_bytes() for name in ("champion", "punisher"))
    assert hashlib.sha256(files + repr(HALVES).encode()).hexdigest()[:16] == "326cbaf67e226684"


@pytest.mark.parametrize(("who", "share"), [("champion", 0), ("best_response", 1)])
def test_the_gap_runs_from_the_champion_to_a_best_response(who, share):
    won = np.mean([STORED[name][who][0] for name in TRAINING])
    exact, rough = (share_of_gap(Estimate(won, won - margin, won + margin), TRAINING) for margin in (0, 0.01))
    assert exact.value == rough.value == pytest.approx(share)
    assert 0 < exact.margin < 0.2 < rough.margin


def test_a_few_matches_give_intervals_that_mean_something(monkeypatch):
    monkeypatch.setattr("card_tennis_agents.measure.adaptation.TRAINING", {"textbook": TRAINING["textbook"]})
    result = adapt(pinned_champion(), held_out=False, matches=32)
    won, stored, _ = result.opponents["textbook"]
    assert 0.003 < won.margin < 0.02
    assert won.value == pytest.approx(stored.value, abs=won.margin + stored.margin)
    assert result.lost_to_champion.low < 0 < result.lost_to_champion.high < 0.01


@pytest.mark.slow
def test_the_champion_scores_nothing():
    result = adapt(pinned_champion(), held_out=False, matches=32)
    assert (result.held_out, list(result.opponents)) == (None, list(TRAINING))
    for score in (result.training, result.lost_to_champion, result.lost_to_baiter):
        assert score.low < 0 < score.high
    assert result.training.margin < 0.2
    assert all(0.003 < matchup.agent.margin < 0.02 for matchup in result.opponents.values())


@pytest.mark.slow
def test_the_rival_meets_the_held_out_half_with_only_the_training_halfs_habits():
    rival = load("rival", RULES)
    asked, ask = [], rival.probabilities_and_states

    def counted(observations, masks, states):
        asked[-1] += len(masks)
        return ask(observations, masks, states)

    rival.probabilities_and_states = counted
    asked.append(0)
    result = adapt(rival, matches=16, on_progress=lambda share: asked.append(0))
    met = {name for name, rows in zip(["champion", "baiter", *result.opponents], asked, strict=False) if rows}
    assert (met, result.restricted) == ({"champion", "baiter", *TRAINING}, True)
    assert result.held_out.low > 0
    assert set(rival.restricted().styles.habits) == {name for one in TRAINING.values() for name in one.style}


def test_an_agent_for_other_rules_and_an_unknown_half_are_refused():
    with pytest.raises(CardTennisError, match="ties"):
        adapt(load("rival", Rules()))
    with pytest.raises(CardTennisError, match="held_out"):
        Population("test")


@pytest.mark.parametrize(
    ("name", "games", "sets", "changed"),
    [
        ("turncoat", (6, 6), 0, False),
        ("turncoat", (0, 0), 1, True),
        ("convert", (3, 2), 0, False),
        ("convert", (4, 2), 0, True),
    ],
)
def test_a_player_changes_its_style_when_its_time_comes(name, games, sets, changed):
    positions, masks = example_positions(RULES)
    layout(RULES).part(positions, "games")[:] = np.array(games) / 10
    layout(RULES).part(positions, "sets")[:] = sets / 10, 0
    opponent = TRAINING[name]
    steady = player_of(opponent._replace(style=opponent.later if changed else opponent.style, later=None))
    np.testing.assert_allclose(
        player_of(opponent).probabilities(positions, masks),
        steady.probabilities(positions, masks),
        rtol=1e-6,
        atol=1e-12,
    )


def test_the_population_is_an_opponent_that_keeps_one_player_for_a_match():
    games, plan = 128, layout(RULES, last_point=True)
    env = gymnasium.make_vec("CardTennis-v0", games, opponent=Population(), ties="good", last_point=True)
    _, info = env.reset(seed=0)
    aims = []
    for _ in range(40):
        observations, _, _, _, info = env.step(info["action_mask"].argmax(axis=1))
        aims.append(plan.part(observations, "shot_aims")[:, 0])
    always_left, always_right = (np.max(aims, axis=0) <= 0).mean(), (np.min(aims, axis=0) >= 0).mean()
    assert 0.05 < always_left < 0.3
    assert 0.05 < always_right < 0.3


@pytest.mark.slow
def test_the_stored_baselines_are_what_is_measured_afresh():
    player = player_of(TRAINING["textbook"])
    champion = evaluate(pinned_champion(), player, RULES, precision=0.004, matches=0).point_win_rate.value
    best = 0.5 + exploit(player, RULES, precision=0.01).value.value
    assert champion == pytest.approx(STORED["textbook"]["champion"][0], abs=0.006)
    assert best == pytest.approx(STORED["textbook"]["best_response"][0], abs=0.012)
