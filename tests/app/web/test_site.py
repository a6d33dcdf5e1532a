"""The static site in Chromium, from a plain file server and under a sub-path."""

import json
import re

import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, NO_PAUSES, PHONE, click_a_shot, start
from card_tennis_agents import load
from card_tennis_env import CardTennisError, Rules
from javascript import build_site, hosting, needs_node
from onnx_bots import EVENLY, counting_bot, written_bot

pytestmark = [needs_node, pytest.mark.skipif(not CHROMIUM, reason="This needs Chromium.")]
SEEDED = "{ let state = 1; Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647; }"
GRASS_BOT = written_bot(EVENLY, Rules(surface="grass", ranks=5))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_site(tmp_path_factory.mktemp("host") / "card-tennis", source="https://example.org/card-tennis")


@pytest.fixture
def host(built):
    with hosting(built) as host:
        yield host


@pytest.fixture
def visit(browser):
    """Open a page in a new browser profile. An error in a script, or a request to another host, fails the test."""
    contexts, faults = [], []

    def visit(address, offline_copy=False, **settings):
        settings = {"locale": "en-GB", "reduced_motion": "reduce", **settings}
        contexts.append(browser.new_context(service_workers="allow" if offline_copy else "block", **settings))
        contexts[-1].set_default_timeout(120_000)
        contexts[-1].add_init_script(NO_PAUSES + SEEDED)
        contexts[-1].on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: error.name == "Error" or faults.append(error))  # a plain one is a notice
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def my_turn(page):
    """Wait for it. False once the match is over."""
    page.wait_for_selector("#match:not([hidden]) :is(#near button, #rematch)")
    return page.locator("#near button").count() > 0


def play(page, shots=None):
    """Play so many shots and wait for the next turn, or play to the end."""
    while my_turn(page) and shots != 0:
        click_a_shot(page)
        shots = shots and shots - 1


def kept(page, name):
    return json.loads(page.evaluate(f"localStorage[`card-tennis ${{location.pathname}} {name}`]"))


def keep(page, name, value):
    page.evaluate(f"(text) => localStorage[`card-tennis ${{location.pathname}} {name}`] = text", json.dumps(value))


def open_bot(page, content, name="mine.onnx"):
    page.wait_for_selector("#open-bot")
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def test_a_whole_match_offline_with_a_hint_a_reload_and_the_record(visit, built):
    with hosting(built) as host:
        page = visit(host.address, offline_copy=True)
        page.wait_for_function("() => navigator.serviceWorker.controller")
        manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["scope"]) == ([], host.address)
    page.reload()

    page.locator("#field-refill").get_by_label("yes").check()
    expect(page.locator("#field-ties")).to_contain_text("No champion plays this together with drawing.")
    start(page, "champion", "grass ▲▼", "one game")
    while my_turn(page) and not page.locator("#hint").count():
        click_a_shot(page)
    page.click("#hint")
    expect(page.locator("#advice")).to_contain_text(re.compile(r"The champion would play.*\d%"))
    page.click("#language")
    expect(page.locator("#advice")).to_contain_text("Чемпион сыграл бы")
    page.click("#language")

    play(page, shots=1)
    before = page.inner_text("#scoreboard"), page.inner_text("#court")
    page.reload()
    assert my_turn(page)
    assert (page.inner_text("#scoreboard"), page.inner_text("#court")) == before
    page.click("h1 a")
    page.get_by_text("Resume").click()
    play(page)

    result = {"Player wins the match": "1–0", "Computer wins the match": "0–1"}[page.inner_text("#message")]  # noqa: RUF001
    page.reload()  # which must not count it again
    page.locator("#actions").get_by_text("New match").click()
    expect(page.locator("#record tr:last-child td:last-child")).to_have_text(result)
    expect(page.locator("#unfinished")).to_be_hidden()


def test_the_record_offers_the_next_one_to_beat(visit, host):
    page = visit(host.address)
    record = {
        "easy clay": [1, 0],
        "easy hard": [2, 1],
        "easy grass": [1, 0],
        "medium clay": [1, 3],
        "medium hard": [0, 2],
    }
    page.evaluate("(text) => (localStorage[`card-tennis ${location.pathname} record`] = text)", json.dumps(record))
    page.reload()
    expect(page.get_by_text("Get the full game")).to_have_attribute("href", "https://example.org/card-tennis")
    page.get_by_text("Next to beat: medium, hard").click()
    expect(page.locator("#setting")).to_have_text("hard · medium")


def test_the_form_and_random_mode_load_no_runtime_and_fit_a_phone_in_russian(visit, host):
    page = visit(host.address, locale="ru-RU", viewport=PHONE)
    page.wait_for_selector("#home:not([hidden])")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert set(re.findall("[A-Za-z.-]{3,}", page.inner_text("#home"))) <= {
        *("bot.onnx", "card-tennis", "play", "--web"),
    }
    for field in ("#mode-1", "#match-0"):
        page.check(field)
    page.click("#start")
    play(page)
    page.click("#rematch")
    play(page)
    assert [path for path in host.asked if "runtime" in path or path.endswith(".onnx")] == []


def test_forced_misses_are_played_for_you_and_two_windows_keep_in_step(visit, host):
    page = visit(host.address)
    start(page, "champion", "one set")
    while my_turn(page) and not page.locator(".switch").count():
        click_a_shot(page)
    shots = kept(page, "match")["match"]["shots"]
    page.get_by_label("Play forced misses for me").click()
    page.wait_for_selector("#hint")
    assert len(kept(page, "match")["match"]["shots"]) > len(shots)

    other = page.context.new_page()
    other.goto(host.address)
    start(other, "random (pure luck)")
    expect(page.locator("#court")).to_have_class("clay random")


