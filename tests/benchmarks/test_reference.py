import shutil

import numpy as np
import pytest
import torch

from benchmarks.reference import __main__ as command
from benchmarks.reference import plan, readings, report, settings, snapshots
from benchmarks.reference.learners.maskable_ppo import StockPPO
from benchmarks.reference.learners.openspiel import DeepCfr, DeepCfrSolver, Nfsp, NfspSolver
from card_tennis_agents import from_openspiel
from card_tennis_agents.measure.positions import real_positions
from card_tennis_env import TASKS, CardTennisError, Rules, layout
from card_tennis_training import as_agent, plot
from examples import self_play_ppo

TINY = Rules(match="point", ranks=3, hand_size=1, ties="good")
QUICK_CFR = DeepCfr(hidden=(8,), traversals=12, batch_size=4, advantage_steps=3, policy_steps=5)


def trained_nfsp(rules):
    learner = Nfsp(hidden=(8,), anticipation=0.9, batch_size=4, learn_every=8, least_rows=4, learning_rate=0.1)
    solver = NfspSolver(rules, learner, seed=1)
    for _ in range(30):
        solver.play_episode()
    return learner, solver


def trained_deep_cfr(rules):
    solver = DeepCfrSolver(rules, QUICK_CFR, seed=1)
    solver.iterate()
    return QUICK_CFR, solver


@pytest.mark.parametrize("trained", [trained_nfsp, trained_deep_cfr])
def test_a_snapshot_in_batches_plays_as_the_solver_does_through_the_adapter(trained):
    rules = TASKS["small"]
    learner, solver = trained(rules)
    network = learner.network(rules)
    network.load_state_dict(solver.network().state_dict())
    observations, masks = (rows[::97] for rows in real_positions(rules))
    observations = layout(rules).at_love_all(observations)
    one_by_one = from_openspiel(solver, rules).probabilities(observations, masks)
    serving = layout(rules).part(observations, "serving")[:, 0] > 0
    for rows in (serving, ~serving, slice(None)):
        batched = as_agent(network, rules).probabilities(observations[rows], masks[rows])
        np.testing.assert_allclose(batched, one_by_one[rows], atol=1e-5)


def test_deep_cfr_taken_apart_learns_what_solve_does():
    ours = DeepCfrSolver(TINY, QUICK_CFR, seed=1)
    ours.iterate()
    ours.iterate()
    theirs = DeepCfrSolver(TINY, QUICK_CFR, seed=1)
    theirs._num_iterations = 2
    theirs.solve()
    for memory in (ours.strategy_buffer, theirs.strategy_buffer):
        assert len(memory) == len(theirs.strategy_buffer) > 0
    for own, other in zip(ours.strategy_buffer[: len(memory)], memory[: len(memory)], strict=True):
        np.testing.assert_array_equal(own, other)


def test_maskable_ppos_snapshot_plays_as_its_model_does(monkeypatch):
    from benchmarks.reference.learners import maskable_ppo

    models, actor_of = [], maskable_ppo.actor_of
    monkeypatch.setattr(maskable_ppo, "GAMES", 64)
    monkeypatch.setattr(maskable_ppo, "actor_of", lambda model: models.append(model) or actor_of(model))
    finish, network = next(StockPPO().learn(TINY, 100, seed=1)), StockPPO().network(TINY)
    network.load_state_dict(finish().state_dict())
    positions = real_positions(TINY)
    expected = as_agent(models[0], TINY).probabilities(*positions)
    np.testing.assert_allclose(as_agent(network, TINY).probabilities(*positions), expected, atol=1e-6)


class Ticking:
    """A learner on a clock of its own: each piece of work takes 2 seconds, and giving a policy takes 5."""

    def __init__(self, monkeypatch, pieces=99):
        self.now, self.pieces, self.runs = 0.0, pieces, 0
        monkeypatch.setattr(snapshots, "time", self)

    def process_time(self):
        return self.now

    def network(self, rules):
        return torch.nn.Linear(layout(rules).size, 4 * rules.ranks)

    def learn(self, rules, seconds, seed):
        self.runs += 1
        network = self.network(rules)
        for piece in range(1, self.pieces + 1):
            self.now += 2
            torch.nn.init.zeros_(network.weight)
            torch.nn.init.constant_(network.bias, piece)
            yield lambda: self.finish(network)

    def finish(self, network):
        self.now += 5
        return network


