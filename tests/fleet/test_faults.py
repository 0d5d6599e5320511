"""The slow faults, each done to real processes. `make faults` runs them."""

import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.rtsp_camera import RtspCamera
from parkfed.clients.board.board import Board
from parkfed.clients.training.workspace import Workspace
from parkfed.media.frames import read_frame, read_size_wh
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.protocol.bundle import Bundle
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.weights import flatten
from tests.fleet.harness import CAR_PARK, SMALL, Cable, GuidedDeployment, frames_folder
from tests.programs import needs_mediamtx

pytestmark = [pytest.mark.faults, needs_mediamtx]

STEPS = SMALL["training"]["steps"]


@pytest.fixture(scope="class")
def fleet(tmp_path_factory):
    """A run that never ends. south is on an RTSP stream, and reaches the server by a cable."""
    folder = tmp_path_factory.mktemp("faults")
    frames = [read_frame(frame) for frame in RenderedCarPark(CAR_PARK).cameras["camera2"].train]
    recipe = SMALL | {"strategy": "fedbn", "federation": {"rounds": 1000, "round_timeout": 45}}
    with RtspCamera(frames, rate=1) as stream:
        cameras = {"north": frames_folder(folder / "frames", 0), "south": stream.url}
        description = {"recipe": recipe, "defaults": {"store": {"interval": 1}}, "cameras": cameras}
        with GuidedDeployment(folder, description | {"quorum": 1}) as fleet:
            fleet.stream, fleet.cable = stream, Cable(fleet.description["port"])
            identity = Bundle(fleet.board("south")).identity_file
            wired = json.loads(identity.read_text()) | {"server": fleet.cable.address}
            identity.write_text(json.dumps(wired))
            fleet.start_server()
            for camera in cameras:
                fleet.start_camera(camera)
            next_round(fleet, taking_in="south")
            yield fleet
            fleet.cable.close()


def next_round(fleet, *, taking_in=None, leaving_out=None):
    done = len(fleet.rounds())

    def fits(record):
        return taking_in in record.losses if taking_in else leaving_out in record.left_out

    return fleet.wait_for(lambda: next(filter(fits, fleet.rounds()[done:]), None))


def at_work(fleet, camera):
    """The process of a round that has taken its message, and is loading torch."""
    fleet.wait_for(lambda: not fleet.flower_process(camera, "flwr-clientapp"))
    process = fleet.wait_for(lambda: fleet.flower_process(camera, "flwr-clientapp"))
    fleet.wait_for(lambda: process.memory_info().rss > 200e6)
    return process


def workspace(fleet, camera):
    (folder,) = fleet.board(camera).glob("state/runs/*")
    return Workspace(folder)


def assert_rejoins_whole(fleet, camera):
    """Its optimiser has counted the steps of exactly the rounds that were accepted."""
    number = next_round(fleet, taking_in=camera).number
    moments = workspace(fleet, camera).recall(number).moments
    accepted = sum(camera in record.losses for record in fleet.rounds()[:number])
    assert {int(count) for name, count in moments.items() if "/steps/" in name} == {
        STEPS * accepted
    }


