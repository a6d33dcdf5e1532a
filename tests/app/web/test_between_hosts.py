"""Two friends on two hosts, over plain HTTP. The hosts are network namespaces that this test makes, and removes."""

import io
import os
import shutil
import subprocess
from contextlib import ExitStack
from itertools import takewhile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from browsing import CHROMIUM, QUIET, click_a_shot, new_page, new_window, start
from helpers import COMMAND

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CHROMIUM and shutil.which("ip") and os.geteuid() == 0), reason="Needs Chromium, ip and root."
    ),
]
COMPUTER, PHONE = "192.168.77.20", "192.168.77.21"


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


@pytest.fixture
def hosts():
    """A computer and a phone on one Wi-Fi, with no way out. The computer also has a bridge that leads nowhere."""
    computer, phone = (f"card-tennis-{os.getpid()}-{name}" for name in ("computer", "phone"))
    with ExitStack() as made:
        for host in computer, phone:
            ip(f"netns add {host}")
            made.callback(ip, f"netns delete {host}")
            ip(f"-n {host} link set lo up")
        ip(f"-n {computer} link add wlan0 type veth peer name wlan0 netns {phone}")
        ip(f"-n {computer} link add lxdbr0 type veth peer name container")
        ip(f"-n {computer} link set container up")
        for host, interface, address in (
            (computer, "lxdbr0", "10.53.2.1"),
            (computer, "wlan0", COMPUTER),
            (phone, "wlan0", PHONE),
        ):
            ip(f"-n {host} address add {address}/24 dev {interface}")
            ip(f"-n {host} link set {interface} up")
        yield computer, phone


def scanned(picture):
    import zxingcpp

    (code,) = zxingcpp.read_barcodes(picture)
    return code.text


def as_a_camera_sees(lines):
    """Each character is two squares of the code, light on a dark ground."""
    rows = [[char in lit for char in line] for line in lines for lit in ("▀█", "▄█")]
    return Image.fromarray(255 * np.array(rows, np.uint8).repeat(6, axis=0).repeat(6, axis=1))


def test_a_whole_match_and_a_rematch_by_the_scanned_code(hosts, tmp_path):
    def page_on(host, **settings):
        launcher = tmp_path / host
        launcher.write_text(f'#!/bin/sh\nexec ip netns exec {host} {CHROMIUM} "$@"\n')
        launcher.chmod(0o700)
        browser = playwright.chromium.launch(executable_path=launcher, args=[*QUIET, "--no-proxy-server"])
        return new_page(new_window(browser, **settings))

    command = ["ip", "netns", "exec", hosts[0], *COMMAND, "play", "--web", "--lan", "--no-browser"]
    with ExitStack() as running:
        server = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8"))
        running.callback(server.terminate)
        printed = [line.rstrip("\n") for line in takewhile(lambda line: "plain HTTP" not in line, server.stdout)]
        playwright = running.enter_context(sync_playwright())
        owner, guest = pages = page_on(hosts[0]), page_on(hosts[1], is_mobile=True)

        guest.goto(scanned(as_a_camera_sees([line for line in printed if "█" in line])))  # as the owner's own phone
        expect(guest.locator("#start")).to_be_visible()
        assert (guest.url.startswith(f"http://{COMPUTER}:8642/k/"), guest.evaluate("isSecureContext")) == (True, False)

        owner.goto(next(word for word in printed[0].split() if word.startswith("http://127.0.0.1")))
        start(owner, "a friend", "one game")
        owner.wait_for_function("() => document.querySelector('#invite img')?.naturalWidth")
        link = scanned(Image.open(io.BytesIO(owner.locator("#invite img").screenshot())))
        assert link == owner.get_by_label("Your friend's link").input_value()
        guest.goto(link)
        while not all(page.locator("#review table").count() for page in pages):
            for page in pages:
                if page.locator("#near button").count():
                    assert page.locator("#far .card:not(.back)").count() == 0
                    click_a_shot(page)
        assert owner.inner_text("#message") == guest.inner_text("#message")

        guest.click("#rematch")
        owner.get_by_text("Join the rematch").first.click()
        for page in pages:
            expect(page.locator("#call")).to_have_text("Love-all")
