"""The page in a real browser, served from this process on loopback."""

import os
import random
import shutil
from contextlib import contextmanager
from itertools import count
from threading import Thread

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import History
from card_tennis_app.matches.store import Store
from card_tennis_app.web.access import LOOPBACK, listen
from card_tennis_app.web.server import PromptServer
from card_tennis_app.web.state import ServerState
from card_tennis_env import Match, Rules
from helpers import lively_action

CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
QUIET += ["--disable-gpu", "--disable-software-rasterizer"]  # an emulated GPU only costs time
PHONE, PHONE_ON_ITS_SIDE, DESKTOP = (
    {"width": width, "height": height} for width, height in ((360, 640), (640, 360), (1280, 800))
)
# Pauses are for people. The long timers, which give up on a silent server, stay.
NO_PAUSES = "{ const wait = setTimeout; window.setTimeout = (then, time) => wait(then, time < 5000 ? 0 : time); }"


class Server:
    def __init__(self, language=None, named=(), lan=()):
        self._lan = dict.fromkeys(lan, "wlan0")  # only ever shown: it listens on loopback alone
        self.named, self._language, self._port = named, language, 0

    def __enter__(self):
        listeners = [listen(LOOPBACK, self._port)]
        self._port = listeners[0].getsockname()[1]
        state = ServerState(Store(), Rules(match="set"), self.named, self._language, self._port, self._lan)
        state.links.keep()
        self.address = state.url(LOOPBACK, state.links.owners())
        self._server = PromptServer(state)
        self._thread = Thread(target=self._server.run, args=[listeners])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()

    @contextmanager
    def down(self, lan=("192.168.1.20",)):
        """It comes back as with --lan, which keeps the owner's open tabs working."""
        self.__exit__()
        yield
        self._lan = dict.fromkeys(lan, "wlan0")
        self.__enter__()

    def restart(self, **how):
        with self.down(**how):
            pass


def new_window(browser, **settings):
    """A window with its own storage and clock, as in another browser."""
    return browser.new_context(**{"locale": "en-GB", "reduced_motion": "reduce", **settings})


def new_page(window, pauses=False):
    page = window.new_page()
    page.set_default_timeout(120_000)  # the first hint may wait for the engine to compile
    if not pauses:
        page.add_init_script(NO_PAUSES)
    return page


def settled(page):
    """Wait until a page without pauses takes any key again."""
    page.evaluate("new Promise((resolve) => setTimeout(resolve))")


def stop_the_clock(page):
    """From now on the page's timers run only by `page.clock.run_for`, however slow the machine is."""
    page.wait_for_selector("body:not(.settling)")
    page.clock.install(time=0)
    page.clock.pause_at(3600)


def saved_match(name, rules, seed=0, until=lambda match: True, opponent="champion", screens=1):
    """Save the first match, from this seed on, that reaches such a position."""
    for tried in count(seed):
        history, chance = History(Match(rules, tried)), random.Random(tried)
        while history.match.mover is not None and not until(history.match):
            history.play(lively_action(history.match, chance))
        if until(history.match):
            record = Record.new(rules, [HUMAN, HUMAN], tried, screens=screens)
            record = record._replace(players=[HUMAN, opponent], points=history.points)
            Store().folder.mkdir(parents=True, exist_ok=True)
            (Store().folder / f"{name}.json").write_bytes(record.to_bytes())
            return


def start(page, *choices):
    for choice in choices:
        page.locator("#choices").get_by_label(choice, exact=True).first.check()
    page.click("#start")


def my_turn(page):
    """Wait for it. False once the match is over."""
    page.wait_for_selector("#match:not([hidden]) :is(#near button, #review:not([hidden]))")
    return page.locator("#near button").count() > 0


def click_a_shot(page):
    page.locator("#near button").last.click()
    if page.locator(".aim").count():
        page.locator(".aim").first.click()
