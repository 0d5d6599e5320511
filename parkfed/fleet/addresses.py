"""Hosts and ports."""

import socket
from ipaddress import ip_address

LOOPBACK = "127.0.0.1"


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
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
