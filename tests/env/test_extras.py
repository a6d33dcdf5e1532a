import subprocess
import sys

import pytest

from helpers import ROOT


@pytest.mark.parametrize(
    ("missing", "line", "extra"),
    [
        ("torch", "from card_tennis_training import as_agent", "train"),
        ("jax", "import card_tennis_env.jax", "jax"),
        ("pyspiel", "import card_tennis_env.openspiel", "openspiel"),
    ],
)
def test_a_missing_extra_is_named_as_the_manual_names_it(missing, line, extra):
    code = f"import sys; sys.modules[{missing!r}] = None; {line}"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.endswith(f'This needs {missing}. In your clone of Card Tennis, run: pip install ".[{extra}]"\n')
    assert f'".[{extra}]"' in (ROOT / "docs/install.md").read_text(encoding="utf-8")
