import io
import sys
import warnings
from typing import NamedTuple

import pytest

from card_tennis_app.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """The command, run in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, text=""):
        monkeypatch.setattr(sys, "argv", ["card-tennis", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run
