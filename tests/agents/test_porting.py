import json
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.porting.kit import porting_tests
from card_tennis_agents.porting.positions import telling_positions
from card_tennis_env import Rules, layout, observe
from card_tennis_training import export
from helpers import ROOT

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="The JavaScript example needs Node.js.")
GRASS = Rules(surface="grass")
CHECK = """
import { checkMatches, checkObservations } from "./check.mjs";
import { readFileSync } from "node:fs";
const tests = JSON.parse(readFileSync(0));
checkObservations(tests);
checkMatches(tests);
"""


@cache
def kit(rules):
    return porting_tests(load("random", rules))


def port_passes(folder, rules, right="", wrong=""):
    shutil.copytree(ROOT / "examples/javascript", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_*"))
    module = folder / "card-tennis.mjs"
    assert right in module.read_text()
    module.write_text(module.read_text().replace(right, wrong))
    done = subprocess.run(
        ["node", "--input-type=module", "-e", CHECK], input=kit(rules), cwd=folder, capture_output=True
    )
    assert b"SyntaxError" not in done.stderr
    return done.returncode == 0


@needs_node
@pytest.mark.parametrize(
    "rules", [GRASS, Rules(surface="hard", refill=True), Rules(ranks=3, refill=True, open_hands=True, ties="good")]
)
def test_the_javascript_module_passes(tmp_path, rules):
    assert port_passes(tmp_path, rules)


@needs_node
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("[...shots].reverse()", "[...shots].reverse().slice(0, 10)"),  # forgets the oldest shot
        ("(shot - 1) % 4 < 2", "shot < 3 || shot > 4"),  # grass never turns down again
        ("wraps ? -gap : gap", "gap"),
        ('rules.ties === "good"', "true"),
        ("Math.ceil((this.points[0]", "Math.floor((this.points[0]"),  # the serve in a tiebreak
        ("rules.no_ad && !tiebreak", "rules.no_ad"),
        ('"tiebreak_10" ? 10', '"tiebreak_10" ? 7'),
        ('this.#award(mover, "no_card")', 'this.#award(1 - mover, "no_card")'),
        ("this.tiebreak ? 2 : 1", "1"),  # folds a tiebreak so that the serve is lost
    ],
)
def test_a_porting_mistake_is_caught(tmp_path, right, wrong):
    assert not port_passes(tmp_path, GRASS, right, wrong)


@pytest.mark.parametrize("options", [{}, {"refill": True}, {"mode": "random", "ranks": 9}], ids=str)
def test_the_positions_show_every_length_of_rally_and_every_piece(options):
    rules = Rules(**options)
    views = telling_positions(rules)
    vectors = np.array([observe(view)["observation"] for view in views])
    assert {len(view.shots) for view in views} >= set(range(12))
    assert all(layout(rules).part(vectors, name).any() for name in layout(rules).pieces)


@pytest.mark.parametrize(("level", "options"), [("easy", {}), ("Medium", {"surface": "grass", "refill": True})])
def test_a_level_is_exported_as_it_plays(tmp_path, level, options):
    path, tests = export(level, tmp_path, **options)
    rules, positions = Rules(**options), real_positions(Rules(**options))
    assert np.abs(load(path).probabilities(*positions) - load(level, rules).probabilities(*positions)).max() < 1e-6
    assert ("measured" in load(path).metadata, len(json.loads(tests.read_text())["matches"]) >= 5) == (False, True)
