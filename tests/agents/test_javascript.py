"""The JavaScript module refuses and provides as Python does. test_porting.py holds its rules to Python's."""

import json
import re

import onnx
import pytest

from card_tennis_agents import load
from card_tennis_agents.porting import close_match, script
from card_tennis_env import CardTennisError, Rules, observe
from helpers import EACH_OPTION, ROOT, SAMPLES
from javascript import MODULE, in_node, needs_node
from onnx_bots import EVENLY, counting_bot, written_bot, written_model

pytestmark = needs_node
ORT = "onnxruntime-web"
FAULT = "const fault = async (act) => { try { await act(); } catch (error) { return [error.code, error.message]; } };"
OPTIONS = [
    *EACH_OPTION,
    {"surface": "Grass", "match": "Best-of 5"},
    {"match": "best_of_1"},
    {"surface": 1},
    {"handSize": 2},
    {"toString": 2},
    {"ranks": "9"},
    {"ranks": 2},
    {"ranks": 9.5},
    {"ranks": True},
    {"ranks": 4, "hand_size": 5},
    {"refill": 1},
    {"no_ad": None},
    {"mode": "random", "refill": True},
]


def test_rules_are_taken_or_refused_as_in_python():
    body = "return given.map((one) => { try { return new tennis.Match(one).rules; } catch (e) { return e.message; } });"
    answers = in_node(body, OPTIONS, tennis=MODULE)
    for options, answer in zip(OPTIONS, answers, strict=True):
        try:
            expected = Rules().replace(**options).options
        except CardTennisError as error:
            expected = str(error).lower().replace("'", '"').replace("none", "null").split(". ")[0]
            answer = answer.lower().split(". ")[0]
        assert answer == expected
    assert answers[OPTIONS.index({"handSize": 2})].endswith("Did you mean hand_size?")


def test_a_match_refuses_a_seed_and_does_not_ignore_it():
    _, message = in_node(FAULT + "return fault(() => new tennis.Match({}, { seed: 1 }));", tennis=MODULE)
    assert message == 'A match takes no "seed" beside its rules. Choose from server, pick.'


@pytest.mark.parametrize("options", [{}, {"refill": True, "ranks": 4}, {"mode": "random", "ranks": 3}], ids=str)
def test_a_match_that_is_saved_and_restored_at_every_shot_has_pythons_legal_shots(options):
    rules = Rules(match="game", **options)
    steps = close_match(rules, 0)
    body = """
        const drawn = given.drawn.values();
        const pick = () => drawn.next().value;
        let match = new tennis.Match(given.rules, { server: 0, pick });
        const legal = [];
        for (const shot of given.points.flatMap((point) => point.shots)) {
          match = tennis.Match.restore(JSON.stringify(match), { pick });
          legal.push(match.legalShots.map((one) => tennis.actionOf(match.rules, one)));
          for (const one of match.legalShots) tennis.Match.restore(match.toJSON()).play(one);
          match.play(tennis.readShot(shot));
        }
        return [legal, match.legalShots, match.score.winner];"""
    legal, at_the_end, winner = in_node(body, {"rules": rules.options, **script(steps)}, tennis=MODULE)
    assert list(map(set, legal)) == [set(observe(step.seen)["action_mask"].nonzero()[0]) for step in steps]
    assert (at_the_end, winner) == ([], steps[-1].after.score.winner)


def test_a_stored_match_opens_and_a_damaged_one_is_refused():
    text = (SAMPLES / "javascript-match-v1.json").read_text()
    saved = json.loads(text)
    edits = [
        {"version": 2},
        {"shots": saved["shots"][1:]},
        {"shots": []},
        {"drawn": "2S"},
        {"server": 1},
        {"rules": None},
    ]
    body = f"""{FAULT}
        const match = tennis.Match.restore(given.shift());
        const faults = await Promise.all(given.map((saved) => fault(() => tennis.Match.restore(saved))));
        return [match, match.score.points, faults.map(([code]) => code)];"""
    again, points, codes = in_node(body, [text, *(saved | edit for edit in edits), text[:-9], None], tennis=MODULE)
    assert (again, points) == (saved, [1, 2])
    assert codes == ["too_new"] + ["damaged"] * 7


