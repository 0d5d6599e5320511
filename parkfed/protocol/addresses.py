"""Hosts and ports."""

import socket
from collections import deque
from ipaddress import ip_address

LOOPBACK = "127.0.0.1"

_given_ports: deque[int] = deque(maxlen=64)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listening_host(public_host: str) -> str:
    """Every interface, since the public address may be a router's, unless it is loopback."""
    if is_loopback(public_host):
        return public_host
    return "::" if ":" in public_host else "0.0.0.0"


def free_port() -> int:
    """Never one that was lately given out, and may not be bound yet."""
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = int(probe.getsockname()[1])
        if port not in _given_ports:
            _given_ports.append(port)
            return port
