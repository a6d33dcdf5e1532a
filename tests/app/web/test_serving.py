"""Starting and stopping the server."""

import asyncio
import errno
import re
import signal
import socket
import subprocess
import sys
import webbrowser
from pathlib import Path
from threading import Event, Timer
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from browsing import Server
from card_tennis_app.web.access import local_addresses
from card_tennis_app.web.server import PromptServer
from card_tennis_env import CardTennisError
from helpers import COMMAND

WIFI = "192.168.1.20"  # only ever printed: no test here opens a socket on it


@pytest.fixture
def machine(monkeypatch):
    """Give this machine these interfaces. One named "down" is."""

    def with_interfaces(interfaces):
        addresses = {name: [SimpleNamespace(family=socket.AF_INET, address=one)] for name, one in interfaces.items()}
        states = {name: SimpleNamespace(isup=name != "down") for name in interfaces}
        monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
        monkeypatch.setattr(psutil, "net_if_stats", lambda: states)

    return with_interfaces


@pytest.fixture
def bound(monkeypatch, tmp_path):
    """The addresses that the command listens on. It opens no socket, and 10.9.9.9 cannot be bound."""
    addresses = []

    def create_server(where):
        if where[0] == "10.9.9.9":
            raise OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address")
        addresses.append(where[0])
        return SimpleNamespace(getsockname=lambda: where, setsockopt=lambda *_: None)

    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(socket, "create_server", create_server)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("card_tennis_app.web.server.Thread", lambda **_: SimpleNamespace(start=lambda: None))
    return addresses


def test_only_private_addresses_of_working_interfaces_are_served(machine):
    useless = {"lo": "127.0.0.1", "eth0": "8.8.8.8", "down": "10.0.0.5"}
    machine(useless | {"docker0": "172.17.0.1", "wlan0": WIFI})
    assert local_addresses() == {WIFI: "wlan0", "172.17.0.1": "docker0"}
    machine(useless)
    with pytest.raises(CardTennisError, match="no local network"):
        local_addresses()


@pytest.mark.parametrize("real", ["wlp3s0", "enp0s31f6", "en0", "Wi-Fi", "WLAN", "Ethernet"])
def test_the_real_interface_comes_before_any_virtual_one(machine, real):
    virtual = {
        "VMware Network Adapter VMnet8": "192.168.0.1",
        "VirtualBox Host-Only Network": "192.168.56.1",
        "Ethernet 3": "192.168.57.1",  # VirtualBox again
        "vEthernet (WSL)": "172.20.0.1",
        "bridge100": "192.168.64.1",
        "lxdbr0": "10.53.2.1",
        "NordLynx": "10.5.0.2",
        "ppp0": "10.0.0.7",
        "en5": "169.254.3.3",
    }
    machine(virtual | {real: WIFI})
    assert next(iter(local_addresses())) == WIFI


def test_lan_prints_the_owners_link_and_code_and_says_that_it_is_no_invitation(command, machine, bound):
    machine({"lxdbr0": "10.53.2.1", "wlan0": WIFI})
    printed = command("play", "--web", "--lan", "--no-browser").out
    assert bound == re.findall(r"http://(.*):8642/k/", printed) == ["127.0.0.1", WIFI, "10.53.2.1"]
    assert "not for a friend" in printed.rpartition("▀")[2]
    bound.clear()
    assert ("▀" in command("play", "--web", "--no-browser").out, bound) == (False, ["127.0.0.1"])


def test_the_browser_gets_the_link_by_a_private_file_and_not_by_its_arguments(command, bound, monkeypatch, tmp_path):
    opened = []

    def thread(target, args=(), **_):
        if target is webbrowser.open:
            (file,) = tmp_path.glob("*.html")
            opened.append((*args, file.as_uri(), file.stat().st_mode & 0o077, file.read_text()))
        return SimpleNamespace(start=lambda: None)

    monkeypatch.setattr("card_tennis_app.web.server.Thread", thread)
    link = re.search(r"http\S+", command("play", "--web").out)[0]
    ((argument, file, open_to_others, content),) = opened
    assert (argument, open_to_others, f'url={link}"' in content) == (file, 0, True)
    assert list(tmp_path.glob("*.html")) == []


def test_a_home_folder_that_takes_no_file_leaves_the_printed_link(command, bound, monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "missing")
    result = command("play", "--web")
    assert (result.code, "/k/" in result.out, "Open that link" in result.err) == (0, True, True)


def test_a_missing_champion_is_told_of_once_in_the_players_language(command, bound):
    (line,) = command("play", "easy", "--web", "--no-browser", "--hand-size", 4, "--lang", "ru").err.splitlines()
    assert line.startswith("Для этих правил нет готового чемпиона")


@pytest.mark.parametrize("pick", ["lxdbr0", "10.53.2.1"])
def test_the_user_can_pick_another_address(command, machine, bound, pick):
    machine({"lxdbr0": "10.53.2.1", "wlan0": WIFI})
    assert (command("play", "--web", "--lan", "--address", pick).code, bound) == (0, ["127.0.0.1", "10.53.2.1"])
    assert f"Choose from {WIFI} (wlan0), " in command("play", "--web", "--lan", "--address", "wlan1").err


def test_an_address_that_cannot_be_bound_is_left_out(command, machine, bound):
    machine({"wlan0": "10.9.9.9", "eth0": WIFI})
    result = command("play", "--web", "--lan")
    assert (result.code, "10.9.9.9 (wlan0) is left out" in result.err, "10.9.9.9" in result.out) == (0, True, False)
    machine({"wlan0": "10.9.9.9"})
    assert command("play", "--web", "--lan").code == 1


@pytest.mark.parametrize(("language", "words"), [("en", "is in use"), ("ru", "занят")])
def test_a_port_in_use_is_named(command, language, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("play", "--web", "--no-browser", "--port", taken.getsockname()[1], "--lang", language)
    assert (result.code, words in result.err) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends no SIGINT to one process")
@pytest.mark.parametrize("presses", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_ctrl_c_stops_the_server_while_a_client_has_sent_half_a_request(presses):
    command = [*COMMAND, "play", "--web", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = urlsplit(re.search(r"http\S+", server.stdout.readline())[0])
            with socket.create_connection(("127.0.0.1", link.port)) as client:
                headers = f"Host: {link.netloc}\r\nContent-Length: 99\r\nExpect: 100-continue"
                client.sendall(f"POST {link.path}api/matches HTTP/1.1\r\n{headers}\r\n\r\n".encode())
                assert b"100 Continue" in client.recv(999)  # so it is waiting for the rest
                server.send_signal(signal.SIGINT)
                if presses == 2:
                    client.recv(1)  # the first has been heard
                    server.send_signal(signal.SIGINT)
                errors = server.communicate(timeout=60)[1]
        finally:
            server.kill()
    assert (server.returncode, "Traceback" in errors) == (130, False)


@pytest.mark.parametrize("turns", range(1, 5))
def test_the_server_stops_though_a_client_connects_at_that_very_moment(turns, monkeypatch):
    async def main_loop(server):
        client.connect(server.servers[0].sockets[0].getsockname())
        connected.set()
        for _ in range(turns):  # of the event loop, which takes several to accept a connection
            await asyncio.sleep(0)

    monkeypatch.setattr(PromptServer, "main_loop", main_loop)
    with socket.socket() as client:
        connected, giving_up = Event(), Timer(30, client.close)
        giving_up.start()
        with Server():
            connected.wait(30)
        giving_up.cancel()
        assert client.fileno() != -1