def test_an_illegal_shot_gets_its_cause_and_changes_nothing():
    body = f"""{FAULT}
        const match = new tennis.Match({{ match: "point" }}, {{ server: 0, pick: (stock) => stock[0] }});
        match.play({{ hand: 0, card: "2S", aim: 1 }});
        const before = JSON.stringify([match, match.position]);
        const faults = await Promise.all(given.map((shot) => fault(() => match.play(shot))));
        const unchanged = JSON.stringify([match, match.position]) === before;
        while (match.mover !== null) match.play(match.legalShots[0]);
        return [unchanged, [...faults, await fault(() => match.play(given[0]))].map(([, message]) => message)];"""
    shots = [{"hand": 0, "card": "3D", "aim": 0}, {"hand": 1, "card": "AS", "aim": 0}, {"hand": 1, "card": "4H"}, None]
    unchanged, messages = in_node(body, shots, tennis=MODULE)
    assert unchanged
    assert messages == [
        "The ball was aimed at the right hand, not the left.",
        "The right hand holds no AS.",
        *["A shot is { hand, card, aim }, where hand and aim are 0 or 1."] * 2,
        "The match is over.",
    ]


def test_a_bot_plays_by_the_rules_in_its_file_and_no_others(tmp_path):
    (path := tmp_path / "bot.onnx").write_bytes(load("champion", Rules(surface="grass")).model)
    body = f"""{FAULT}
        const bytes = readFileSync(given);
        const model = process.getBuiltinModule ? given : bytes; // an older Node.js cannot read a Bot by its path
        const bot = await tennis.Bot.load(ort, model === given ? `file://${{given}}` : model);
        return [
          bot.rules,
          await fault(() => tennis.Bot.load(ort, model, {{ surface: "hard" }})),
          await fault(() => bot.choose(new tennis.Match({{ surface: "grass", ties: "good" }}).position)),
          await fault(() => tennis.Bot.load(ort, new Uint8Array(bytes).buffer, {{ surface: "Grass", match: "set" }})),
          await fault(() => tennis.Bot.load(ort, `${{given}}.gone`)),
          await fault(() => bot.choose(new tennis.Match(bot.rules))),
        ];"""
    rules, on_load, in_play, agreeing, missing, whole_match = in_node(body, str(path), tennis=MODULE, ort=ORT)
    assert (rules, agreeing, missing[0]) == (Rules(surface="grass").options, None, "unreadable")
    assert on_load[1].startswith("This Bot plays surface=grass, not surface=hard.")
    assert in_play[1].startswith("This Bot plays ties=miss, not ties=good.")
    assert "takes match.position" in whole_match[1]


def test_a_position_stays_as_it_was_when_the_match_goes_on():
    body = """
        const match = new tennis.Match({ refill: true, open_hands: true, match: "game" });
        const kept = [];
        while (match.mover !== null) {
          const { position } = match;
          kept.push([position, JSON.stringify(position)]);
          match.play(match.legalShots[0]);
        }
        return kept.map(([position, text]) => JSON.stringify(position) === text);"""
    assert set(in_node(body, tennis=MODULE)) == {True}


def with_metadata(text):
    model = written_model(EVENLY)
    onnx.helper.set_model_props(model, {"card_tennis": text} if text else {})
    return model.SerializeToString()