@pytest.mark.parametrize(("pieces", "taken_after"), [(99, [2, 5]), (3, [2, 3]), (2, [2])])
def test_a_snapshot_pays_for_its_own_policy_but_not_for_earlier_ones(pieces, taken_after, monkeypatch):
    taken = list(snapshots.take_snapshots(Ticking(monkeypatch, pieces), TINY, (3, 3.5, 10), seed=0))
    assert [snapshot.weights["bias"][0] for snapshot in taken] == taken_after
    assert [snapshot.seconds for snapshot in taken] == [2 * piece + 5 for piece in taken_after]


def test_a_rerun_resumes_and_replaces_only_its_own_rows(tmp_path, monkeypatch):
    learner, run = Ticking(monkeypatch), plan.Run("small", "ppo", settings.KEPT["ppo"], 2, (1,))
    monkeypatch.setitem(settings.TRIED["ppo"], run.settings, learner)
    monkeypatch.setattr(readings, "TASKS", {"small": TINY})
    other = readings.Reading("small", "ppo", run.settings, 1, 30.0, 0.02, 0.01, 0.03)
    readings.write_csv(tmp_path / "small.csv", [other, other._replace(seed=2), other._replace(settings="dropped")])

    command.rerun([run], tmp_path / "work", tmp_path)
    (tmp_path / "work" / f"{run.name}.csv").unlink()  # as if stopped while reading
    command.rerun([run], tmp_path / "work", tmp_path)

    kept, new = readings.read_csv(tmp_path / "small.csv")
    assert (kept, new.run, new.cpu_seconds, learner.runs) == (other, run.key, 7, 1)
    assert new.exploitability == pytest.approx(0.140909, abs=1e-6)  # that of even play, as OpenSpiel has it


def test_the_table_has_the_last_readings_with_their_range_or_interval():
    rows = [
        readings.Reading("small", "ppo", "", 1, 3.0, 0.09, 0.09, 0.09),
        readings.Reading("small", "ppo", "", 1, 30.0, 0.01, 0.01, 0.01),
        readings.Reading("small", "ppo", "", 2, 32.0, 0.02, 0.02, 0.02),
        readings.Reading("full", "ppo", "", 1, 600.0, 0.03, 0.028, 0.032),
    ]
    line = "| Single-file PPO | 1.50 (1.00 to 2.00) | 31 | not run |  | 3.00 ±0.20 | 600 |"
    assert line in report.results_table(rows[::-1]).splitlines()


def test_a_page_without_a_place_for_a_table_is_left_alone(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- a -->\n<!-- end of a -->")
    with pytest.raises(CardTennisError, match="no place for its b"):
        report.write_tables(page, {"a": "1", "b": "2"})
    assert page.read_text() == "<!-- a -->\n<!-- end of a -->"


def test_the_docs_show_the_committed_readings_of_every_planned_run(tmp_path):
    page = shutil.copy(command.PAGE, tmp_path / "page.md")
    command.write_docs(command.RESULTS, page)
    assert page.read_text(encoding="utf-8") == command.PAGE.read_text(encoding="utf-8")
    committed = {reading.run for file in command.RESULTS.glob("*.csv") for reading in readings.read_csv(file)}
    assert committed == {run.key for run in (*plan.reference_runs(), *plan.trial_runs())}


def test_plot_takes_the_committed_readings(tmp_path):
    assert plot(command.RESULTS / "small.csv", tmp_path / "small.svg", x="cpu_seconds").stat().st_size


def test_the_example_has_the_settings_that_were_measured():
    kept = {name: settings.TRIED[name][settings.KEPT[name]].settings for name in ("ppo", "mmd")}
    assert kept == {"ppo": self_play_ppo.PPO, "mmd": self_play_ppo.MMD}