class TestDuringARun:
    def test_a_camera_loses_power_in_mid_round(self, fleet):
        labels = {
            f: f.stat().st_mtime for f in fleet.board("south").glob("state/frames/labels/*/*")
        }
        at_work(fleet, "south")
        fleet.cut_power("south")
        assert list(next_round(fleet, leaving_out="south").losses) == ["north"]
        fleet.start_camera("south")
        assert_rejoins_whole(fleet, "south")
        assert sum(file.suffixes == [".json"] for file in labels) == 4
        assert all(file.stat().st_mtime == written for file, written in labels.items())

    def test_a_camera_is_too_slow(self, fleet):
        (process := at_work(fleet, "south")).suspend()
        record = next_round(fleet, leaving_out="south")
        process.resume()
        assert list(record.losses) == ["north"]
        assert record.left_out["south"] == "No reply within 45 s."
        assert_rejoins_whole(fleet, "south")

    def test_a_round_runs_out_of_memory_on_a_camera(self, fleet):
        at_work(fleet, "south").kill()
        next_round(fleet, leaving_out="south")
        assert_rejoins_whole(fleet, "south")

    def test_the_network_is_cut_and_returns(self, fleet):
        fleet.cable.is_cut = True
        fleet.wait_for(lambda: "south" not in fleet.reports())
        next_round(fleet, leaving_out="south")
        fleet.cable.is_cut = False
        assert_rejoins_whole(fleet, "south")
        fleet.wait_for(lambda: "south" in fleet.reports())

    def test_the_stream_drops_and_returns_at_another_size(self, fleet):
        fleet.stream.stop()
        fleet.wait_for(lambda: fleet.reports()["south"].picture_state == "missing")
        fleet.stream.start((320, 240))
        fleet.wait_for(lambda: fleet.reports()["south"].picture_state == "ok")
        store = Board(fleet.board("south")).store
        fleet.wait_for(lambda: read_size_wh(store.frames("unlabelled")[-1]) == (320, 240))
        assert fleet.stream.password not in fleet.log("south")

    @pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
    def test_a_camera_s_disk_fills(self, fleet, tmp_path):
        state = fleet.board("north") / "state"
        fleet.stop("north")
        shutil.copytree(state, tmp_path / "state")
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=150m", "tmpfs", state], check=True)
        try:
            shutil.copytree(tmp_path / "state", state, dirs_exist_ok=True)
            fleet.start_camera("north")
            next_round(fleet, taking_in="north")
            (state / "filler").write_bytes(bytes(shutil.disk_usage(state).free - 10**5))
            reason = next_round(fleet, leaving_out="north").left_out["north"]
            assert re.search(r"Cannot write .*safetensors: No space left", reason)
            fleet.wait_for(lambda: "No space left" in fleet.reports()["north"].last_error.text)
            (state / "filler").unlink()
            assert_rejoins_whole(fleet, "north")
        finally:
            fleet.stop("north")
            shutil.copytree(state, tmp_path / "after")
            subprocess.run(["umount", "--lazy", state], check=True)
            shutil.copytree(tmp_path / "after", state, dirs_exist_ok=True)
            fleet.start_camera("north")

    def test_the_server_s_checkpoint_is_cut_short(self, fleet):
        run = fleet.server.runs()[-1]
        coordinator = fleet.flower_process("server", "flwr-serverapp")
        coordinator.rlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        assert "checkpoint.safetensors: File too large" in fleet.wait_for(run.failure)
        kept = Checkpoint.load(run.checkpoint_file).history.rounds
        fleet.wait_for(lambda: len(fleet.rounds()) > len(kept) + 1)
        assert fleet.rounds()[: len(kept)] == kept
        assert (len(fleet.server.runs()), run.failure()) == (1, None)

    @pytest.mark.parametrize("program", ["flwr-serverapp", "flower-superlink"])
    def test_a_part_of_the_server_is_killed(self, fleet, program):
        next_round(fleet, taking_in="south")
        fleet.flower_process("server", program).kill()
        kept = Checkpoint.load(fleet.server.runs()[-1].checkpoint_file).history.rounds
        fleet.wait_for(lambda: len(fleet.rounds()) > len(kept) + 1)
        assert (len(fleet.server.runs()), fleet.rounds()[: len(kept)]) == (1, kept)
        assert_rejoins_whole(fleet, "south")

    def test_a_new_camera_starts_from_the_fleet_s_student(self, fleet):
        fleet.description["cameras"]["east"] = frames_folder(fleet.folder / "east", 2)
        fleet.init()
        fleet.start_camera("east")
        number = next_round(fleet, taking_in="east").number
        east, south = (workspace(fleet, c).recall(number).received for c in ("east", "south"))
        start = {name: workspace(fleet, "east").starting_weights()[name] for name in east}
        from_the_fleet = np.abs(flatten(east) - flatten(south)).mean()
        assert from_the_fleet < np.abs(flatten(start) - flatten(south)).mean() / 3


def test_cameras_train_while_a_remote_oracle_is_down_and_then_catch_up(tmp_path):
    strategy = f"{Path(__file__).parents[2] / 'docs/examples/scaffold.py'}:Scaffold"
    description = {
        "recipe": SMALL | {"federation": {"rounds": 1}, "strategy": strategy},
        "oracle": {"host": "127.0.0.1"},
        "cameras": {"north": frames_folder(tmp_path / "frames", 0)},
    }
    with GuidedDeployment(tmp_path, description) as fleet:
        fleet.start_server("--manual")
        fleet.wait_for(lambda: "Cameras connect" in fleet.log("server"))
        fleet.start("oracle", "oracle", "--bundle", fleet.server.oracle_bundle.folder)
        fleet.start_camera("north")
        fleet.wait_for(lambda: "is listening" in fleet.log("oracle"))
        fleet.wait_for(lambda: "Waiting for `flwr run`: 1 " in fleet.log("server"))
        fleet.flwr_run()
        assert fleet.finished_runs() == 1

        fleet.stop("oracle")
        fleet.stop("server")
        fleet.description["recipe"] |= {"labels": {"frames": 6}, "federation": {"rounds": 8}}
        fleet.init()
        fleet.start_server("--once")
        fleet.wait_for(lambda: len(fleet.server.runs()) == 2 and fleet.rounds())
        plan = workspace(fleet, "north").plan()
        assert (len(plan.oracle_labels), plan.unlabelled) == (4, 2)
        fleet.wait_for(lambda: "oracle" in fleet.reports()["north"].last_error.text)

        fleet.start("oracle", "oracle", "--bundle", fleet.server.oracle_bundle.folder)
        fleet.wait_for(lambda: len(workspace(fleet, "north").plan().oracle_labels) == 6)
        fleet.wait_for(lambda: fleet.exit_code("server") is not None)
        assert (fleet.exit_code("server"), fleet.finished_runs()) == (0, 2)
