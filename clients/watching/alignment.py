"""Keeps a camera's slots on the ground when it is turned, by the landmarks of earlier views."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from pydantic import BaseModel

from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    evenly_spaced,
    read_frame,
    resize,
    size_wh_of,
)
from parkfed.media.landmarks import STILL, Homography, Landmarks, moved, shifts
from parkfed.media.view_tracker import Region, warped, widened
from parkfed.slots.outlines import Slots
from parkfed.storage.files import check_format_version
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.weights import prefixed, under

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_MAX_VIEWS = 8
_FRAMES_TO_REMEMBER = 3
_WELL_KNOWN = 100  # matched points
_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_BETWEEN_VIEWS = 600
_SECONDS_UNTIL_LOST = 86400  # by then every light has come round
_EDGES_WH = (160, 120)
_SAME_EDGES = 0.8  # a correlation, which a shift by a hundredth of the frame takes far lower

Clock = Callable[[], float]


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
class ViewAlignment:
    """An aim maps the camera's first view to a later one."""

    aim: Homography = field(default_factory=STILL.copy)
    last_turned: float = 0
    """By `clock`."""
    drawn_at: dict[str, Homography] = field(default_factory=dict)
    """The aim when each slot's outline was first seen, by a digest of that outline."""
    views: list[_View] = field(default_factory=list)
    """Oldest first."""
    is_proven: bool = False
    """Whether a view has ever been found again. One of noise, or of too little, never is."""
    clock: Clock = time.time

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
            self.aim, self.last_turned = aim, self.clock()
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

    def forget(self, private: Region) -> None:
        """Take a part of the present view out of every view."""
        for number, view in enumerate(self.views):
            region = widened(warped(private, view.aim @ np.linalg.inv(self.aim)))
            self.views[number] = replace(view, landmarks=view.landmarks.without(region))

    def knows_any(self, slots: Slots) -> bool:
        return not self.drawn_at.keys().isdisjoint(map(_digest, slots.outlines.values()))

    def place(self, drawn: Slots, frame_wh: tuple[int, int]) -> Slots:
        """The slots where they now lie. An outline that is new is taken to fit this view."""
        drawn = drawn.sized_for(frame_wh)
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
    def read(cls, file: Path, clock: Clock = time.time) -> Self:
        """Without a file that can be read, the slots are taken to fit the next view."""
        try:
            return replace(cls._read(file) if file.exists() else cls(), clock=clock)
        except (ParkfedError, ValueError, KeyError) as error:
            log.warning("Any earlier turn of the camera is forgotten: check its slots. %s", error)
            return cls(clock=clock)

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


def alignment_file_of(slots: Slots, folder: Path) -> Path:
    """In a folder that has a file for each set of slots. Corrected slots keep theirs."""
    for file in sorted(folder.glob("*.safetensors")):
        if ViewAlignment.read(file).knows_any(slots):
            return file
    return folder / f"{min(map(_digest, slots.outlines.values()))[:16]}.safetensors"


def remember_view(slots: Slots, frames: Sequence[Path], folder: Path) -> None:
    """Note that new outlines fit these frames, so that a later turn of the camera is found."""
    views = []
    for frame in evenly_spaced(frames, _FRAMES_TO_REMEMBER + 2)[1:-1] or frames:
        with suppress(UnreadableFrameError):
            pixels = read_frame(frame)
            views.append(Landmarks.of(pixels))
    if max(map(len, views), default=0) < _WELL_KNOWN:
        return
    alignment = ViewAlignment.read(file := alignment_file_of(slots, folder))
    for landmarks in sorted(views, key=len, reverse=True):
        alignment.learn(landmarks, alignment.locate(landmarks))
    alignment.place(slots, size_wh_of(pixels))
    alignment.write(file)


