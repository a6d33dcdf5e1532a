import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import COMMAND

CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
NO_PAUSES = "{ const wait = setTimeout; window.setTimeout = (then) => wait(then, 0); }"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="The browser tests need Chromium on the PATH, or in $CHROMIUM.")
expect.set_options(timeout=60_000)


@pytest.fixture
def open_page():
    """Opens the page of a real server, and fails the test on any console error."""
    errors, command = [], [*COMMAND, "play", "--web", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)

            def open_page(**settings):
                page = browser.new_page(**{"locale": "en-GB", "reduced_motion": "reduce", **settings})
                page.on("console", lambda message: message.type == "error" and errors.append(message.text))
                page.on("pageerror", lambda error: errors.append(str(error)))
                page.add_init_script(NO_PAUSES)
                page.goto(address)
                return page

            yield open_page
        finally:
            server.terminate()
    assert errors == []


def my_turn(page):
    """Wait for it. False once the match is over."""
    page.wait_for_selector("#near button, #review:not([hidden])")
    return page.locator("#near button").count() > 0


def click_a_shot(page):
    page.locator("#near button").last.click()
    if page.locator(".aim").count():
        page.locator(".aim").first.click()


@pytest.mark.parametrize("mode", ["classic", "random (pure luck)"])
def test_a_whole_match_with_a_reload_and_a_change_of_language(open_page, mode):
    page = open_page()
    page.get_by_label(mode).check()
    page.get_by_role("button", name="Play").click()
    for _ in range(5):
        my_turn(page)
        click_a_shot(page)
    my_turn(page)
    table = page.inner_text("#scoreboard"), page.inner_text("#court")
    page.reload()
    my_turn(page)
    assert (page.inner_text("#scoreboard"), page.inner_text("#court")) == table

    page.click("#language")
    expect(page.locator("#scoreboard")).to_contain_text("Игрок")
    while my_turn(page):
        click_a_shot(page)
    expect(page.locator("#message")).to_contain_text("Гейм, сет и матч")
    expect(page.locator("#review")).to_contain_text("Мастерство и удача")
    if mode == "classic":
        page.locator(".retry").first.click()
        click_a_shot(page)
        expect(page.locator("#instruction")).to_contain_text("Лучший удар")


def test_by_keyboard_alone_on_a_russian_phone(open_page):
    page = open_page(locale="ru-RU", viewport={"width": 340, "height": 700})
    page.get_by_label("тай-брейк", exact=True).first.press("Space")
    page.get_by_role("button", name="Играть").press("Enter")
    while my_turn(page):
        if page.locator("#hint").count():
            page.keyboard.press("h")
            expect(page.locator("#advice")).to_contain_text("%")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.keyboard.press("1")
        if page.locator(".aim").count():
            page.keyboard.press("ArrowRight")
    expect(page.get_by_role("log")).to_contain_text("выигрывает матч")


def test_two_agents_can_be_watched(open_page):
    page = open_page()
    page.get_by_label("one game").check()
    page.get_by_text("More").click()
    page.get_by_role("group", name="Who plays").get_by_label("easy").check()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#message")).to_contain_text("wins the match")
