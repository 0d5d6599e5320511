"""How often a slot in plain view is unknown, and how often a hidden one is wrong."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, Row, Side
from benchmarks.spoiling import FILLS, HELD_OUT, IRREGULAR, SHAPES, spoil
from parkfed.analyser import FrameAnalyser
from parkfed.media.frames import evenly_spaced, read_frame, size_wh_of
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.simulate import simulate
from parkfed.slots.texture import NIGHT_LEVEL
from parkfed.slots.view_reference import ViewReference
from parkfed.slots.visibility import check_visibility

_GREY = (0.299, 0.587, 0.114)
_MOST_WRONG = 2
_CLEAR_BELOW = 0.05  # the share of a slot that is spoiled

SPOILERS = {
    **{
        f"{fill} over {shape}": (FILLS[fill], SHAPES[shape])
        for fill, shape in product(FILLS, SHAPES)
    },
    **IRREGULAR,
    **{f"{name} (held out)": spoiler for name, spoiler in HELD_OUT.items()},
}


def unknown_slots(bench: Bench) -> Iterator[Row]:
    """On the test days, by day and at dusk. PKLot counts if it lies beside CNRPark-EXT."""
    yield from _unknown_in("CNRPark", bench.dataset)
    if (pklot := bench.data.with_name("pklot")).is_dir():
        recipe = replace(bench, data=pklot).recipe("pklot")
        yield from _unknown_in("PKLot", load_dataset(recipe.data, recipe.classes))


def _unknown_in(site: str, dataset: Dataset) -> Iterator[Row]:
    hidden, checking, learning = [], [], []
    for camera, split in dataset.cameras.items():
        began = time.process_time()
        reference, truth = ViewReference.learn(split.train), dataset.truth(camera)
        learning.append(time.process_time() - began)
        for frame in split.test:
            pixels, slots = read_frame(frame), truth.slots_in(frame)
            if slots and np.median(pixels[::4, ::4] @ _GREY) >= NIGHT_LEVEL:
                bounds, began = slots.bounds(size_wh_of(pixels)), time.process_time()
                hidden += check_visibility(pixels, bounds, reference).hidden.tolist()
                checking.append(time.process_time() - began)
    yield Row(f"{site}: unknown, of {len(hidden):,} slots", "slots", Side(sum(hidden)))
    yield Row(f"{site}: checking a frame", "ms", Side(1000 * float(np.median(checking))))
    yield Row(f"{site}: learning a camera's view", "s", Side(float(np.median(learning))))


def spoiled_pictures(bench: Bench) -> Iterator[Row]:
    """Each camera's busiest test frame, spoiled in each way."""
    simulate(bench.recipe("cnrpark"), run := bench.folder / "run")
    cases = []
    for camera, split in bench.dataset.cameras.items():
        labels = bench.dataset.truth(camera).occupancy
        labelled = [frame for frame in evenly_spaced(split.test, 8) if frame in labels]
        frame = max(labelled, key=lambda each: sum(labels[each].values()))
        cases.append((TrainedCamera(run, camera, lanes=1).analyser, frame, labels[frame]))
    yield from spoiled_rows(cases)


def spoiled_rows(cases: Sequence[tuple[FrameAnalyser, Path, Mapping[str, bool]]]) -> Iterator[Row]:
    rng, wrong, lost = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for (analyser, frame, labels), name in product(cases, SPOILERS):
        assert analyser.slots
        pixels, shares = spoil(read_frame(frame), *SPOILERS[name], rng)
        states = analyser.look(pixels).slots or {}
        wrong[name].append(sum(states.get(slot) not in (labels[slot], None) for slot in labels))
        bounds = analyser.slots.bounds(size_wh_of(pixels)).xyxy.clip(0).astype(int)
        for state, (left, top, right, bottom) in zip(states.values(), bounds, strict=True):
            if shares[top:bottom, left:right].mean() < _CLEAR_BELOW:
                lost[name].append(state is None)
    for name, counts in wrong.items():
        failed = sum(count > _MOST_WRONG for count in counts)
        work = f"{name}: over {_MOST_WRONG} slots wrong, of {len(counts)} pictures"
        yield Row(work, "pictures", Side(failed))
        if lost[name]:
            share = float(np.mean(lost[name]))
            yield Row(f"{name}: slots in clear view that are unknown", "%", Side(100 * share))
