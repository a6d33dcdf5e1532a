import pytest

from card_tennis_training.run.folder import Checkpoint
from helpers import SAMPLES


@pytest.fixture
def no_export(monkeypatch, tmp_path):
    """An export takes seconds, so the runs that do not need theirs leave the stored Bot."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Checkpoint, "bot_file", lambda _: (SAMPLES / "bot-v1.onnx").read_bytes())
    monkeypatch.setattr("card_tennis_training.run.loop.plot", lambda *_: None)


@pytest.fixture
def rough_evaluations(monkeypatch):
    """An evaluation plays 100,000 points, and no test here needs it so fine."""
    monkeypatch.setattr("card_tennis_training.curves.WIN_RATE_PRECISION", 0.03)
