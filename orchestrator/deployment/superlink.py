"""Flower's SuperLink: on loopback, and behind a password that is new at each start."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import httpx

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.authority import Authority
from parkfed.orchestrator.deployment.fleet_folder import FLEET_VARIABLE, FleetFolder
from parkfed.orchestrator.deployment.flower_project import write_connection
from parkfed.processes import proxy_exceptions, running
from parkfed.protocol.addresses import LOOPBACK, free_port, host_and_port
from parkfed.protocol.flower_internals import NodeRegistry, store_password
from parkfed.protocol.flower_programs import PASSWORD_VARIABLE, flower_command
from parkfed.protocol.keys import Credentials, create_key
from parkfed.storage.files import write_atomically

_SECONDS_TO_START = 180


class SuperLinkLostError(ParkfedError):
    """It has stopped, or does not answer."""


class SuperLink:
    def __init__(self, folder: FleetFolder, address: str, password: str) -> None:
        self.address = address
        self.password = password
        self.connected: set[str] = set()
        self._folder = folder
        authority = folder.credentials.authority_file.read_bytes()
        self._registry = NodeRegistry(address, authority, password)

    def follow_roster(self) -> None:
        """Register who is enrolled, and no one else. Note which cameras are connected."""
        names = {each.key: name for name, each in self._folder.manifest().roster.enrolled.items()}
        try:
            self.connected = {names[key] for key in self._registry.keep_only(names.keys())}
        except httpx.TransportError as error:
            raise SuperLinkLostError("Flower's SuperLink does not answer.") from error

    def start_run(self) -> AbstractContextManager[subprocess.Popen[bytes]]:
        command = ["flwr", "run", self._folder.app, "--stream"]
        return running(command, _environment(self._folder), sys.stderr.buffer)


@contextmanager
def open_superlink(folder: FleetFolder) -> Iterator[SuperLink]:
    """Its state is in memory: a restart would fail its runs anyway, and the roster is ours."""
    os.environ["no_proxy"] = proxy_exceptions()
    own, port, password = Credentials(folder.flower_home), free_port(), secrets.token_urlsafe()
    authority = Authority(folder.credentials)
    pem = authority.certify(create_key(own.key_file), "SuperLink", LOOPBACK, expires=False)
    write_atomically(own.certificate_file, pem)
    write_connection(folder, address := host_and_port(LOOPBACK, port))
    store_password(folder.flower_home, address, password)
    command = flower_command(
        "flower-superlink",
        *("--host", LOOPBACK, "--port", port, "--enable-supernode-auth"),
        *("--ssl-ca-certfile", folder.credentials.authority_file),
        *("--ssl-certfile", own.certificate_file, "--ssl-keyfile", own.key_file),
    )
    environment = _environment(folder) | {PASSWORD_VARIABLE: password}
    with running(command, environment, sys.stderr.buffer) as process:
        link, deadline = SuperLink(folder, address, password), time.monotonic() + _SECONDS_TO_START
        while not _answers(link):
            if process.poll() is not None or time.monotonic() > deadline:
                raise ParkfedError("Flower's SuperLink did not start. Its messages are above.")
            time.sleep(0.25)
        yield link


def _answers(link: SuperLink) -> bool:
    with suppress(SuperLinkLostError):
        link.follow_roster()
        return True
    return False


def _environment(folder: FleetFolder) -> dict[str, object]:
    return {"FLWR_HOME": folder.flower_home, FLEET_VARIABLE: folder.path}
