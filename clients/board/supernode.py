"""Flower's SuperNode, which takes the camera's part in training."""

import sys
import time
from collections.abc import Callable
from threading import Event

from cryptography.hazmat.primitives.serialization import PrivateFormat

from clients.board.board import BUNDLE_VARIABLE
from parkfed.files import write_atomically
from parkfed.fleet.addresses import LOOPBACK, free_port
from parkfed.fleet.bundle import Bundle
from parkfed.fleet.children import running
from parkfed.fleet.keys import key_bytes
from parkfed.fleet.reports import Briefing

_SECONDS_TO_CONNECT, _SECONDS_TO_RECONNECT = 120, 30


def run_supernode(bundle: Bundle, briefing: Callable[[], Briefing | None], stop: Event) -> None:
    """Until it ends, as it does when the server restarts or still counts it as connected."""
    if not briefing():  # a report is refused with the reason, and a SuperNode without
        return
    home, address = bundle.state / "flower", bundle.identity().server
    key_file = home / "node-key"
    write_atomically(key_file, key_bytes(bundle.key(), PrivateFormat.OpenSSH), private=True)
    command = [
        *("nice", "flower-supernode"),  # training yields to watching
        *("--superlink", address, "--root-certificates", bundle.authority_file),
        *("--auth-supernode-private-key", key_file, "--host", LOOPBACK, "--port", free_port()),
    ]
    environment = {BUNDLE_VARIABLE: bundle.folder, "FLWR_HOME": home}
    server = address.rpartition(":")[0].strip("[]")
    with running(command, environment, sys.stderr.buffer, peer=server) as node:
        deadline = time.monotonic() + _SECONDS_TO_CONNECT
        while node.poll() is None and not stop.wait(1) and (latest := briefing()):
            if latest.node_online:
                deadline = max(deadline, time.monotonic() + _SECONDS_TO_RECONNECT)
            elif time.monotonic() > deadline:
                return  # after a TLS timeout it gives up for good, but does not exit
