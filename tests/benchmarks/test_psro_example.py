import re
import subprocess
import sys

import pytest

from helpers import ROOT


@pytest.mark.slow
def test_psro_beats_the_heuristic_and_draws_its_curve(tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/psro.py", "3"], cwd=tmp_path, text=True)
    *_, last = map(float, re.findall(r"([\d.]+)%", printed))
    assert 0 < last < 8.17
    assert (tmp_path / "psro.png").exists()
