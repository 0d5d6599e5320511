"""The real program, with a real student."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import psutil
import pytest

from benchmarks.mjpeg_camera import MjpegCamera
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.commands.views import slot_alignment_file
from parkfed.config.loading import changed
from parkfed.media.frames import encode_jpeg, read_frame
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.slots.files import read_slots
from tests.clients.sources.turning import view
from tests.learned import LEARNS, learned_run
from tests.mosquitto import QUOTED_PASSWORD, Broker, wait_until

PARKFED = Path(sys.executable).with_name("parkfed")


@pytest.fixture(scope="module")
def run(tiny_recipe_file, tmp_path_factory):
    return learned_run(tiny_recipe_file, tmp_path_factory)


@pytest.fixture(scope="module")
def frames(tiny):
    """A nearly empty car park, and a full one."""
    return load_dataset(changed(tiny, LEARNS).data, tiny.classes).cameras["camera1"].train[:2]


@pytest.fixture
def camera(frames):
    with MjpegCamera(frames[1].read_bytes(), frames_a_second=20) as camera:
        yield camera


def command(run, *arguments):
    return [PARKFED, "watch", run, "--camera", "camera1", *arguments]


@contextmanager
def watching(run, *arguments, **environment):
    arguments = command(run, *arguments, "--set", "interval=0.05")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(arguments, env=os.environ | environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    lines = []
    while not lines or text not in lines[-1]:
        lines.append(process.stdout.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


def test_a_folder_gives_steady_states_and_pictures(run, frames, tmp_path):
    (source := tmp_path / "frames").mkdir()
    quiet, busy = frames
    for number, frame in enumerate([quiet, busy, quiet, busy, busy]):
        shutil.copy(frame, source / f"{number}.jpg")
    (source / "5.jpg").write_bytes(encode_jpeg(np.zeros_like(read_frame(busy))))
    (source / "6.jpg").write_bytes(busy.read_bytes()[:2000])
    arguments = command(run, source, "--pictures", tmp_path / "drawn", "--set", "interval=10")
    lines = [json.loads(line) for line in subprocess.check_output(arguments).splitlines()]

    few, many = TrainedCamera(run, "camera1").predict(frames)
    assert sum(few.slots.values()) < sum(many.slots.values())
    taken = [{name: state == "taken" for name, state in line["slots"].items()} for line in lines]
    assert taken[:5] == [few.slots] * 4 + [many.slots]
    assert (lines[4]["boxes"], lines[4]["count"]) == (many.to_json()["boxes"], len(many.boxes))
    assert [line["picture_state"] for line in lines[4:]] == ["ok", "black", "missing"]
    assert {state for line in lines[5:] for state in line["slots"].values()} == {"unknown"}
    assert len(list((tmp_path / "drawn").iterdir())) == 7


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_watch_leaves_a_whole_video(run, camera, tmp_path, ending):
    with watching(run, "--video", tmp_path / "a.mp4", PARKFED_SOURCE=camera.url) as process:
        output = read_until(process, '"computed": false, "boxes": [[')
        process.send_signal(ending)
        output += process.stdout.read()
        assert process.wait() == 0
    with av.open(tmp_path / "a.mp4") as video:
        since_the_first_picture = output[output.index('"ok"') :]
        assert len(list(video.decode(video=0))) == since_the_first_picture.count("\n")


@pytest.mark.parametrize("joint", [" ", "="])
def test_passwords_leave_the_process_list_and_a_crash_is_announced(run, camera, tmp_path, joint):
    broker, source = Broker(tmp_path), camera.url.replace("://", "://admin:hunter2@")
    arguments = (source, *f"--mqtt{joint}{broker.url}".split())
    with broker.running(), broker.listening() as listener:
        with watching(run, *arguments) as process:
            output = read_until(process, '"ok"')
            wait_until(lambda: listener.held.get("parkfed/camera1/free", "").isdecimal())
            wait_until(lambda: listener.held.get("parkfed/camera1/availability") == "online")
            public = output + " ".join(psutil.Process(process.pid).cmdline())
        wait_until(lambda: listener.held["parkfed/camera1/availability"] == "offline")
    assert "camera1" in public
    assert "hunter2" not in public
    assert QUOTED_PASSWORD not in public


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "setle=3"], "Did you mean settle?"),
        (["--video", "mine.mp4"], "mine.mp4 exists"),
        (["--mqtt", "mqt://u:hunter2@127.0.0.1"], "must look like mqtt://"),
    ],
)
def test_a_mistake_gets_a_short_message(run, frames, tmp_path, arguments, message):
    (tmp_path / "mine.mp4").write_text("mine")
    arguments = command(run, frames[0], *arguments)
    ending = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (ending.returncode, ending.stdout) == (1, "")
    assert message in ending.stderr
    assert "Traceback" not in ending.stderr
    assert "hunter2" not in ending.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_slots_and_masks_follow_a_turn_since_training_and_since_the_last_watch(
    run, frames, tmp_path
):
    run, picture = shutil.copytree(run, tmp_path / "run"), read_frame(frames[1]).copy()
    height, width = picture.shape[:2]
    picture[height // 10 : height // 5, width // 2 : width * 6 // 10] = 255, 0, 255
    drawn = read_slots(RunFolder.open(run).slots_file("camera1"))
    for right in (16, 48):  # the mask is drawn after the first turn
        (source := tmp_path / f"{right}").mkdir()
        (source / "1.jpg").write_bytes(encode_jpeg(np.roll(picture, right, axis=1)))
        (source / "2.jpg").write_bytes(encode_jpeg(view(site=1)))
        options = "--mask", "0.5,0.07 0.66,0.07 0.5,0.23 0.66,0.23", "--pictures", tmp_path / "out"
        output = subprocess.check_output(command(run, source, *options))
        assert "masks cannot be placed" in json.loads(output.splitlines()[1])["fault"]
        alignment = ViewAlignment.read(slot_alignment_file(run, "camera1", drawn))
        shifts = alignment.place(drawn, (width, height)).centres_xy((width, height))
        assert np.abs(shifts - drawn.centres_xy((width, height)) - [right, 0]).max() < 2
    written = [read_frame(file).astype(int) for file in (tmp_path / "out").iterdir()]
    assert [(each[..., ::2].min(axis=2) - each[..., 1] > 150).sum() for each in written] == [0] * 4