def test_your_own_bot_plays_by_its_rules_and_keeps_its_memory_through_a_reload(visit, host):
    page = visit(host.address)
    for content, cause in [
        (b"", "mine.onnx is empty."),
        (b"PK\3\4", "mine.onnx is a zip"),
        (GRASS_BOT[:-20], "mine.onnx is damaged"),
        (written_bot("probabilities = Cast <to = 1> (action_mask)"), "mine.onnx does not run"),
    ]:
        open_bot(page, content)
        expect(page.locator("#error")).to_contain_text(cause)

    drop = (
        "(bytes) => { const data = new DataTransfer(); data.items.add(new File([Uint8Array.from(bytes)], '<b>.onnx'));"
    )
    drop += "dispatchEvent(new DragEvent('drop', { dataTransfer: data })); }"
    page.evaluate(drop, list(counting_bot(Rules(surface="hard", hand_size=2))))
    expect(page.locator("#field-surface")).to_contain_text("<b>.onnx was trained for this.")
    expect(page.locator("#notice")).to_be_hidden()
    start(page, "one set")
    play(page, shots=4)
    (remembered,) = kept(page, "match")["memory"]
    page.click("h1 a")
    open_bot(page, GRASS_BOT)  # the match keeps its own
    expect(page.locator("#field-surface")).to_contain_text("mine.onnx was trained for this.")
    page.get_by_text("Resume").click()
    page.reload()
    play(page, shots=2)
    expect(page.locator("#setting")).to_have_text("hard · <b>.onnx")
    assert 0 < remembered < kept(page, "match")["memory"][0]


def test_with_refill_your_own_bot_gives_up_no_match_point(visit, host):
    page = visit(host.address)
    open_bot(page, written_bot(EVENLY, Rules(refill=True)))
    expect(page.locator("#field-surface")).to_contain_text("mine.onnx was trained for this.")
    start(page, "one game")
    my_turn(page)
    # At 40-love, it holds an ace, a queen and a 3 against a 9.
    drawn = "QH KS 9S 3D JD 10S 7H AC 4H 4C 2S 10H 7D JH 6C JS 9D 5H 10D QS 8C 8S 6S 3C 5C"
    written = "9S LL,4H LR,7D LL,JH LL,QH LL,7H LR,6C LL,JS LL,KS LL,5H LL,3D RL,8S LL,9D LL"
    shots = written.split(",")
    saved = kept(page, "match")
    saved["match"] |= {"server": 0, "drawn": drawn, "shots": shots}
    keep(page, "match", saved)
    page.add_init_script("Math.random = () => 0.999")  # which would pick the 3
    page.reload()
    assert my_turn(page)
    assert kept(page, "match")["match"]["shots"][len(shots)][0] in "QA"


def test_what_another_version_of_the_site_kept_leaves_the_form_usable(visit, host):
    page = visit(host.address)
    page.wait_for_selector("#open-bot")
    keep(page, "form", {"jokers": True})
    page.evaluate("import('./site/storage.js').then((it) => it.writeBot('opened', { name: 'new', bytes: [1] }))")
    page.reload()
    start(page, "one point")
    play(page)
    assert kept(page, "match")["match"]["rules"]["match"] == "point"


def test_a_bot_that_does_not_arrive_can_be_asked_for_again(visit, host):
    page = visit(host.address)
    page.route("**/*.wasm", lambda route: route.abort())
    start(page, "one set")
    while page.wait_for_selector("#near button, #actions .primary").text_content() != "Try again":
        click_a_shot(page)
    expect(page.locator("#error")).to_contain_text("The Bot has not arrived.")
    page.unroute("**/*.wasm")
    page.get_by_text("Try again").last.click()
    play(page, shots=2)


def test_a_new_version_with_another_bot_takes_over_and_the_match_goes_on(visit, tmp_path):
    (run := tmp_path / "runs/first").mkdir(parents=True)
    (run / "bot.onnx").write_bytes(GRASS_BOT)
    site = build_site(tmp_path / "site", bot=str(run))
    with hosting(site) as host:
        page = visit(host.address, offline_copy=True)
        page.wait_for_function("() => navigator.serviceWorker.controller")
        start(page)
        play(page, shots=2)
        before = kept(page, "match")

        (second := tmp_path / "second.onnx").write_bytes(load("champion").model)
        build_site(site, bot=str(second))
        with page.expect_event("load"):
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert my_turn(page)
    assert kept(page, "match") == before
    play(page, shots=2)
    expect(page.locator("#setting")).to_have_text("grass · first")
    page.click("h1 a")
    expect(page.get_by_label("second.onnx")).to_be_checked()
    assert len(page.evaluate("caches.keys()")) == 1


@pytest.mark.slow
def test_the_build_refuses_a_wrong_bot_and_a_folder_that_is_not_its_own(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for options, cause in [
        ({"bot": str(notes)}, "is damaged"),
        ({"bot": "easy"}, "neither"),
        ({}, "other than the site"),
    ]:
        with pytest.raises(CardTennisError, match=cause):
            build_site(tmp_path, **options)
    assert list(tmp_path.iterdir()) == [notes]
