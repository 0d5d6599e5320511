"""`parkfed camera`: a board's tasks, each on its own thread, and restarted if it fails."""

import logging
import sys
import time
from collections.abc import Callable
from threading import Event, Thread

from cryptography.hazmat.primitives.serialization import PrivateFormat

from parkfed.clients.board.board import BUNDLE_VARIABLE, Board
from parkfed.clients.board.remasking import apply_new_masks
from parkfed.clients.board.reporter import Reporter
from parkfed.clients.board.spot_checks import SpotChecks
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.processes import running
from parkfed.protocol.addresses import LOOPBACK, free_port
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.flower_programs import SIGNER_VARIABLE, flower_command
from parkfed.protocol.keys import key_bytes
from parkfed.protocol.reports import SECONDS_BETWEEN_REPORTS, ServerInfo
from parkfed.storage.files import exclusively, write_atomically

log = logging.getLogger(__name__)

_SECONDS_TO_END = 10
_SECONDS_TO_CONNECT, _SECONDS_TO_RECONNECT = 120, 30
# Without the server's word, or cutting a camera off from it would undo the oracle's revocation.
_SECONDS_TO_TRUST_THE_ORACLE = 60


def run_camera(board: Board, stop: Event) -> None:
    bundle = board.bundle
    bundle.protect()
    with exclusively(bundle.state / ".lock", f"{board.name} is running already."):
        apply_new_masks(board)
        watch_loop = WatchLoop(board)
        checks = SpotChecks(board, watch_loop)
        reporter = Reporter(board, watch_loop, checks.log)

        trusted_until = 0.0

        def report() -> None:
            nonlocal trusted_until
            reporter.report()
            if server_info := reporter.server_info:
                bundle.take_oracle_name(server_info.oracle_name)
                trusted_until = time.monotonic() + _SECONDS_TO_TRUST_THE_ORACLE

        def spot_check() -> None:
            if (server_info := reporter.server_info) and time.monotonic() < trusted_until:
                checks.check_if_due(server_info.recipe)

        def repeat(task: Callable[[], None], pause: float) -> None:
            while not stop.is_set():
                with board.faults.survived():
                    task()
                stop.wait(pause)

        tasks = [
            (lambda: watch_loop.watch(stop), 5),
            (lambda: run_supernode(bundle, lambda: reporter.server_info, stop), 2),
            (watch_loop.take_up_changes, 1),
            (report, SECONDS_BETWEEN_REPORTS),
            (spot_check, 1),
        ]
        threads = [Thread(target=repeat, args=task, daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        log.info("%s is watching, and reports to %s", board.name, bundle.identity().server)
        stop.wait()
        for thread in threads:
            thread.join(_SECONDS_TO_END / len(threads))


def run_supernode(
    bundle: Bundle, server_info: Callable[[], ServerInfo | None], stop: Event
) -> None:
    """Until it ends, as it does when the server restarts or still counts it as connected."""
    if not server_info():  # a refused report gives the reason, which a SuperNode would not
        return
    home, address = bundle.state / "flower", bundle.identity().server
    key_file = home / "node-key"
    write_atomically(key_file, key_bytes(bundle.key(), PrivateFormat.OpenSSH), private=True)
    command = flower_command(
        "flower-supernode",
        *("--superlink", address, "--root-certificates", bundle.authority_file),
        *("--auth-supernode-private-key", key_file, "--host", LOOPBACK, "--port", free_port()),
    )
    command.insert(0, "nice")  # training yields to watching
    environment = {
        BUNDLE_VARIABLE: bundle.folder,
        SIGNER_VARIABLE: bundle.coordinator_file,
        "FLWR_HOME": home,
    }
    server = address.rpartition(":")[0].strip("[]")
    with running(command, environment, sys.stderr.buffer, peer=server) as node:
        deadline = time.monotonic() + _SECONDS_TO_CONNECT
        while node.poll() is None and not stop.wait(1) and (latest := server_info()):
            if latest.node_online:
                deadline = max(deadline, time.monotonic() + _SECONDS_TO_RECONNECT)
            elif time.monotonic() > deadline:
                return  # after a TLS timeout it may give up for good
