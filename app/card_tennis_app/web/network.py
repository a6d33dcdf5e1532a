"""This machine's addresses, read from its interfaces: no host is contacted."""

import errno
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address

import psutil

from card_tennis_env import CardTennisError

LOOPBACK = "127.0.0.1"
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "vethernet", "tun", "utun", "tailscale", "wg")


def local_addresses() -> list[str]:
    """Those on a private network, the likeliest to be the Wi-Fi first. A public address is never served."""
    states, found = psutil.net_if_stats(), []
    for interface, addresses in psutil.net_if_addrs().items():
        if interface not in states or not states[interface].isup:
            continue
        for address in (IPv4Address(one.address) for one in addresses if one.family == socket.AF_INET):
            if not (address.is_global or address.is_loopback):
                found.append((interface.lower().startswith(_VIRTUAL), address.is_link_local, str(address)))
    if not found:
        raise CardTennisError("This machine is on no local network. Join one, or leave out --lan.")
    return list(dict.fromkeys(address for *_, address in sorted(found)))


def listen(addresses: Sequence[str], port: int) -> list[socket.socket]:
    """One socket for each address, all on one port. Port 0 takes the one that the first is given."""
    listeners: list[socket.socket] = []
    for address in addresses:
        try:
            listener = socket.create_server((address, port))
        except OSError as error:
            for opened in listeners:
                opened.close()
            cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
            raise CardTennisError(f"Port {port} {cause}. Choose another with --port, or --port 0 for any.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits for an ACK
        listeners.append(listener)
        port = listener.getsockname()[1]
    return listeners
