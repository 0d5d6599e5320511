"""The rendered car park as a dataset, kept in the cache."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from parkfed.config.recipe import RenderedConfig
from parkfed.detections import Detections
from parkfed.media.frames import encode_jpeg
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.rendered.annotation import true_boxes, visible_slots
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.light import LAMP_LIT_NIGHT
from parkfed.simulations.datasets.rendered.scene import Moment, simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import (
    far_viewpoint,
    overhead_viewpoint,
    viewpoint_of,
)
from parkfed.storage.cache import cached

RENDERER_VERSION = 1
"""Raise this with any change to the frames or their truth, so that old caches are not reused."""

_TRUTH_FILE = "truth.json"
_EXTRA_VIEWPOINTS = {"overhead": overhead_viewpoint(), "far": far_viewpoint()}
_FRAMES_PER_NIGHT_FRAME = 3


class RenderedCarPark:
    """One car park that several cameras see at the same moments. It is rendered on first use."""

    def __init__(self, config: RenderedConfig) -> None:
        self._config = config
        self._viewpoints = {
            f"camera{index + 1}": viewpoint_of(index) for index in range(config.cameras)
        } | {name: _EXTRA_VIEWPOINTS[name] for name in config.extra_cameras}
        self._train_names = _frame_names("train", config.train_frames)
        self._test_names = _frame_names("test", config.test_frames)

    @cached_property
    def cameras(self) -> Mapping[str, Split]:
        return {
            camera: Split(
                train=[self._folder / camera / name for name in self._train_names],
                test=[self._folder / camera / name for name in self._test_names],
            )
            for camera in self._viewpoints
        }

    def truth(self, camera: str) -> Truth:
        slots = visible_slots(self._viewpoints[camera])
        folder = self._folder / camera
        records = json.loads((folder / _TRUTH_FILE).read_text())
        return Truth(
            boxes={
                folder / name: Detections.of(record["xyxy"]) for name, record in records.items()
            },
            slots=slots,
            occupancy={
                folder / name: {slot: slot in record["taken"] for slot in slots.outlines}
                for name, record in records.items()
            },
        )

    @cached_property
    def _folder(self) -> Path:
        settings = hashlib.sha256(self._config.model_dump_json().encode()).hexdigest()[:16]
        return cached("rendered", f"v{RENDERER_VERSION}-{settings}", self._render)

    def _render(self, folder: Path) -> None:
        moments = self._moments()
        for camera, viewpoint in self._viewpoints.items():
            (folder / camera).mkdir()
            records = {}
            for name, moment in moments.items():
                cars = moment.cars.values()
                frame = draw_frame(cars, viewpoint, moment.light)
                (folder / camera / name).write_bytes(encode_jpeg(frame))
                boxes = true_boxes(cars, viewpoint)
                records[name] = {"xyxy": boxes.xyxy.tolist(), "taken": sorted(moment.cars)}
            # Stored with the frames, since another NumPy may draw other cars from the same seed.
            (folder / camera / _TRUTH_FILE).write_text(json.dumps(records))

    def _moments(self) -> dict[str, Moment]:
        """By the name of the frame. Each day has its own random stream, and so its own cars."""
        moments: dict[str, Moment] = {}
        for day, names in enumerate((self._train_names, self._test_names)):
            rng = np.random.default_rng([self._config.seed, day])
            moments.update(zip(names, simulate_day(len(names), rng), strict=True))
            if self._config.nights:
                for name in names[1::_FRAMES_PER_NIGHT_FRAME]:
                    moments[name] = replace(moments[name], light=LAMP_LIT_NIGHT)
        return moments


def _frame_names(day: str, count: int) -> list[str]:
    return [f"{day}-{index:04}.jpg" for index in range(count)]
