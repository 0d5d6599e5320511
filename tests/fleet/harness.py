"""Real fleets for tests, run by the commands that docs/deployment.md shows."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from parkfed.clients.board.board import Board
from parkfed.config.recipe import RenderedConfig
from parkfed.protocol.flower_programs import flower_command
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.simulations.loopback_deployment import PARKFED, LoopbackDeployment

GUIDE = Path(__file__).parents[2] / "docs" / "deployment.md"
DEADLINE = 420
RECIPE = {
    "oracle": {"runtime": "torch", "image_size": 640, "tiles": None},
    "labels": {"frames": 4},
    "student": {"weights": None, "image_size": 256, "head_width": 16},
    "training": {"steps": 100, "batch_size": 4, "crop_size": 128},
    "federation": {"rounds": 3},
}
SMALL = RECIPE | {
    "student": {"weights": None, "image_size": 128, "head_width": 8},
    "training": {"steps": 2, "batch_size": 2, "crop_size": 64},
}
CAR_PARK = RenderedConfig(cameras=3, train_frames=10, test_frames=2)


def guide_commands():
    return re.findall(r"^    parkfed ([^#\n]+?) *(?:#.*)?$", GUIDE.read_text(), re.MULTILINE)


def wait_for(condition, fleet=None):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, fleet.logs() if fleet else "It never happened."
        time.sleep(0.2)
    return result


def frames_folder(folder, index):
    folder.mkdir(parents=True)
    frames, now = RenderedCarPark(CAR_PARK).cameras[f"camera{index + 1}"].train, time.time()
    for number, frame in enumerate(frames, -len(frames)):  # a board orders them by their times
        os.utime(shutil.copy(frame, folder), (now + number, now + number))
    return str(folder)


class GuidedDeployment(LoopbackDeployment):
    """Refuses to run a command that the guide does not show."""

    def run(self, *arguments):
        self._check(arguments)
        return super().run(*arguments)

    def start(self, name, *arguments, **options):
        self._check(arguments)
        super().start(name, *arguments, **options)

    def _check(self, arguments):
        def as_in_the_guide(argument):
            if isinstance(argument, Path):
                return "/var/lib/parkfed"
            return "north" if argument in self.description["cameras"] else argument

        assert shlex.join(map(as_in_the_guide, arguments)) in guide_commands()

    def flwr_run(self, app="fleet/app"):
        """As the guide has the fleet's owner do."""
        (command,) = re.findall(r"^    (\. fleet/flower.sh.*)$", GUIDE.read_text(), re.MULTILINE)
        path = {"PATH": f"{PARKFED.parent}{os.pathsep}{os.environ['PATH']}"}
        command = command.replace("fleet/app", app)
        subprocess.run(command, shell=True, cwd=self.folder, env=os.environ | path, check=True)

    def wait_for(self, condition):
        return wait_for(condition, self)

    def log(self, name):
        return self.log_file(name).read_text()

    def logs(self):
        return "\n".join(f"{f.name}:\n{f.read_text()[-3000:]}" for f in self.folder.glob("*.log"))

    def rounds(self, run=-1):
        with suppress(IndexError):
            history = self.server.runs()[run].history()
            return history.rounds if history else []
        return []

    def finished_runs(self):
        return sum(run.is_finished for run in self.server.runs())

    def status(self):
        return json.loads(self.run("status", "fleet", "--json").stdout)

    def reports(self):
        from parkfed.orchestrator.status.records import Records

        return Records(self.server.records_file).online()

    def students(self, camera):
        return Board(self.board(camera)).students.index()

    def flower_process(self, name, program):
        for process in self.processes(name):
            with suppress(psutil.Error):
                if process.cmdline()[1:5] == flower_command(program)[1:]:
                    return process
        return None

    def cut_power(self, name):
        for process in self.processes(name):
            with suppress(psutil.Error):
                process.kill()


class Cable:
    """Relays a loopback port. While it is cut, whatever is sent vanishes."""

    def __init__(self, target_port):
        self._target = "127.0.0.1", target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(65536):
                if not self.is_cut:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