class SlotFollower:
    """An outline is taken to fit the view in which it is first seen. `file` outlasts a restart."""

    def __init__(self, file: Path | None = None, clock: Clock = time.time) -> None:
        self._file = file
        self._alignment = ViewAlignment.read(file, clock) if file else ViewAlignment(clock=clock)
        self._drawn: Slots | None = None
        self._followed: Slots | None = None
        self._edges = np.zeros(math.prod(_EDGES_WH), np.float32)
        self._since_check = self._since_view = math.inf
        self._seconds_unrecognised: float | None = None

    def follow(self, drawn: Slots, pixels: Pixels, cells: Pixels, seconds_passed: float) -> Slots:
        """The slots where they lie in this frame. Refuses a view that has long been strange."""
        is_new = drawn is not self._drawn
        if is_new and not self._alignment.knows_any(drawn):
            self._start_afresh()
        self._let_pass(seconds_passed)
        has_changed = (is_new or self._is_due(cells)) and self._check(pixels, cells)
        if is_new or has_changed or not self._followed:
            self._drawn, self._followed = drawn, self._alignment.place(drawn, size_wh_of(pixels))
            self._save()
        if self._is_lost:
            raise ParkfedError(
                "The camera no longer shows the view of its slots. Turn it back, or draw them "
                "all again."
            )
        return self._followed

    @property
    def aim(self) -> Homography:
        """From the view in which the slots were first seen to the latest one."""
        return self._alignment.aim

    @property
    def is_recognised(self) -> bool:
        """Whether the latest view that it checked showed landmarks that it knows."""
        return self._alignment.is_proven and self._seconds_unrecognised is None

    @property
    def _is_lost(self) -> bool:
        return (self._seconds_unrecognised or 0) >= _SECONDS_UNTIL_LOST

    def _start_afresh(self) -> None:
        before = self._alignment
        self._alignment = ViewAlignment(last_turned=before.last_turned, clock=before.clock)
        self._since_view, self._seconds_unrecognised = math.inf, None

    def _let_pass(self, seconds: float) -> None:
        self._since_check += seconds
        self._since_view += seconds
        if self._seconds_unrecognised is not None and not self._is_lost:
            self._seconds_unrecognised += seconds
            if self._is_lost:
                self._alignment.last_turned = self._alignment.clock() - self._seconds_unrecognised
                self._save()

    def _is_due(self, cells: Pixels) -> bool:
        """Finding landmarks costs more than the student does, so an unchanged view is spared it."""
        if self._since_check < _SECONDS_BETWEEN_CHECKS:
            return False
        return bool(_edges_of(cells) @ self._edges < _SAME_EDGES)

    def _check(self, pixels: Pixels, cells: Pixels) -> bool:
        """Returns whether the alignment has changed."""
        self._edges, self._since_check = _edges_of(cells), 0
        alignment, landmarks = self._alignment, Landmarks.of(pixels)
        aim, was_proven = alignment.aim, alignment.is_proven
        known_points = alignment.locate(landmarks)
        is_recognised = known_points or not alignment.is_proven
        self._seconds_unrecognised = None if is_recognised else self._seconds_unrecognised or 0
        if has_turned := alignment.aim is not aim:
            log.warning("The camera has been turned. Its slots follow.")
        if self._since_view >= _SECONDS_BETWEEN_VIEWS and alignment.learn(landmarks, known_points):
            self._since_view = 0
            return True
        return has_turned or alignment.is_proven != was_proven

    def _save(self) -> None:
        try:
            if self._file:
                self._alignment.write(self._file)
        except ParkfedError as error:  # a full disk must not blind the camera
            log.warning("%s", error)


def _edges_of(cells: Pixels) -> Floats:
    """A unit vector that the light hardly alters."""
    grey = cv2.cvtColor(resize(cells, _EDGES_WH), cv2.COLOR_RGB2GRAY)
    edges = cv2.Laplacian(grey, cv2.CV_32F, ksize=3).ravel()
    return np.asarray(edges / (np.linalg.norm(edges) or 1), np.float32)
