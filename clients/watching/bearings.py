"""Where a camera points, told from the landmarks of some views that it has had."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from clients.watching.landmarks import STILL, Homography, Landmarks, shifts
from parkfed.format_versions import check_format_version
from parkfed.tensor_files import read_tensors, write_tensors
from parkfed.weights import prefixed, under

FORMAT_VERSION = 1
_MAX_VIEWS = 8
_WELL_KNOWN = 100  # matched points


@dataclass(frozen=True)
class _View:
    landmarks: Landmarks
    aim: Homography


@dataclass
class Bearings:
    """An aim maps the camera's first view to a later one."""

    aim: Homography = field(default_factory=STILL.copy)
    last_turned: float = 0
    """By the wall clock."""
    drawn_at: dict[str, Homography] = field(default_factory=dict)
    """The aim when each slot's outline was first seen, by a digest of that outline."""
    views: list[_View] = field(default_factory=list)
    """Oldest first."""

    def locate(self, landmarks: Landmarks) -> int:
        """Update the aim. Returns how many points it rests on, which is 0 in a strange view."""
        found = [(view, view.landmarks.find_in(landmarks)) for view in self.views]
        matches = [(view, match) for view, match in found if match]
        if not matches:
            return 0
        # Errors add up from view to view, so of those that match well the oldest is taken.
        view, match = max(matches, key=lambda each: min(each[1].points, _WELL_KNOWN))
        aim = match.motion @ view.aim
        if shifts(aim @ np.linalg.inv(self.aim), landmarks.points_xy):
            self.aim, self.last_turned = aim, time.time()
        return match.points

    def learn(self, landmarks: Landmarks, known_points: int) -> bool:
        """Keep the first rich view, and those that a change of light or season makes unfamiliar."""
        is_useful = 0 < known_points < _WELL_KNOWN if self.views else len(landmarks) >= _WELL_KNOWN
        if is_useful:
            self.views.append(_View(landmarks, self.aim))
            del self.views[1 : 1 - _MAX_VIEWS]
        return is_useful

    def write(self, file: Path) -> None:
        tensors = {"aim": self.aim, **prefixed("drawn", self.drawn_at)}
        for number, view in enumerate(self.views):
            tensors |= prefixed(str(number), vars(view.landmarks) | {"aim": view.aim})
        note = {"format_version": FORMAT_VERSION, "views": len(self.views)}
        write_tensors(file, tensors, json.dumps(note | {"last_turned": self.last_turned}))

    @classmethod
    def read(cls, file: Path) -> Self:
        if not file.exists():
            return cls()
        tensors, text = read_tensors(file)
        note = json.loads(text)
        check_format_version(note["format_version"], FORMAT_VERSION, file)
        parts: list[dict[str, Any]] = [under(str(n), tensors) for n in range(note["views"])]
        views = [_View(Landmarks(p["points_xy"], p["descriptors"]), p["aim"]) for p in parts]
        return cls(tensors["aim"], note["last_turned"], under("drawn", tensors), views)
