import random
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from browsing import CHROMIUM, QUIET, Server, new_page, new_window
from visits import connect

expect.set_options(timeout=60_000)


@pytest.fixture(autouse=True)
def seeded_matches(monkeypatch):
    """The page sends no seed, so the server's own draw is fixed."""
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)


@pytest.fixture
def client():
    with connect() as client:
        yield client


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="module")
def shared_window(browser):
    """A new window costs Chromium more than most tests do, and a new tab does not."""

    @cache
    def shared_window(**settings):
        window = new_window(browser, **settings)
        window.new_page()  # holds it open
        return window

    return shared_window


@pytest.fixture
def open_page(browser, shared_window, server):
    """Each page has its own storage, as in another browser. Any error in a script fails the test."""
    pages, own_windows, errors = [], [], []

    def log(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    def open_page(fragment="", at=None, pauses=False, viewport=None, **settings):
        if pages or pauses:  # a test of pauses may stop the window's clock
            own_windows.append(window := new_window(browser, **settings))
        else:
            window = shared_window(**settings)
        pages.append(page := new_page(window, pauses))
        if viewport:
            page.set_viewport_size(viewport)
        page.on("console", log)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto((at or server.address) + fragment)
        return page

    yield open_page
    for page in pages:
        page.evaluate("localStorage.clear()")
        page.close()
    for window in own_windows:
        window.close()
    assert errors == []
