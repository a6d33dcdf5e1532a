import shutil
import stat
import sys

import pytest

from card_tennis_app.matches import store
from helpers import SAMPLES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def by_default(monkeypatch, home):
    monkeypatch.delenv("CARD_TENNIS_HOME")
    monkeypatch.setattr(store, "user_data_path", lambda *_, **__: home)


@pytest.fixture
def left_open(home):
    (home / "matches").mkdir(parents=True)
    shutil.copy(SAMPLES / "record-v1.json", home / "matches")
    for folder in home, home / "matches":
        folder.chmod(0o755)


def test_an_earlier_releases_folder_is_closed_once(command, home, by_default, left_open):
    assert ("record-v1.json" in command("replay").out, mode(home)) == (True, 0o700)
    home.chmod(0o755)
    assert (command("replay").code, mode(home)) == (0, 0o755)


def test_a_new_folder_keeps_the_first_mode_that_the_user_sets(command, home, by_default):
    assert (command("play", "random").code, mode(home)) == (0, 0o700)
    home.chmod(0o750)
    assert (command("replay").code, mode(home)) == (0, 0o750)


def test_in_a_folder_that_the_user_chose_only_the_matches_are_closed(command, home, left_open):
    assert (command("replay").code, mode(home), mode(home / "matches")) == (0, 0o755, 0o700)