def test_a_bot_plays_a_match_or_is_refused_with_the_cause(tmp_path):
    champion, fixed_batch = load("champion").model, written_model(EVENLY)
    for tensor in (*fixed_batch.graph.input, *fixed_batch.graph.output):
        tensor.type.tensor_type.shape.dim[0].dim_value = 4
    files = [
        (None, (SAMPLES / "bot-v1.onnx").read_bytes()),
        (None, (SAMPLES / "bot-v2.onnx").read_bytes()),
        (None, counting_bot(Rules(mode="random"))),
        (None, fixed_batch.SerializeToString()),
        ("empty", b""),
        ("zip", b"PK\x03\x04"),
        ("damaged", champion[: len(champion) // 2]),
        ("damaged", champion[:-1]),
        ("damaged", b"version https://git-lfs.example/spec/v1\n"),
        ("not_a_bot", with_metadata("")),
        ("not_a_bot", with_metadata('{"version": 1, "rules": {"surface": "ice"}}')),
        ("too_new", with_metadata('{"version": 3}')),
        ("does_not_run", with_metadata('{"version": 1, "rules": {"ranks": 9}}')),
        ("does_not_run", written_bot("probabilities = Cast <to = 1> (action_mask)")),
        ("does_not_run", written_bot("probabilities = NoSuchNode (action_mask)")),
    ]
    for number, (_, content) in enumerate(files):
        (tmp_path / str(number)).write_bytes(content)
    body = f"""{FAULT}
        const codes = [];
        for (const path of given) {{
          const found = await fault(async () => {{
            const bot = await tennis.Bot.load(ort, readFileSync(path));
            const match = new tennis.Match({{ ...bot.rules, match: "game" }});
            while (match.mover !== null) match.play(await bot.choose(match.position));
          }});
          codes.push(found && String(found[0]));
        }}
        return codes;"""
    codes = in_node(body, [str(tmp_path / str(number)) for number in range(len(files))], tennis=MODULE, ort=ORT)
    assert codes == [code for code, _ in files]


@pytest.mark.parametrize("match", ["point", "game"])
def test_with_refill_a_bot_misses_on_purpose_but_never_at_a_match_point(tmp_path, match):
    """The file is made for the default format, and plays every legal shot alike."""
    (tmp_path / "bot.onnx").write_bytes(written_bot(EVENLY, Rules(refill=True)))
    body = """
        const bot = await tennis.Bot.load(ort, readFileSync(given.file));
        let draws = 1;
        Math.random = () => (draws = (draws * 48271) % 2147483647) / 2147483647;
        const needless = { last: 0, earlier: 0 };
        for (let played = 0; played < 40; played++) {
          const match = new tennis.Match({ refill: true, match: given.match });
          while (match.mover !== null) {
            const { rules, shots, legalShots } = match;
            const [ball, way] = [shots.at(-1), tennis.direction(rules, shots.length)];
            const hasGood = ball && legalShots.some(({ card }) => tennis.beats(rules, card, ball.card, way));
            const point = match.play(await bot.choose(match.position));
            if (hasGood && point?.reason === "miss") needless[match.mover === null ? "last" : "earlier"] += 1;
          }
        }
        return needless;"""
    needless = in_node(body, {"file": str(tmp_path / "bot.onnx"), "match": match}, tennis=MODULE, ort=ORT)
    assert (needless["last"], needless["earlier"] > 0) == (0, match == "game")


def test_the_types_name_all_that_the_module_has():
    body = """
        const members = (object) => [object, Object.getPrototypeOf(object), object.constructor]
          .flatMap(Object.getOwnPropertyNames).filter((name) => !["length", "name", "prototype"].includes(name));
        const match = new tennis.Match();
        const objects = { Match: match, Score: match.score };
        return [Object.keys(tennis), Object.entries(objects).map(([name, object]) => [name, members(object)])];"""
    exports, classes = in_node(body, tennis=MODULE)
    types = MODULE.with_suffix(".d.mts").read_text()
    assert set(re.findall(r"^export (?:class|function) (\w+)", types, re.MULTILINE)) == set(exports)
    for name, members in classes:
        declaration = types.split(f"export class {name} ")[1].split("\n}")[0]
        assert set(re.findall(r"^  (?:get |static )?(\w+)", declaration, re.MULTILINE)) == set(members)


def test_what_biome_lints_is_type_checked_too_and_the_lock_names_no_registry():
    exempt = re.search(r"!.*\{(.*)\}\.js", (ROOT / "biome.json").read_text())[1].split(",")
    page = [path for path in (ROOT / "app/card_tennis_app/web/static").glob("*.js") if path.stem not in exempt]
    for path in (*page, *(ROOT / "app/site").glob("*.js")):
        assert path.read_text(encoding="utf-8").startswith("// @ts-check\n"), path
    assert '"resolved"' not in (ROOT / "package-lock.json").read_text()
