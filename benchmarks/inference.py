"""Frames a second: the oracle through gRPC, and a student from JPEG files to boxes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ultralytics import YOLO

from benchmarks import peers
from benchmarks.bench import Bench, Row, Side, timed
from benchmarks.processes import run_parkfed
from parkfed.detections import MIN_SCORE, Detections
from parkfed.media.frames import UnreadableFrameError
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.runtime.server_app import with_an_oracle
from parkfed.simulations.runtime.simulate import simulate
from parkfed.student.export import calibration_set, convert

_CALLERS = 9
_INPUT_WH = (640, 480)


def oracle(bench: Bench) -> Iterator[Row]:
    """One pass each, at the model's own size."""
    frames = [frame for reference in bench.references.values() for frame in reference.answers]
    with (
        with_an_oracle(bench.recipe("cnrpark")) as recipe,
        connect(recipe) as client,
        ThreadPoolExecutor(_CALLERS) as callers,
    ):

        def label(frame: Path) -> Detections:
            return client.label(frame.read_bytes(), single_pass=True)

        label(frames[0])
        found, seconds = timed(lambda: dict(zip(frames, callers.map(label, frames), strict=True)))
    ours = Side(1000 * seconds / len(frames), bench.map50(found.__getitem__))

    peers.label(frames[0])
    found, seconds = timed(lambda: {frame: peers.label(frame, MIN_SCORE) for frame in frames})
    merged = bench.map50(lambda frame: found[frame].merged(recipe.oracle.nms_iou))
    yield Row(
        "Oracle, against the pipeline", "ms", ours, Side(1000 * seconds / len(frames), merged)
    )


def camera(bench: Bench) -> Iterator[Row]:
    """One student, with the stock head for the peer and ours for us, each exported both ways."""
    frames = [frame for split in bench.dataset.cameras.values() for frame in split.test]
    name = next(iter(bench.dataset.cameras))
    ours, theirs = bench.folder / "ours", bench.folder / "stock"
    simulate(bench.recipe("fast", {"strategy": "fedavg"}), ours)
    simulate(bench.recipe("fast", {"strategy": "fedavg", "student.head_width": None}), theirs)

    stock = RunFolder.open(theirs)
    calibration = calibration_set(
        bench.dataset.cameras[name].train[::2], stock.card(), theirs / "data"
    )
    exports = [
        convert(stock.student_file(name), format, _INPUT_WH, theirs / f"export-{index}", data)
        for index, (format, data) in enumerate(
            [("onnx", None), ("openvino", None), ("openvino", calibration)]
        )
    ]
    peer = min((_peer(bench, export, frames) for export in exports), key=lambda side: side.amount)

    yield Row(
        "JPEG to boxes, float, against the fastest export", "ms", _ours(bench, ours, frames), peer
    )
    run_parkfed(["export", ours, "--camera", name, "--int8"])
    yield Row(
        "JPEG to boxes, INT8, against the fastest export", "ms", _ours(bench, ours, frames), peer
    )


def _ours(bench: Bench, run: Path, frames: list[Path]) -> Side:
    trained = TrainedCamera(run, next(iter(bench.dataset.cameras)))
    trained.analyser.slots = None  # boxes alone, as the peer gives

    def detect(frame: Path) -> Detections:
        (result,) = trained.predict([frame], MIN_SCORE)
        if isinstance(result, UnreadableFrameError):
            raise result
        return result.boxes

    map50 = bench.map50(detect)
    _, seconds = timed(lambda: list(trained.predict(frames)))
    return Side(1000 * seconds / len(frames), map50)


def _peer(bench: Bench, export: Path, frames: list[Path]) -> Side:
    model, size = YOLO(export, task="detect"), _INPUT_WH[::-1]
    map50 = bench.map50(lambda frame: peers.predict(model, frame, imgsz=size))
    listing = bench.folder / "frames.txt"  # from a listing, it decodes ahead while it computes
    listing.write_text("\n".join(map(str, frames)), encoding="utf-8")
    options = {"imgsz": size, "conf": 0.3, "verbose": False}
    seconds = min(
        timed(lambda: [len(model.predict(frame, **options)) for frame in frames])[1],
        timed(lambda: [len(each) for each in model.predict(listing, stream=True, **options)])[1],
    )
    return Side(1000 * seconds / len(frames), map50)
