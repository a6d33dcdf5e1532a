import json
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.bot import bot_of
from card_tennis_agents.porting import porting_tests, telling_positions
from card_tennis_agents.positions import example_positions
from card_tennis_env import Rules, layout, observe
from card_tennis_training import export
from helpers import ROOT
from onnx_bots import counting_bot

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="The JavaScript example needs Node.js.")
GRASS, RANDOM = Rules(surface="grass"), Rules(mode="random", surface="grass", ranks=4, ties="good")
CHECK = """
import { checkBot, checkMatches, checkObservations } from "./check.mjs";
import { anyPlace, Bot, Match, observe } from "./card-tennis.mjs";
import { ok } from "node:assert";
import { readFileSync } from "node:fs";
const tests = JSON.parse(readFileSync(0));
checkObservations(tests);
checkMatches(tests);
if (tests.version === 2) {
  const sum = (values) => [...values].reduce((total, value) => total + value);
  const run = async ({ observation, action_mask, state }) => { // `counting_bot`, so that no ONNX runtime is needed
    const next = state.data[0] + sum(observation.data) / 100;
    const weights = [...action_mask.data].map((legal, action) => legal * Math.exp((Math.sin(next) * action) / 8));
    return { probabilities: { data: weights.map((one) => one / sum(weights)) }, next_state: { data: [next] } };
  };
  const session = { inputNames: ["state"], inputMetadata: [{ name: "state", shape: ["batch", 1] }], run };
  const ort = { InferenceSession: { create: () => session }, Tensor: function (_, data) { this.data = data; } };
  await checkBot(await Bot.load(ort, null, tests.rules), tests);
  process.exit();
}
const match = new Match({ ...tests.rules, match: "game", no_ad: true });
while (match.mover !== null) {
  const { position } = match;
  const { observation, mask } = observe(match.rules, position);
  ok(observation.length === tests.positions[0].observation.length && observation.every(Number.isFinite));
  if (match.rules.mode === "random") {
    const shot = anyPlace(position);
    ok(mask[shot.place] === 1 && position.piles[0].length === match.piles[match.mover].size);
    match.play(shot);
  } else {
    const hand = position.shots.at(-1)?.aim ?? 0;
    match.play({ hand, card: position.hands[0][hand][0], aim: position.shots.length % 2 });
  }
}
"""


@cache
def kit(rules, remembers):
    return porting_tests(bot_of(counting_bot(rules), "mine") if remembers else load("random", rules))


def port_passes(folder, rules, right="", wrong="", remembers=False):
    shutil.copytree(ROOT / "examples/javascript", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_*"))
    module = folder / "card-tennis.mjs"
    assert right in module.read_text()
    module.write_text(module.read_text().replace(right, wrong))
    done = subprocess.run(
        ["node", "--input-type=module", "-e", CHECK], input=kit(rules, remembers), cwd=folder, capture_output=True
    )
    assert b"SyntaxError" not in done.stderr
    return done.returncode == 0


@needs_node
@pytest.mark.parametrize(
    "rules",
    [
        GRASS,
        Rules(surface="hard", refill=True),
        Rules(ranks=3, refill=True, open_hands=True, ties="good"),
        RANDOM,
        pytest.param(Rules(mode="random"), marks=pytest.mark.slow),
    ],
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


@needs_node
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("pile.length / (2 * rules.ranks)", "pile.length / 26"),
        ("longRallies ? counts(latestFirst.slice(kept)", "longRallies ? counts(latestFirst.slice(0)"),
        ("this.piles[this.mover].delete(place);", ""),  # so that no pile ever runs out
        ("[place, this.#nextCard()]", "[places.length - 1 - place, this.#nextCard()]"),
    ],
)
def test_a_porting_mistake_in_random_mode_is_caught(tmp_path, right, wrong):
    assert not port_passes(tmp_path, RANDOM, right, wrong)


@needs_node
@pytest.mark.parametrize(
    "rules",
    [
        GRASS,
        pytest.param(Rules(ranks=5, refill=True, open_hands=True), marks=pytest.mark.slow),
        pytest.param(RANDOM, marks=pytest.mark.slow),
    ],
)
def test_the_javascript_module_plays_a_bot_that_remembers(tmp_path, rules):
    assert port_passes(tmp_path, rules, remembers=True)


@needs_node
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("this.state &&= outputs.next_state.data.slice(0, state.length);", ""),
        ("this.state &&= new Float32Array(this.state.length);", ""),
        ("this.shots.length < 2 ? this.lastPoint : null", "this.lastPoint"),
        ("point?.served ? [0, 1] : [1, 0]", "[0, 1]"),
        ("point?.shots[first", "point?.shots.slice(0, 11)[first"),
    ],
)
def test_a_porting_mistake_in_its_memory_is_caught(tmp_path, right, wrong):
    assert not port_passes(tmp_path, GRASS, right, wrong, remembers=True)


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
    rules, positions = Rules(**options), example_positions(Rules(**options))
    assert np.abs(load(path).probabilities(*positions) - load(level, rules).probabilities(*positions)).max() < 1e-6
    assert ("measured" in load(path).metadata, len(json.loads(tests.read_text())["matches"]) >= 5) == (False, True)
