"""Slots found from the training days, against those that CNRPark's authors drew."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.bench import Bench, Row, Side
from benchmarks.processes import run_parkfed
from parkfed.media.frames import read_size_wh
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.slots.finding import find_slots
from parkfed.slots.outlines import Slots


@dataclass(frozen=True)
class Tally:
    used: int
    """Official slots that were taken at some time."""
    used_and_matched: int
    touching: int
    """Found slots that touch an official one. The others are real, but nobody drew them."""
    matched: int


def found_slots(bench: Bench) -> Iterator[Row]:
    run, start = bench.folder / "run", f"student.weights={bench.weights}"
    run_parkfed(["simulate", "occupancy", "--data", bench.data, "--set", start, "--out", run])
    tallies = []
    for camera, split in bench.dataset.cameras.items():
        found, truth = (
            find_slots(TrainedCamera(run, camera).analyser, split.train),
            bench.dataset.truth(camera),
        )
        states = [truth.occupancy.get(frame, {}) for frame in split.train]
        if truth.slots:
            used = {name for each in states for name, taken in each.items() if taken}
            tallies.append(tally(found, truth.slots, used, read_size_wh(split.train[0])))
    total = Tally(*np.sum([astuple(each) for each in tallies], axis=0))
    found_share, right_share = total.used_and_matched / total.used, total.matched / total.touching
    yield Row(f"Matched, of {total.used} official slots in use", "%", Side(100 * found_share))
    yield Row(
        f"Matched, of {total.touching} found slots that touch one", "%", Side(100 * right_share)
    )


def tally(found: Slots, official: Slots, used: set[str], frame_wh: tuple[int, int]) -> Tally:
    """A match is one to one, and the found slot holds the official one's centre."""
    ours, theirs = found.bounds(frame_wh), official.bounds(frame_wh)
    is_used = np.array([name in used for name in official.outlines])
    holds = ours.holds(theirs.centres_xy)
    rows, columns = linear_sum_assignment(holds * (1 + is_used), maximize=True)
    matched = columns[holds[rows, columns]]
    touching = (ours.iou(theirs) > 0).any(axis=1)
    return Tally(is_used.sum(), is_used[matched].sum(), touching.sum(), len(matched))
