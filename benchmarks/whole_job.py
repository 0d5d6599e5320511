"""From unlabelled frames to trained students. Our time includes start-up and scoring."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks import peers
from benchmarks.bench import Bench, Row, Side, timed
from benchmarks.processes import empty_label_store, run_parkfed
from parkfed.detections import Detections
from parkfed.media.frames import read_frame, resize
from parkfed.orchestrator.oracle.server import OracleService
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.scoring.summary import Summary, mean_map50
from parkfed.student.split import SplitStudent
from parkfed.student.starting import starting_student

_TIMED_BATCHES = 2


def against_as_few_labels(bench: Bench) -> Iterator[Row]:
    ours, summary = _ours(bench)
    frames = [
        split.train[int((index + 0.5) * len(split.train) / count)]
        for camera, split in bench.dataset.cameras.items()
        for count in [summary.preparation.labelled_frames[camera]]
        for index in range(count)
    ]
    data, labelling = _label(frames, bench.folder / "labels")
    for steps in (peers.TUNED_STEPS // 2, peers.TUNED_STEPS):
        peer = _train(bench, data, peers.epochs_for(steps, len(frames)), labelling)
        yield Row(
            f"Whole job; the peer labels {len(frames)} frames, {steps} steps", "s", ours, peer
        )
    yield Row("Whole job; the paper's schedule, scaled", "s", ours, Side(_paper_seconds(bench)))


def against_all_labels(bench: Bench) -> Iterator[Row]:
    ours, _ = _ours(bench)
    frames = [frame for split in bench.dataset.cameras.values() for frame in split.train]
    data, labelling = _label(frames, bench.folder / "labels")
    peer = _train(bench, data, peers.epochs_for(peers.TUNED_STEPS, len(frames)), labelling)
    yield Row(f"Whole job; the peer labels all {len(frames)} frames", "s", ours, peer)


def _ours(bench: Bench) -> tuple[Side, Summary]:
    recipe, out = bench.recipe("fast"), bench.folder / "run"
    OracleService(recipe.oracle, recipe.classes).load()  # downloads and converts it, if need be
    options = ["--data", bench.data, "--set", f"student.weights={bench.weights}", "--out", out]
    cost = run_parkfed(["simulate", "fast", *options], empty_label_store(bench.folder / "cache"))
    summary = Summary.read(RunFolder.open(out))
    return Side(cost.seconds, mean_map50([summary.student])), summary


def _label(frames: Sequence[Path], folder: Path) -> tuple[Path, float]:
    peers.pipeline.cache_clear()
    return timed(lambda: peers.write_dataset({f: peers.label(f) for f in frames}, folder))


def _train(bench: Bench, data: Path, epochs: int, labelling_seconds: float) -> Side:
    start = peers.starting_checkpoint(bench)
    checkpoint, seconds = timed(lambda: peers.train(start, data, epochs))
    return Side(labelling_seconds + seconds, peers.map50_of(bench, checkpoint))


def _paper_seconds(bench: Bench) -> float:
    """The oracle labels every batch of every epoch anew. A few batches are timed, and scaled."""
    recipe = bench.recipe("paper")
    size, side = recipe.training.batch_size, recipe.student.starting_image_size
    start = starting_student(recipe.student, list(recipe.classes), recipe.seed)
    student = SplitStudent(*start, torch.device("cpu"))
    optimiser = torch.optim.AdamW(student.parameters().values())
    frames = [frame for split in bench.dataset.cameras.values() for frame in split.train]
    oracle = peers.pipeline()
    own_size, oracle.image_processor.size = (
        oracle.image_processor.size,
        {"height": 480, "width": side},
    )

    def label(pixels: Image.Image) -> Detections:
        boxes = [[*each["box"].values()] for each in oracle(pixels, threshold=0.45)]
        return Detections.of(boxes).scaled(1 / pixels.width, 1 / pixels.height)

    def step(batch: Sequence[Path]) -> None:
        images = np.stack([resize(read_frame(frame), (side, 480)) for frame in batch])
        targets = [label(Image.fromarray(image)) for image in images]
        student.loss(student.features(images), targets).backward()
        optimiser.step()
        optimiser.zero_grad()

    seconds = min(timed(lambda: step(frames[:size]))[1] for _ in range(_TIMED_BATCHES))
    oracle.image_processor.size = own_size
    return seconds * len(frames) / size * (recipe.training.epochs or 1) * recipe.federation.rounds
