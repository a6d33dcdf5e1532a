"""The manual, held to the code that it describes."""

import re
import runpy
import subprocess

import pytest
from typer.main import get_command

from card_tennis_agents.registry import NAMES
from card_tennis_app.cli import app
from card_tennis_env import Rules, layout
from card_tennis_training.recipes.recipe import Recipe
from helpers import ROOT

PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md"))]
SLOW_PAGES = ("docs/train/own-models.md", "docs/train/training.md")  # their snippets train


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def links(page):
    """Each link within the repository, as its target and its anchor."""
    path = ROOT / page
    found = re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text_of(page))
    return [((path.parent / link).resolve() if link else path, anchor) for link, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=pytest.mark.slow) if page in SLOW_PAGES else page for page in PAGES]
)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL)), {})


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_the_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {ROOT / page for page in PAGES[1:]} <= {target for target, _ in links("README.md")}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This needs a clone.")
def test_the_pages_that_the_source_names_exist():
    named = subprocess.check_output(["git", "grep", "-hoE", r"docs/[a-z/-]+\.md"], cwd=ROOT, text=True)
    assert set(named.split()) <= set(PAGES)


def test_every_command_is_shown_and_with_flags_that_it_has():
    commands = get_command(app).commands
    lines = re.findall(r"card-tennis ([a-z]+)([^`#\n]*)", "\n".join(map(text_of, PAGES)))
    assert {name for name, _ in lines} == set(commands)
    for name, rest in lines:
        flags = {flag for option in commands[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags, name + rest


def test_every_setting_and_every_agent_is_listed():
    settings = text_of("docs/train/recipes.md") + text_of("docs/formats/runs.md")
    assert [name for name in Recipe.model_fields if f"`{name}`" not in settings] == []
    assert [name for name in NAMES if f"`{name}`" not in text_of("docs/train/agents.md")] == []


def test_the_reference_is_made_from_todays_docstrings():
    script = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run python scripts/write_reference.py"


def test_the_observation_is_listed_as_it_is():
    text, usual = text_of("docs/train/environment.md"), layout(Rules())
    for name, piece in layout(Rules(refill=True, open_hands=True)).pieces.items():
        start, shape = (usual.start[name], usual.pieces[name].shape) if name in usual else ("", piece.shape)
        assert f"| `{name}` | {start} | {' x '.join(map(str, shape))} | {piece.meaning} |" in text
