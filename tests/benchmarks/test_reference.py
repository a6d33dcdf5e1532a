import shutil
from collections import Counter
from itertools import groupby
from math import inf
from statistics import mean

import pytest

from benchmarks.reference import __main__ as command
from benchmarks.reference import baselines, curves, plan, report, rows
from benchmarks.reference.learners import single_file
from benchmarks.reference.rows import Bracket, CurvePoint
from card_tennis_agents import load
from card_tennis_agents.exploitability.hidden_hands import Effort
from card_tennis_env import TASKS, CardTennisError, Rules
from card_tennis_training import plot
from examples import self_play_ppo
from plain_best_response import deals, dealt, value

TINY = Rules(match="point", ranks=4, hand_size=1, ties="good")


def published(name, kind=CurvePoint):
    return rows.read(command.RESULTS / f"{name}.csv", kind)


def curve_point(task, learner, seed, steps, exploitability, settings=""):
    return CurvePoint(task, learner, settings, seed, steps, steps / 10, *[exploitability] * 3)


@pytest.mark.parametrize(
    ("learner", "steps"),
    [
        ("nfsp", 30_000),
        ("deep_cfr", 40_000),
        *(pytest.param(name, 200_000, marks=pytest.mark.slow) for name in ("ppo", "mmd", "maskable_ppo")),
        *(pytest.param(name, 700_000, marks=pytest.mark.slow) for name in ("our_ppo", "tree")),
    ],
)
def test_a_run_learns_is_read_ten_times_and_repeats_exactly(learner, steps, monkeypatch):
    monkeypatch.setattr(curves, "TASKS", {"small": TINY})
    monkeypatch.setitem(plan.STEPS, "small", steps)
    run = plan.trials(learner)[-3]._replace(task="small", seed=1)
    first, again = ([(one.steps, one.exploitability) for one in curves.curve_of(run)] for _ in range(2))
    assert first == again
    assert [10 * done // steps for done, _ in first] == list(range(1, 11))
    assert first[-1][1] < 0.05  # `random` has 0.107


def test_the_command_goes_on_after_a_stop_with_the_best_trials_settings(tmp_path, monkeypatch):
    best, begun = plan.trials("nfsp")[2], []

    def curve_of(run):
        begun.append(run)
        if len(begun) == 11:
            raise KeyboardInterrupt
        return [curve_point(run.task, run.learner, run.seed, 10, 0.01 if run == best else 0.02, run.settings)]

    monkeypatch.setattr(command, "curve_of", curve_of)
    other, outdated = curve_point("medium", "ppo", 1, 10, 0.03), curve_point("medium", "nfsp", 1, 5, 0.03, "old")
    rows.write(tmp_path / "medium.csv", [outdated, other])

    with pytest.raises(KeyboardInterrupt):
        command.run_learner("nfsp", ["medium"], None, tmp_path / "work", tmp_path)
    command.run_learner("nfsp", ["medium"], None, tmp_path / "work", tmp_path)

    assert begun == [*plan.trials("nfsp"), *(best._replace(seed=seed) for seed in (1, 2, 2, 3, 4, 5))]
    new = [curve_point("medium", "nfsp", seed, 10, 0.02, best.settings) for seed in range(1, 6)]
    assert rows.read(tmp_path / "medium.csv", CurvePoint) == [*new, other]


def test_a_learner_without_trials_is_not_run(tmp_path):
    with pytest.raises(CardTennisError, match="no trials yet"):
        command.run_learner("nfsp", ["small"], 1, tmp_path, tmp_path)


def test_a_bracket_is_what_the_two_best_responses_win():
    rules = TINY.replace(ranks=3, surface="grass")
    agent, wins = load("random", rules), []
    for responder in (0, 1):
        by_holding = {}
        for hands, chance in deals(rules):
            by_holding.setdefault(hands[2 * responder : 2 * responder + 2], []).append((dealt(rules, hands), chance))
        wins.append(sum(value(agent, responder, state) for state in by_holding.values()))
    low, high = baselines.bracket(agent, rules, Effort(1000, inf), points=1_000_000)
    assert 1 - wins[1] - 0.003 < low < 1 - wins[1]
    assert wins[0] < high < wins[0] + 0.003


def test_any_good_card_misses_only_when_it_must():
    agent = baselines.AnyGoodCard(TASKS["small"])
    env = baselines.BatchEnv(2, **agent.rules.options)
    step = env.reset(servers=0, decks=[["AS QS QH QD JS KS KH KD"], ["AS QS QH QD QC KS KH KD"]])
    step = env.step([6, 6])  # the ace, at the left hand: a jack beats it, and a queen or a king does not
    chances = agent.probabilities(step.observation, step.action_mask)
    assert chances[:, :6].tolist() == [[0.5, 0.5, 0, 0, 0, 0], [0, 0, 0.25, 0.25, 0.25, 0.25]]


def test_the_table_has_the_mean_of_the_last_evaluations_with_its_interval():
    results = [curve_point("small", "ppo", seed, 300, seed / 100) for seed in (1, 2, 3)]
    results += [curve_point("small", "ppo", 1, 30, 0.09), curve_point("full", "ppo", 1, 30, 0.09)]
    assert ["Single-file PPO", "2.00 ±2.48", "30", "", "", "", ""] in report.learners_table(results, False)


def test_a_bracket_is_rounded_outwards():
    assert report.values_table([Bracket("full", "champion", 0, 0.59018, 0.59431)])[1] == ["`full`", "0.5901", "0.5944"]


def test_a_page_without_a_place_for_a_table_is_left_alone(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- a -->\n<!-- end of a -->")
    with pytest.raises(CardTennisError, match="Put back the lines <!-- b -->"):
        report.write_tables(page, {"a": [["1"]], "b": [["2"]]})
    assert page.read_text() == "<!-- a -->\n<!-- end of a -->"


def test_the_docs_show_the_published_results(tmp_path):
    page = shutil.copy(command.PAGE, tmp_path / "page.md")
    report.write_docs(command.RESULTS, page)
    assert page.read_text(encoding="utf-8") == command.PAGE.read_text(encoding="utf-8")


@pytest.mark.parametrize(("task", "seeds"), [("small", 5), ("medium", 5), ("full", 3)])
def test_every_planned_run_is_published_and_no_other(task, seeds):
    trials = published("trials")
    assert sorted(trial[:4] for trial in trials) == sorted(run for name in plan.LEARNERS for run in plan.trials(name))
    runs = [
        (task, name, rows.best_trial(trials, name).settings, seed)
        for name in plan.LEARNERS
        for seed in range(1, seeds + 1)
    ]
    assert Counter(one[:4] for one in published(task)) == dict.fromkeys(runs, 10)


@pytest.mark.parametrize("task", plan.STEPS)
def test_every_published_run_is_whole_and_went_on_learning(task):
    (floor,) = (one for one in published("baselines") if one.key == (task, "heuristic", 0))
    for key, run in groupby(published(task), lambda one: one.key):
        curve = list(run)
        assert [10 * one.steps // plan.STEPS[task] for one in curve] == list(range(1, 11)), key
        assert curve[-1].exploitability < curve[0].exploitability, key
        assert curve[-1].exploitability_ci95_high < floor.exploitability, key


@pytest.mark.slow
@pytest.mark.parametrize("learner", plan.LEARNERS)
def test_todays_learner_starts_as_its_published_runs_did(learner):
    """Another processor rounds otherwise, which is as good as another seed."""
    own = [one for one in published("small") if one.learner == learner]
    firsts = [one.exploitability for one in own[:: plan.EVALUATIONS]]
    again = next(curves.curve_of(plan.Run(*own[0][:4])))
    assert again.exploitability == pytest.approx(mean(firsts), rel=0.2)


@pytest.mark.parametrize("x", ["steps", "cpu_seconds"])
def test_plot_takes_the_published_curves(x, tmp_path):
    assert plot(command.RESULTS / "small.csv", tmp_path / "small.svg", x=x).stat().st_size


def test_the_example_has_the_settings_that_were_measured():
    ppo, mmd = (plan.keywords(rows.best_trial(published("trials"), name).settings) for name in ("ppo", "mmd"))
    assert single_file.ppo_settings(**ppo) == self_play_ppo.PPO
    assert single_file.mmd_settings(**mmd) == self_play_ppo.MMD
