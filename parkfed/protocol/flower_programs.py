"""Starts Flower's programs closed to the machine's other users.

As they come, anyone who reaches their loopback ports can start a run or take one of its tasks,
and each task's token shows in a command line. Here secrets travel in the environment, which only
a process's owner can read, and tasks are handed out inside the process, as SuperExec would do.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from parkfed.protocol import flower_internals
from parkfed.protocol.keys import read_certificate
from parkfed.protocol.signed_apps import check_app

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

Program = Literal["flower-superlink", "flower-supernode", "flwr-serverapp", "flwr-clientapp"]

PASSWORD_VARIABLE = "PARKFED_SUPERLINK_PASSWORD"
SIGNER_VARIABLE = "PARKFED_APP_SIGNER"  # the certificate whose apps a SuperNode runs
_TOKEN_VARIABLE = "PARKFED_TASK_TOKEN"
_TASK_PATHS = "/v1/runtime/"  # each of these calls carries the token of its task


def flower_command(program: Program, *options: object) -> list[str]:
    """It takes the options of Flower's program of that name."""
    # -P keeps the working directory, where others may write, out of the module path.
    return [sys.executable, "-P", "-m", __spec__.name, program, *map(str, options)]


def _behind_password(password: str, app: "ASGIApp") -> "ASGIApp":
    expected = f"Bearer {password}".encode()

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        if (
            scope["type"] == "lifespan"
            or scope["path"].startswith(_TASK_PATHS)
            or secrets.compare_digest(dict(scope["headers"]).get(b"authorization", b""), expected)
        ):
            await app(scope, receive, send)
        else:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body", "body": b"Only the fleet's owner may."})

    return guarded


def _start_app(program: Program, token: str, options: Sequence[str]) -> None:
    command = flower_command(program, *options, "--parent-pid", os.getpid())
    # `flwr run --stream` shows a ServerApp's output.
    output = subprocess.DEVNULL if program == "flwr-serverapp" else None
    subprocess.Popen(
        command, env=os.environ | {_TOKEN_VARIABLE: token}, stdout=output, stderr=output
    )


def _be_killed_first() -> None:
    """When a board runs out of memory, Linux should end the training, and not the watching."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000", "ascii")


def _run(program: str) -> None:
    if token := os.environ.pop(_TOKEN_VARIABLE, None):
        sys.argv += ["--token", token]  # others see only what the process was started with
    match program:
        case "flower-superlink":
            guard = partial(_behind_password, os.environ.pop(PASSWORD_VARIABLE))
            flower_internals.run_superlink(guard, partial(_start_app, "flwr-serverapp"))
        case "flower-supernode":
            flower_internals.run_supernode(partial(_start_app, "flwr-clientapp"))
        case "flwr-serverapp":
            flower_internals.run_serverapp()
        case "flwr-clientapp":
            _be_killed_first()
            signer = read_certificate(Path(os.environ[SIGNER_VARIABLE]))
            flower_internals.run_clientapp(partial(check_app, signer=signer))


if __name__ == "__main__":
    _run(sys.argv.pop(1))
