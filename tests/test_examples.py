import re
import runpy
import subprocess
import sys

import pytest

from card_tennis_env import Rules, layout
from card_tennis_training import plot
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = ("adapt.md", "own-models.md", "training.md")  # their snippets train, or play many matches


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("own_agent", 20, 50), slow("openspiel_cfr", 66.5, 68.5), slow("stock_sb3", 60, 80)],
)
def test_an_example_prints_the_figure_that_it_should(name, low, high, tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / f"examples/{name}.py"], cwd=tmp_path, text=True)
    assert low < float(re.search(r"([\d.]+)%", printed)[1]) < high


@pytest.mark.slow
def test_search_beats_the_bot_that_plays_its_rollouts(tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/search.py"], cwd=tmp_path, text=True)
    assert float(re.search(r"([\d.]+)%", printed)[1]) > 50


@pytest.mark.slow
def test_self_play_in_jax_learns_and_its_curve_can_be_drawn(tmp_path):
    command = [sys.executable, ROOT / "examples/self_play_jax.py", "--steps", "5e5"]
    first, *_, last = map(float, re.findall(r"([\d.]+)%", subprocess.check_output(command, cwd=tmp_path, text=True)))
    assert last < min(first / 2, 8)
    assert plot(tmp_path / "self_play_jax.csv", tmp_path / "curve.png").exists()


@pytest.mark.parametrize(
    "page", [slow(page) if page.name in SLOW_PAGES else page for page in PAGES], ids=lambda page: page.name
)
def test_the_docs_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_docs_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_made_from_todays_docstrings():
    script = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run python scripts/write_reference.py"


def test_the_docs_list_the_observation_as_it_is():
    text, usual = (ROOT / "docs/environment.md").read_text(encoding="utf-8"), layout(Rules())
    for name, piece in layout(Rules(refill=True, open_hands=True)).pieces.items():
        start, shape = (usual.start[name], usual.pieces[name].shape) if name in usual else ("", piece.shape)
        assert f"| `{name}` | {start} | {' x '.join(map(str, shape))} | {piece.meaning} |" in text
