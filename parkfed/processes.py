"""Runs Flower's programs so that they end with us, even if we are killed."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from typing import IO

import psutil

from parkfed.protocol.addresses import LOOPBACK

_SECONDS_TO_END = 5


@contextmanager
def running(
    command: Sequence[object],
    environment: Mapping[str, object],
    output: IO[bytes] | int,
    *,
    peer: str = LOOPBACK,
    folder: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Yields a supervisor, which ends when the command does, and ends it when its input closes."""
    programs = Path(sys.executable).parent  # where `flwr` is
    settings = {
        "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}",
        "FLWR_LOG_LEVEL": os.environ.get("FLWR_LOG_LEVEL", "WARNING"),
        "no_proxy": proxy_exceptions(peer),
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *map(str, command)],
        env=os.environ | settings | {name: str(value) for name, value in environment.items()},
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as supervisor:
        yield supervisor


def proxy_exceptions(peer: str = LOOPBACK) -> str:
    """Flower would go through the environment's proxy, which downloads may still need."""
    return ",".join([LOOPBACK, peer, os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))])


def _supervise(command: Sequence[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    descendants: set[psutil.Process] = set()  # noted as they start, since orphans cannot be traced
    is_wanted = True
    while is_wanted and child.poll() is None:
        is_wanted = not select([sys.stdin], [], [], 1)[0]
        descendants = set(filter(psutil.Process.is_running, descendants))
        descendants.update(psutil.Process().children(recursive=True))
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SECONDS_TO_END)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    return child.wait()


if __name__ == "__main__":
    sys.exit(_supervise(sys.argv[1:]))
