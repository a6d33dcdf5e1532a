"""A match in Firefox and one in WebKit, on the site and on the served page.

Playwright drives only its own builds of these, so each gets a small client that speaks WebDriver's commands.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count

import httpx
import pytest

from browsing import NO_PAUSES
from javascript import build_site, hosting, needs_node

pytestmark = pytest.mark.slow
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 300  # seconds
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # so that it reaches none of its maker's services
    "network.proxy.type": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
}


class Refused(Exception):
    """The browser has answered a command with an error."""


def eventually(attempt):
    """Return the first result that is true. Until then, a browser that is not ready is asked again."""
    deadline, fault = time.monotonic() + PATIENCE, None
    while time.monotonic() < deadline:
        try:
            if result := attempt():
                return result
        except (OSError, httpx.ConnectError, Refused) as error:
            fault = error
        time.sleep(0.1)
    raise TimeoutError from fault


@contextmanager
def running(command, home):
    environment = os.environ | {"HOME": str(home)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def firefox(folder):
    """Yield a function that sends a command by Marionette, which frames JSON as `length:text`."""
    settings = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_SETTINGS.items()]
    (folder / "user.js").write_text("\n".join(settings))
    names = {"url": "Navigate", "execute/sync": "ExecuteScript", "actions": "PerformActions", "session": "NewSession"}
    numbers = count()

    def receive():
        length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
        return json.loads(stream.read(int(length)))

    def send(command, **parameters):
        text = json.dumps([0, next(numbers), f"WebDriver:{names[command]}", parameters])
        connection.sendall(f"{len(text)}:{text}".encode())
        _, _, error, result = receive()
        if error:
            raise Refused(error)
        return result and result.get("value")

    with running([FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", folder], folder):
        port = int(eventually((folder / "MarionetteActivePort").read_text))
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection, connection.makefile("rb") as stream:
            receive()  # its greeting
            send("session")
            yield send


@contextmanager
def webkit(folder):
    """Yield a function that sends a command to WebKitGTK's driver, on a virtual screen."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False)

    def post(path, **parameters):
        response = client.post(path, json=parameters)
        if response.is_error:
            raise Refused(response.text)
        return response.json()["value"]

    with running(["xvfb-run", "--auto-servernum", "WebKitWebDriver", f"--port={port}"], folder), client:
        eventually(lambda: client.get("status"))
        session = post("session", capabilities={})["sessionId"]
        yield lambda command, **parameters: post(f"session/{session}/{command}", **parameters)
        with suppress(httpx.HTTPError):
            client.delete(f"session/{session}")


class Tab:
    def __init__(self, send):
        self.send = send

    def run(self, script, *arguments):
        return self.send("execute/sync", script=script, args=arguments)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.innerText", selector)

    def click(self, selector):
        """Click with the pointer, if such an element is ready for it. Return whether one was."""
        script = """
            const element = document.querySelector(`body:not(.settling) ${arguments[0]}`);
            element?.scrollIntoView({ block: "center" });
            const box = element?.getBoundingClientRect();
            return box?.width ? [box.x + box.width / 2, box.y + box.height / 2].map(Math.round) : null;"""
        if not (place := self.run(script, selector)):
            return False
        steps = [{"type": "pointerMove", "x": place[0], "y": place[1], "duration": 0}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.send("actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])
        return True


@pytest.fixture(params=["firefox", "webkit"])
def tab(request, tmp_path):
    if not (FIREFOX if request.param == "firefox" else shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        pytest.skip("This needs Debian's firefox-esr, webkit2gtk-driver, xvfb and xauth.")
    (folder := tmp_path / "profile").mkdir()
    with {"firefox": firefox, "webkit": webkit}[request.param](folder) as send:
        yield Tab(send)


def play_a_game(tab, address):
    def take_a_turn():
        assert not tab.text("#error")
        tab.click(".aim") or tab.click("#near button")
        return "wins the match" in tab.text("#message")

    tab.send("url", url=address)
    eventually(lambda: tab.text("#field-match"))
    tab.run(NO_PAUSES)
    eventually(lambda: tab.click("#field-match label:nth-last-of-type(5)"))
    eventually(lambda: tab.text("#field-match label:has(:checked)").strip() == "one game")
    eventually(lambda: tab.click("#start"))
    eventually(take_a_turn)


def test_a_match_on_the_served_page(tab, server):
    play_a_game(tab, server.address)
    eventually(lambda: "Skill and luck" in tab.text("#review"))


@needs_node
def test_a_match_on_the_site(tab, tmp_path):
    with hosting(build_site(tmp_path / "site")) as host:
        play_a_game(tab, host.address)
        eventually(lambda: tab.click("#actions a"))
        eventually(lambda: "1" in tab.text("#record table"))
