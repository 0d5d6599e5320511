"""Keeps a camera's slots on the ground when the camera is turned."""

import logging
import math
import time
from pathlib import Path

import cv2
import numpy as np

from clients.watching.bearings import Bearings
from clients.watching.landmarks import Landmarks
from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.frames import Pixels, resize, size_wh_of
from parkfed.slots import Slots

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_BETWEEN_VIEWS = 600
_SECONDS_UNTIL_LOST = 86400  # by then every light has come round
_EDGES_WH = (160, 120)
_SAME_EDGES = 0.8  # a correlation, which a shift by a hundredth of the frame takes far lower


class SlotFollower:
    """An outline is taken to fit the view in which it is first seen. `file` outlasts a restart."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._bearings = Bearings.read(file) if file else Bearings()
        self._drawn: Slots | None = None
        self._followed: Slots | None = None
        self._edges = np.zeros(math.prod(_EDGES_WH), np.float32)
        self._since_check = self._since_view = math.inf
        self._seconds_unrecognised: float | None = None

    def follow(self, drawn: Slots, pixels: Pixels, cells: Pixels, seconds_passed: float) -> Slots:
        """The slots where they lie in this frame. Refuses a view that has long been strange."""
        is_new = drawn is not self._drawn
        if is_new and not self._bearings.knows_any(drawn):
            self._start_afresh()
        self._let_pass(seconds_passed)
        has_changed = (is_new or self._is_due(cells)) and self._check(pixels, cells)
        if is_new or has_changed or not self._followed:
            self._drawn, self._followed = drawn, self._bearings.place(drawn, size_wh_of(pixels))
            self._save()
        if self._is_lost:
            raise ParkfedError(
                "The camera no longer shows the view of its slots. Turn it back, or draw them "
                "all again."
            )
        return self._followed

    @property
    def _is_lost(self) -> bool:
        return (self._seconds_unrecognised or 0) >= _SECONDS_UNTIL_LOST

    def _start_afresh(self) -> None:
        self._bearings = Bearings(last_turned=self._bearings.last_turned)
        self._since_view, self._seconds_unrecognised = math.inf, None

    def _let_pass(self, seconds: float) -> None:
        self._since_check += seconds
        self._since_view += seconds
        if self._seconds_unrecognised is not None and not self._is_lost:
            self._seconds_unrecognised += seconds
            if self._is_lost:
                self._bearings.last_turned = time.time() - self._seconds_unrecognised
                self._save()

    def _is_due(self, cells: Pixels) -> bool:
        """Finding landmarks costs more than the student does, so an unchanged view is spared it."""
        if self._since_check < _SECONDS_BETWEEN_CHECKS:
            return False
        return bool(_edges_of(cells) @ self._edges < _SAME_EDGES)

    def _check(self, pixels: Pixels, cells: Pixels) -> bool:
        """Returns whether the bearings have changed."""
        self._edges, self._since_check = _edges_of(cells), 0
        bearings, landmarks = self._bearings, Landmarks.of(pixels)
        aim, was_proven = bearings.aim, bearings.is_proven
        known_points = bearings.locate(landmarks)
        is_recognised = known_points or not bearings.is_proven
        self._seconds_unrecognised = None if is_recognised else self._seconds_unrecognised or 0
        if has_turned := bearings.aim is not aim:
            log.warning("The camera has been turned. Its slots follow.")
        if self._since_view >= _SECONDS_BETWEEN_VIEWS and bearings.learn(landmarks, known_points):
            self._since_view = 0
            return True
        return has_turned or bearings.is_proven != was_proven

    def _save(self) -> None:
        try:
            if self._file:
                self._bearings.write(self._file)
        except ParkfedError as error:  # a full disk must not blind the camera
            log.warning("%s", error)


def _edges_of(cells: Pixels) -> Floats:
    """A unit vector that the light hardly alters."""
    grey = cv2.cvtColor(resize(cells, _EDGES_WH), cv2.COLOR_RGB2GRAY)
    edges = cv2.Laplacian(grey, cv2.CV_32F, ksize=3).ravel()
    return np.asarray(edges / (np.linalg.norm(edges) or 1), np.float32)
