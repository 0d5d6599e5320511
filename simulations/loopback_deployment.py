"""A real fleet on this machine: the operator's own commands, as separate processes on loopback."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import psutil

from parkfed.errors import ParkfedError
from parkfed.library_switches import usable_cores
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.processes import running
from parkfed.protocol.addresses import LOOPBACK, free_port
from parkfed.storage.files import write_atomically
from parkfed.storage.yaml_files import Values, dump_yaml

PARKFED = Path(sys.executable).with_name("parkfed")


class LoopbackDeployment:
    """`description` is a fleet file's content. It is given the addresses that it lacks."""

    def __init__(self, folder: Path, description: Values) -> None:
        self.folder = folder.resolve()
        self.server = FleetFolder(self.folder / "fleet")
        self.description: Values = {"server": LOOPBACK, "port": free_port()} | description
        for section in ("oracle", "status"):
            self.description[section] = {"port": free_port()} | description.get(section, {})
        self._running: dict[str, tuple[ExitStack, subprocess.Popen[bytes]]] = {}

    def __enter__(self) -> Self:
        self.init()
        return self

    def __exit__(self, *_: object) -> None:
        for _stack, process in self._running.values():  # all at once, which is quicker
            if process.stdin:
                process.stdin.close()
        for name in list(self._running):
            self.stop(name)

    def init(self) -> None:
        """Also copies each bundle to its board, which is a folder named after the camera."""
        write_atomically(self.folder / "cameras.yaml", dump_yaml(self.description))
        done = self.run("init", "cameras.yaml", "--out", "fleet")
        if done.returncode:
            raise ParkfedError(done.stderr.strip().removeprefix("Error: "))
        for camera in self.server.cameras():
            shutil.copytree(
                self.server.bundle(camera).folder, self.board(camera), dirs_exist_ok=True
            )

    def board(self, camera: str) -> Path:
        return self.folder / "boards" / camera

    def run(self, *arguments: Any) -> subprocess.CompletedProcess[str]:
        command = [PARKFED, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def start(self, name: str, *arguments: Any, threads: int | None = None) -> None:
        self.stop(name)
        stack = ExitStack()
        log = stack.enter_context(self.log_file(name).open("ab"))
        environment = {"OMP_NUM_THREADS": threads} if threads else {}
        process = running([PARKFED, *arguments], environment, log, folder=self.folder)
        self._running[name] = stack, stack.enter_context(process)

    def start_server(self, *options: str) -> None:
        self.start("server", "serve", "fleet", *options)

    def start_camera(self, camera: str) -> None:
        threads = max(1, usable_cores() // len(self.description["cameras"]))
        self.start(camera, "camera", self.board(camera), threads=threads)

    def stop(self, name: str) -> None:
        if name in self._running:
            self._running.pop(name)[0].close()

    def exit_code(self, name: str) -> int | None:
        return self._running[name][1].poll()

    def processes(self, name: str) -> list[psutil.Process]:
        """The command first, then all that it started."""
        return psutil.Process(self._running[name][1].pid).children(recursive=True)

    def log_file(self, name: str) -> Path:
        return self.folder / f"{name}.log"
