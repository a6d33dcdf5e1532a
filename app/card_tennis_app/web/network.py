"""This machine's addresses, read from its interfaces: no host is contacted."""

import errno
import socket
from ipaddress import IPv4Address

import psutil

from ..words import Refusal

LOOPBACK = "127.0.0.1"
# How Linux, macOS and Windows name real interfaces. Virtual ones go by too many names to list.
_WIFI, _WIRED = ("wl", "wi-fi", "wifi", "wireless"), ("en", "eth")


def local_addresses(only: str | None = None) -> dict[str, str]:
    """Return each private address and its interface, the likeliest to reach a phone first.

    A public one is never served. `only` picks one address, or one interface's.
    """
    states, found = psutil.net_if_stats(), []
    for interface, addresses in psutil.net_if_addrs().items():
        if interface not in states or not states[interface].isup:
            continue
        for address in (IPv4Address(one.address) for one in addresses if one.family == socket.AF_INET):
            if not (address.is_global or address.is_loopback):
                found.append((_doubts(interface, address), interface, str(address)))
    if not found:
        raise Refusal("This machine is on no local network. Join one, or leave out --lan.")
    everything = {address: interface for _, interface, address in sorted(found)}
    if picked := {address: name for address, name in everything.items() if only in (None, address, name)}:
        return picked
    choices = ", ".join(f"{address} ({interface})" for address, interface in everything.items())
    raise Refusal("{} is no private address or interface of this machine. Choose from {}.", only, choices)


def listen(address: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((address, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal("Port {} is in use. Choose another with --port, or --port 0 for any.", port) from None
        if error.errno == errno.EADDRNOTAVAIL:
            raise Refusal("The address is not ready for use. Check the connection.") from None
        raise Refusal(
            "Port {} is not open to this user. Choose another with --port, or --port 0 for any.", port
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits for an ACK
    return listener


def _doubts(interface: str, address: IPv4Address) -> tuple[bool, ...]:
    """Return reasons to think that no phone is on this network, the weightiest first."""
    wifi, wired = interface.lower().startswith(_WIFI), interface.lower().startswith(_WIRED)
    own_network = address.packed[-1] == 1 and not wifi  # a router's number: this machine made it, for virtual ones
    return address.is_link_local, own_network, not wifi, not wired
