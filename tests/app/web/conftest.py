import random

import pytest
from playwright.sync_api import expect, sync_playwright

from browsing import CHROMIUM, QUIET, Server, new_page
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


@pytest.fixture
def open_page(browser, server):
    """Each page has its own storage, as in another browser. Any error in a script fails the test."""
    pages, errors = [], []

    def log(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    def open_page(fragment="", at=None, **settings):
        pages.append(page := new_page(browser, **settings))
        page.on("console", log)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto((at or server.address) + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
