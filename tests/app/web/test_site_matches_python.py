"""The site does in JavaScript some of what the server does. Here each is held to the server's."""

import json
from itertools import count

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.porting import close_match, script
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.translation import speaker, translations
from card_tennis_app.web.access import Viewpoint
from card_tennis_app.web.payloads import match_state
from card_tennis_env import Match, Rules, observe
from javascript import build_site, in_node, needs_node

pytestmark = needs_node
# What the server sends for friends, watching, the coach and the rival, and to tell its matches apart.
SERVER_ONLY = {"id", "legend", "watching", "remote", "covered", "hintsAgreed", "remark"}
EACH_TURN = """
    async function eachTurn({ rules, drawn, points }, look) {
      const match = new view.CourtMatch(rules, { server: points[0].server, pick: () => drawn.shift() });
      const seen = [await look(match)];
      for (const shot of points.flatMap((point) => point.shots)) {
        match.play(tennis.readShot(shot));
        seen.push(await look(match));
      }
      return seen;
    }"""
MATCHES = [
    ("en", Rules(final_set="tiebreak_10")),
    ("ru", Rules(match="set", surface="grass", refill=True, no_ad=True)),
    ("en", Rules(match="set", surface="hard", ties="good", final_set="advantage", ranks=3, hand_size=1)),
    ("en", Rules(match="tiebreak", refill=True, open_hands=True, ranks=4)),
    ("ru", Rules(match="game", surface="grass", ties="good", ranks=3, hand_size=2)),
    ("en", Rules(match="game", surface="hard", refill=True, ties="good")),
    ("en", Rules(match="tiebreak", mode="random", ranks=3, ties="good")),
    ("ru", Rules(match="point", mode="random")),
    ("en", Rules(match="point", refill=True)),
    pytest.param("ru", Rules(match="best_of_5", final_set="advantage"), marks=pytest.mark.slow),
]
LEVELS = [
    ("easy", Rules(match="game", surface="hard")),
    ("champion", Rules(match="game", surface="grass", ties="good")),
    ("medium", Rules(match="set", surface="grass", refill=True, no_ad=True)),
    *(("easy", Rules(match=match, refill=True)) for match in ("tiebreak", "game", "point")),
    *(("champion", Rules(match="point", refill=True, surface=surface)) for surface in ("clay", "hard", "grass")),
]


def briefly(value):
    return str(getattr(value, "changed", value))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = build_site(tmp_path_factory.mktemp("host") / "site")
    (folder / "package.json").write_text('{"type": "module"}')
    return folder


def on_the_site(site, body, given, **more):
    modules = {name: site / f"site/{name}.js" for name in ("levels", "state", "view")}
    return in_node(
        EACH_TURN + body, given, tennis=site / "card-tennis.mjs", common=site / "common.js", **modules, **more
    )


@pytest.mark.parametrize(("language", "rules"), MATCHES, ids=briefly)
def test_the_court_is_given_what_the_server_would_send(site, tmp_path, language, rules):
    seed = next(seed for seed in count() if Match(rules, seed).mover == seed % 2)  # as in `close_match`
    steps, say = close_match(rules, seed), speaker(language)
    session = Session.start(Record.new(rules, [HUMAN, "random"], seed), tmp_path / "match.json")
    given = {"rules": rules.options, "words": {"language": language, "ru": translations("ru")}, **script(steps)}
    body = """
        Object.assign(common.words, given.words);
        return eachTurn(given, (match) => state.stateOf(match, common.say("random")));"""

    for state, step in zip(on_the_site(site, body, given), [*steps, None], strict=True):
        sent = json.loads(json.dumps(match_state(session, Viewpoint(0), say)))
        assert state == {key: value for key, value in sent.items() if key not in SERVER_ONLY}
        if step:
            session.history.play(session.match.read_shot(step.shot))


def test_a_level_plays_as_in_python(site):
    champions = json.loads((site / "site/build.json").read_text())["champions"]
    matches, given = [close_match(rules, 1) for _, rules in LEVELS], []
    for (level, rules), steps in zip(LEVELS, matches, strict=True):
        champion = next(one for one in champions if one["rules"] == rules.card_rules)
        file, share = str(site / champion["file"]), champion["randomShares"][level]
        given.append({"rules": rules.options, "file": file, "share": share, **script(steps)})
    body = """
        const found = [];
        for (const { file, share, ...script } of given) {
          const bot = await tennis.Bot.load(ort, readFileSync(file));
          const ask = (match) => match.mover !== null && levels.levelProbabilities(bot, share, match);
          found.push((await eachTurn(script, ask)).slice(0, -1));
        }
        return found;"""
    found = on_the_site(site, body, given, ort="onnxruntime-web")

    for (level, rules), steps, probabilities in zip(LEVELS, matches, found, strict=True):
        seen = [observe(step.seen) for step in steps]
        observations, masks = (np.stack([one[key] for one in seen]) for key in ("observation", "action_mask"))
        assert np.abs(load(level, rules).probabilities(observations, masks) - probabilities).max() < 1e-4, rules
