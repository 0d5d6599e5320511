"""Whether `parkfed watch` can run for ever: its memory, and its delay on a live stream."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import av
import numpy as np
import psutil

from benchmarks.bench import Bench, Row, Side
from benchmarks.mjpeg_camera import MjpegCamera
from benchmarks.processes import PROGRAMS
from parkfed.config.loading import changed, load_recipe
from parkfed.media.frames import Pixels, encode_jpeg, read_frame, resize
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.simulate import simulate

_SMALL = {
    "data.rendered": {"cameras": 1, "train_frames": 4, "test_frames": 1},
    "labels.frames": 4,
    "student.image_size": 192,
    "training": {"steps": 60, "crop_size": 128, "batch_size": 4},
    "federation.rounds": 2,
}
_FRAMES = 50_000
_FRAMES_A_SCENE = 250
_VIDEO_WH = (160, 120)
_LIVE_SECONDS = 40
_LIVE_FRAMES_A_SECOND = 400
_LINES_BETWEEN_PROBES = 20


def watch(bench: Bench) -> Iterator[Row]:
    recipe = changed(load_recipe("demo"), _SMALL)
    simulate(recipe, bench.folder / "run")
    files = load_dataset(recipe.data, recipe.classes).cameras["camera1"].train
    scenes = [read_frame(file) for file in files]
    yield from _memory(bench.folder, scenes)
    yield from _delay(bench.folder, scenes[1])


def _memory(folder: Path, scenes: list[Pixels]) -> Iterator[Row]:
    _write_video(folder / "source.mkv", scenes)
    computed = 0
    with _watching(folder, [str(folder / "source.mkv")]) as (process, lines):
        for number in range(1, _FRAMES + 1):
            computed += next(lines)["computed"]
            if number in (_FRAMES // 25, _FRAMES // 2, _FRAMES):
                megabytes = process.memory_info().rss / 2**20
                work = f"watch, memory after {number:,} frames ({computed:,} through the student)"
                yield Row(work, "MB", Side(megabytes))


def _delay(folder: Path, scene: Pixels) -> Iterator[Row]:
    """From the camera's going black to the line that says so: it counts every queue between."""
    picture, black = encode_jpeg(scene), encode_jpeg(np.zeros_like(scene))
    settings = [
        "--set",
        "interval=0.001",
        "--set",
        "refresh=0",
        "--video",
        str(folder / "live.mp4"),
    ]
    with (
        MjpegCamera(picture, _LIVE_FRAMES_A_SECOND) as camera,
        _watching(folder, [camera.url, *settings]) as (_, lines),
    ):
        next(line for line in lines if line["computed"])
        delays, computed, camera.frames_sent = [], 0, 0
        end = time.perf_counter() + _LIVE_SECONDS
        while time.perf_counter() < end:
            computed += sum(line["computed"] for line in islice(lines, _LINES_BETWEEN_PROBES))
            camera.jpeg, began = black, time.perf_counter()
            while next(lines)["picture_state"] != "black":
                computed += 1
            delays.append(1000 * (time.perf_counter() - began))
            camera.jpeg = picture
    yield Row("watch, live: the camera sends", "frames/s", Side(camera.frames_sent / _LIVE_SECONDS))
    yield Row("watch, live: the student takes", "frames/s", Side(computed / _LIVE_SECONDS))
    quarter = len(delays) // 4
    for name, part in (("first", delays[:quarter]), ("last", delays[-quarter:])):
        yield Row(f"watch, live: median delay in the {name} quarter", "ms", Side(median(part)))


@contextmanager
def _watching(
    folder: Path, arguments: list[str]
) -> Iterator[tuple[psutil.Process, Iterator[dict[str, Any]]]]:
    command = [str(PROGRAMS / "parkfed"), "watch", str(folder / "run"), "--camera", "camera1"]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield psutil.Process(process.pid), map(json.loads, process.stdout or ())
        finally:
            process.kill()


def _write_video(file: Path, scenes: list[Pixels]) -> None:
    """One frame a second, with sensor noise. A short clip is encoded once, and repeated."""
    rng, packets = np.random.default_rng(0), []
    with av.open(file, "w") as container:
        stream = container.add_stream("h264", 1, {"tune": "zerolatency", "g": "25"})
        stream.width, stream.height = _VIDEO_WH
        for small in (resize(scene, _VIDEO_WH) for scene in scenes):
            for _ in range(_FRAMES_A_SCENE):
                noisy = (small + rng.normal(0, 1, small.shape)).clip(0, 255).astype(np.uint8)
                packets += stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24"))
        # A clip more, so that the program is still running at the last frame that counts.
        for number in range(_FRAMES + len(packets)):
            original = packets[number % len(packets)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base = stream, original.time_base
            packet.pts = packet.dts = number
            packet.is_keyframe = original.is_keyframe
            container.mux(packet)
