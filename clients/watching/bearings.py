"""Where a camera points, told from the landmarks of some views that it has had."""

import hashlib
import logging
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from clients.watching.landmarks import STILL, Homography, Landmarks, moved, shifts
from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.format_versions import check_format_version
from parkfed.slots import Slots
from parkfed.tensor_files import read_tensors, write_tensors
from parkfed.weights import prefixed, under

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_MAX_VIEWS = 8
_WELL_KNOWN = 100  # matched points


class _Note(BaseModel):
    format_version: int = FORMAT_VERSION
    views: int
    last_turned: float
    is_proven: bool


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
    is_proven: bool = False
    """Whether a view has ever been found again. One of noise, or of too little, never is."""

    def locate(self, landmarks: Landmarks) -> int:
        """Update the aim. Returns how many points it rests on, which is 0 in a strange view."""
        matches = []
        for view in self.views:
            if match := view.landmarks.find_in(landmarks):
                matches.append((view, match))
                if match.points >= _WELL_KNOWN:
                    break  # errors add up from view to view, so the oldest good match is best
        if not matches:
            return 0
        view, match = max(matches, key=lambda each: each[1].points)
        aim, self.is_proven = match.motion @ view.aim, True
        if shifts(aim @ np.linalg.inv(self.aim), landmarks.points_xy):
            self.aim, self.last_turned = aim, time.time()
        return match.points

    def learn(self, landmarks: Landmarks, known_points: int) -> bool:
        """Keep a first view, and those that a change of light or season makes unfamiliar."""
        if not self.is_proven and len(landmarks) >= _WELL_KNOWN:
            self.views = [_View(landmarks, self.aim)]
        elif 0 < known_points < _WELL_KNOWN:
            self.views.append(_View(landmarks, self.aim))
            del self.views[1 : 1 - _MAX_VIEWS]
        else:
            return False
        return True

    def knows_any(self, slots: Slots) -> bool:
        return not self.drawn_at.keys().isdisjoint(map(_digest, slots.outlines.values()))

    def place(self, drawn: Slots, frame_wh: tuple[int, int]) -> Slots:
        """The slots where they now lie. An outline that is new is taken to fit this view."""
        size_wh, outlines = np.array(drawn.size_wh or frame_wh, np.float32), dict(drawn.outlines)
        for name, outline in drawn.outlines.items():
            drawn_at = self.drawn_at.setdefault(_digest(outline), self.aim)
            if not np.array_equal(drawn_at, self.aim):
                motion = self.aim @ np.linalg.inv(drawn_at)
                outlines[name] = moved(outline / size_wh, motion) * size_wh
        return replace(drawn, outlines=outlines)

    def write(self, file: Path) -> None:
        tensors = {"aim": self.aim, **prefixed("drawn", self.drawn_at)}
        for number, view in enumerate(self.views):
            tensors |= prefixed(str(number), vars(view.landmarks) | {"aim": view.aim})
        note = _Note(views=len(self.views), last_turned=self.last_turned, is_proven=self.is_proven)
        write_tensors(file, tensors, note.model_dump_json())

    @classmethod
    def read(cls, file: Path) -> Self:
        """Without a file that can be read, the slots are taken to fit the next view."""
        try:
            return cls._read(file) if file.exists() else cls()
        except (ParkfedError, ValueError, KeyError) as error:
            log.warning("Any earlier turn of the camera is forgotten: check its slots. %s", error)
            return cls()

    @classmethod
    def _read(cls, file: Path) -> Self:
        tensors, text = read_tensors(file)
        note = _Note.model_validate_json(text)
        check_format_version(note.format_version, FORMAT_VERSION, file)
        parts: list[dict[str, Any]] = [under(str(n), tensors) for n in range(note.views)]
        views = [_View(Landmarks(p["points_xy"], p["descriptors"]), p["aim"]) for p in parts]
        return cls(tensors["aim"], note.last_turned, under("drawn", tensors), views, note.is_proven)


def _digest(outline: Floats) -> str:
    return hashlib.sha256(outline.tobytes()).hexdigest()
