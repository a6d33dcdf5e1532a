import re
import subprocess
import sys

import pytest

from helpers import ROOT


@pytest.mark.slow
def test_psro_improves_and_draws_its_curve(tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/psro.py", "8"], cwd=tmp_path, text=True)
    first, *_, last = map(float, re.findall(r"([\d.]+)%", printed))
    assert last < first
    assert (tmp_path / "psro.png").exists()
