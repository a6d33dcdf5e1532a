import re
import sys

import pytest
import torch

from examples import adapt_gru


@pytest.mark.slow  # `adapt` plays whole sets against each opponent, however few
def test_it_runs_from_training_to_scores(monkeypatch, capsys):
    monkeypatch.setattr(adapt_gru, "GAMES", 16)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)  # which would outlast the test
    monkeypatch.setattr(sys, "argv", ["adapt_gru.py", "--turns", "1", "--matches", "16"])
    adapt_gru.main()
    scores = dict(re.findall(r"(\w+): (\S+)% ±", capsys.readouterr().out))
    assert list(scores) == ["training", "lost_to_champion", "lost_to_baiter"]
    assert float(scores["lost_to_champion"]) < 10  # it starts from the champion's play


@pytest.mark.slow
def test_it_learns_to_tell_its_opponents_apart():
    learner = adapt_gru.learn(5e5, seed=0)
    _, cross_entropy, _ = adapt_gru.rollout(
        learner, adapt_gru.Matches(1), torch.zeros(adapt_gru.GAMES, adapt_gru.MEMORY)
    )
    assert cross_entropy < 1.9  # an even guess among eight has 2.08
