"""Keeps a camera's slots on the ground when it is turned, by matching it with earlier views."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel

from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import (
    Pixels,
    evenly_spaced,
    read_frame,
    resize,
    size_wh_of,
)
from parkfed.media.landmarks import STILL, Homography, moved, shifts
from parkfed.media.view_tracker import Features, ViewTracker
from parkfed.slots.outlines import Slots
from parkfed.storage.files import check_format_version
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.weights import prefixed, under

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
_FRAMES_TO_REMEMBER = 3
_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_BETWEEN_SAVES = 600
_SECONDS_UNTIL_LOST = 86400  # by then every light has come round
_EDGES_WH = (160, 120)
_SAME_EDGES = 0.8  # a correlation, which a shift by a hundredth of the frame takes far lower
_GRID_XY = np.mgrid[0.1:1:0.2, 0.1:1:0.2].reshape(2, -1).T.astype(np.float32)

Clock = Callable[[], float]


class _Note(BaseModel):
    format_version: int = FORMAT_VERSION
    last_turned: float
    is_proven: bool


@dataclass
class ViewAlignment:
    """An aim maps the camera's first view to a later one."""

    aim: Homography = field(default_factory=STILL.copy)
    """It ignores a slight shift."""
    last_turned: float = 0
    """By `clock`."""
    drawn_at: dict[str, Homography] = field(default_factory=dict)
    """The aim when each slot's outline was first seen, by a digest of that outline."""
    tracker: ViewTracker = field(default_factory=ViewTracker)
    clock: Clock = time.time

    def locate(self, pixels: Pixels, *, may_learn: bool = True) -> bool:
        """Update the aim, and learn the view if its light is new. Returns whether it is known."""
        if not self.tracker.locate(frame := Features(pixels)):
            return False
        if self.tracker.wants_view and may_learn:
            self.tracker.learn(frame)
        if shifts((aim := self.tracker.placement.aim) @ np.linalg.inv(self.aim), _GRID_XY):
            self.aim, self.last_turned = aim if shifts(aim, _GRID_XY) else STILL, self.clock()
        return True

    def knows_any(self, slots: Slots) -> bool:
        return not self.drawn_at.keys().isdisjoint(map(_digest, slots.outlines.values()))

    def place(self, drawn: Slots, frame_wh: tuple[int, int]) -> Slots:
        """The slots where they now lie. An outline that is new is taken to fit this view."""
        drawn_wh = drawn.size_wh or frame_wh
        sized, size_wh = drawn.sized_for(drawn_wh), np.array(drawn_wh, np.float32)
        outlines = dict(sized.outlines)
        for name, outline in sized.outlines.items():
            drawn_at = self.drawn_at.setdefault(_digest(drawn.outlines[name]), self.aim)
            if not np.array_equal(drawn_at, self.aim):
                motion = self.aim @ np.linalg.inv(drawn_at)
                outlines[name] = moved(outline / size_wh, motion) * size_wh
        return replace(sized, outlines=outlines)

    def write(self, file: Path) -> None:
        tensors = {"aim": self.aim, **prefixed("drawn", self.drawn_at), **self.tracker.tensors()}
        note = _Note(last_turned=self.last_turned, is_proven=self.tracker.is_proven)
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
        tracker = ViewTracker.of(tensors, is_proven=note.is_proven)
        return cls(tensors["aim"], note.last_turned, under("drawn", tensors), tracker)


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
    alignment = ViewAlignment.read(file := alignment_file_of(slots, folder))
    for frame in evenly_spaced(frames, _FRAMES_TO_REMEMBER + 2)[1:-1] or frames:
        with suppress(ParkfedError):  # unreadable, or of a shape that the slots do not fit
            if alignment.locate(pixels := read_frame(frame)):
                alignment.place(slots, size_wh_of(pixels))
    if alignment.drawn_at:
        alignment.write(file)


class SlotFollower:
    """An outline is taken to fit the view in which it is first seen. `file` outlasts a restart."""

    def __init__(self, file: Path | None = None, clock: Clock = time.time) -> None:
        self.may_learn = True
        """Not from a frame whose masks are in doubt: a view keeps a trace of the picture."""
        self._file = file
        self._alignment = ViewAlignment.read(file, clock) if file else ViewAlignment(clock=clock)
        self._drawn: Slots | None = None
        self._followed: Slots | None = None
        self._edges = np.zeros(math.prod(_EDGES_WH), np.float32)
        self._since_check = self._since_save = math.inf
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

    def follow_without_slots(
        self, pixels: Pixels, cells: Pixels, seconds_passed: float, *, is_usual_view: bool
    ) -> None:
        """Only notes turns. A strange view becomes the first once a student has learned it."""
        if self._is_lost and is_usual_view and not self._alignment.drawn_at:
            self._start_afresh()
            self._edges = np.zeros_like(self._edges)  # so that it is checked
        self._let_pass(seconds_passed)
        self._drawn = None  # slots that return are placed anew
        if self._is_due(cells) and self._check(pixels, cells):
            self._save()

    @property
    def aim(self) -> Homography:
        """From the view in which the slots were first seen to the latest one."""
        return self._alignment.aim

    @property
    def is_recognised(self) -> bool:
        """Whether the latest view that it checked is one that it knows."""
        return self._alignment.tracker.is_proven and self._seconds_unrecognised is None

    @property
    def _is_lost(self) -> bool:
        return (self._seconds_unrecognised or 0) >= _SECONDS_UNTIL_LOST

    def _start_afresh(self) -> None:
        before = self._alignment
        self._alignment = ViewAlignment(last_turned=before.last_turned, clock=before.clock)
        self._since_save, self._seconds_unrecognised = math.inf, None

    def _let_pass(self, seconds: float) -> None:
        self._since_check += seconds
        self._since_save += seconds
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
        """Returns whether the alignment has changed enough to be saved."""
        self._edges, self._since_check = _edges_of(cells), 0
        alignment, tracker = self._alignment, self._alignment.tracker
        aim, was_proven, had_views = alignment.aim, tracker.is_proven, bool(tracker.views)
        is_recognised = alignment.locate(pixels, may_learn=self.may_learn)
        self._seconds_unrecognised = None if is_recognised else self._seconds_unrecognised or 0
        if has_turned := alignment.aim is not aim:
            log.warning("The camera has been turned. Its slots follow.")
        is_due = self._since_save >= _SECONDS_BETWEEN_SAVES or not had_views
        return has_turned or tracker.is_proven != was_proven or (tracker.wants_view and is_due)

    def _save(self) -> None:
        self._since_save = 0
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
