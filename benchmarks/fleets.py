"""A real fleet, as separate processes with TLS, against the same cameras in simulation."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.bench import Bench, Row, Side
from benchmarks.rtsp_camera import RtspCamera
from parkfed.analyser import FrameAnalyser
from parkfed.clients.board.board import Board
from parkfed.detections import MIN_SCORE, Detections
from parkfed.media.frames import read_frame
from parkfed.metrics import mean_scores
from parkfed.simulations.loopback_deployment import LoopbackDeployment
from parkfed.simulations.runtime.simulate import simulate
from parkfed.simulations.scoring.summary import mean_map50

_CAMERAS = ("camera2", "camera5", "camera8")  # the first is on RTSP
_DEADLINE = 1800


def against_simulation(bench: Bench) -> Iterator[Row]:
    recipe = bench.recipe("cnrpark", {"data.cameras": _CAMERAS, "scoring.oracle": False})
    frames = {camera: bench.dataset.cameras[camera].train for camera in _CAMERAS}
    streamed, *copied = _CAMERAS
    for camera in copied:
        (folder := bench.folder / "sources" / camera).mkdir(parents=True)
        for frame in frames[camera]:
            shutil.copy(frame, folder)
    with RtspCamera([read_frame(frame) for frame in frames[streamed]], rate=1) as stream:
        description = {
            "recipe": recipe.model_dump(mode="json"),
            "quorum": len(_CAMERAS),
            "defaults": {"store": {"interval": 0}, "watch": {"interval": 0.5}},
            "cameras": {streamed: stream.url}
            | {c: str(bench.folder / "sources" / c) for c in copied},
        }
        with LoopbackDeployment(bench.folder, description) as fleet:
            for camera in _CAMERAS:
                fleet.start_camera(camera)
            boards = {camera: Board(fleet.board(camera)) for camera in _CAMERAS}
            wait_for(lambda: all(boards[c].store.count() >= len(frames[c]) for c in _CAMERAS))
            fleet.start_server("--once")
            wait_for(lambda: fleet.exit_code("server") is not None)

    scores = []
    for camera, board in boards.items():
        reference, detect = bench.references[camera], partial(boxes_in, board.analyser())
        scores.append(
            reference.score({frame: detect(frame) for frame in reference.answers}, min_score=0)
        )
    real, history = mean_scores(scores), fleet.server.runs()[-1].history()
    assert real
    assert history
    simulated = simulate(recipe, bench.folder / "simulated")
    overheads = [record.seconds - record.training_seconds for record in history.rounds]
    in_process = mean_map50([simulated.student])
    yield Row(
        "A real fleet's round", "s", Side(fmean(r.seconds for r in history.rounds), real.map50)
    )
    yield Row(
        "The same, simulated", "s", Side(fmean(r.seconds for r in simulated.rounds), in_process)
    )
    yield Row("A real round beyond its training, mean", "s", Side(fmean(overheads)))
    yield Row("A real round beyond its training, worst", "s", Side(max(overheads)))


def boxes_in(analyser: FrameAnalyser, frame: Path) -> Detections:
    return analyser.look(read_frame(frame), MIN_SCORE).boxes


def wait_for(condition: Callable[[], object], meanwhile: Callable[[], None] | None = None) -> None:
    deadline = time.monotonic() + _DEADLINE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The fleet got stuck.")
        if meanwhile:
            meanwhile()
        time.sleep(1.5)
