"""What a camera usually sees, learned from a few of its frames with no labels or outlines."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import mode
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    evenly_spaced,
    read_size_wh,
    read_thumbnail,
)
from parkfed.slots.pattern_motion import MotionFinder, moved
from parkfed.slots.texture import CELL, NIGHT_LEVEL, Texture, grown, small_size_wh
from parkfed.storage.files import check_format_version
from parkfed.storage.tensor_files import read_tensors, write_tensors

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_FRAMES = 32
_SAME_VIEW = 0.1  # a correlation of whole patterns; unrelated ones stay under half of it
_ERASED_MARGIN = 3  # a pixel leaves a trace in the pattern this far around it
_MIN_DETAIL = 0.01  # in a frame's best cell
_MAX_STRETCH = 0.04
_LOW_SHARE = 0.2  # of the frames: a cell's detail is seldom under this quantile


class _Note(BaseModel):
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, eq=False)
class ViewReference:
    """Frames are compared in shares of their sides, so a squeezed stream is the same view."""

    size_wh: tuple[int, int]
    """Of most of the frames that it was learned from."""
    pattern: Floats
    """The mean of their patterns. Cars and shadows come and go, so they fade from it."""
    detail: Floats
    """The detail that each cell seldom falls under."""
    sharpness: float
    """The usual ratio of grain to detail."""

    @classmethod
    def learn(cls, frames: Sequence[Path]) -> Self | None:
        """None if no frame shows anything. Those of another view than most are left out."""
        lit = [
            (size_wh, texture)
            for size_wh, texture in _readable(evenly_spaced(frames, MAX_FRAMES))
            if texture.median_level >= NIGHT_LEVEL and texture.detail.max() > _MIN_DETAIL
        ]
        if not lit:
            return None
        size_wh, textures = lit[0][0], [texture for _, texture in lit]
        patterns = np.stack([each.pattern.ravel() for each in textures])
        patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
        likeness = patterns @ patterns.T
        # One view's frames all agree somewhat. A few of a cover may agree wholly.
        typical = likeness[likeness.clip(0, 3 * _SAME_VIEW).sum(axis=1).argmax()]
        is_alike = typical > 2 * _SAME_VIEW
        alike = [each for each, is_in in zip(textures, is_alike, strict=True) if is_in]
        first = cls._mean_of(size_wh, alike)
        others = (each for each, is_in in zip(textures, is_alike, strict=True) if not is_in)
        return cls._mean_of(size_wh, alike + list(filter(None, map(first._moved_back, others))))

    @classmethod
    def _mean_of(cls, size_wh: tuple[int, int], textures: Sequence[Texture]) -> Self:
        detail = np.quantile([each.detail for each in textures], _LOW_SHARE, axis=0)
        ratios = [np.linalg.norm(each.grain) / np.linalg.norm(each.detail) for each in textures]
        pattern = np.mean([each.pattern for each in textures], axis=0)
        return cls(size_wh, pattern, detail.astype(np.float32), float(np.median(ratios)))

    def _moved_back(self, texture: Texture) -> Texture | None:
        if (motion := self.motion_finder.find(texture.pattern)) is not None:
            texture = Texture(moved(texture.grey, np.linalg.inv(motion), cv2.BORDER_REPLICATE))
        return texture if self.likeness(texture) > _SAME_VIEW else None

    @property
    def small_wh(self) -> tuple[int, int]:
        """The size at which to take a frame's texture."""
        return self.pattern.shape[1], self.pattern.shape[0]

    def likeness(self, texture: Texture) -> float:
        """The correlation of the whole patterns."""
        norms = cv2.norm(self.pattern) * cv2.norm(texture.pattern)
        return float(np.vdot(self.pattern, texture.pattern) / norms) if norms else 0

    def is_view_of(self, pixels: Pixels) -> bool:
        """Whether a frame of any shape shows this view from edge to edge, and is no crop of it."""
        texture = Texture.of(pixels, self.small_wh)
        if (motion := self.motion_finder.find(texture.pattern)) is None:
            return False
        stretch = np.abs(motion[:2, :2] / motion[2, 2] - np.eye(2)).max()
        return stretch < _MAX_STRETCH and self.moved_by(motion).likeness(texture) > _SAME_VIEW

    @cached_property
    def motion_finder(self) -> MotionFinder:
        return MotionFinder(self.pattern)

    def moved_by(self, motion: Floats) -> Self:
        """Nothing is expected of the part that has come into view."""
        to_cells = np.diag([1 / CELL, 1 / CELL, 1])
        in_cells = np.asarray(to_cells @ motion @ np.linalg.inv(to_cells), np.float32)
        return replace(
            self, pattern=moved(self.pattern, motion), detail=moved(self.detail, in_cells)
        )

    def without(self, private: NDArray[np.uint8]) -> Self:
        """With all trace of a region erased. `private` marks it, in a map of any size."""

        def erased(values: Floats) -> Floats:
            marks = (private > 0).astype(np.float32)
            shares = cv2.resize(marks, values.shape[::-1], interpolation=cv2.INTER_AREA)
            return np.where(grown(shares > 0, _ERASED_MARGIN), np.float32(0), values)

        return replace(self, pattern=erased(self.pattern), detail=erased(self.detail))

    def write(self, path: Path) -> None:
        tensors = {
            "size_wh": np.array(self.size_wh, np.float32),
            "pattern": self.pattern,
            "detail": self.detail,
            "sharpness": np.array([self.sharpness], np.float32),
        }
        write_tensors(path, tensors, _Note().model_dump_json())

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, text = read_tensors(path)
        try:
            note = _Note.model_validate_json(text)
            check_format_version(note.format_version, FORMAT_VERSION, path)
            (width, height), sharpness = map(int, tensors["size_wh"]), tensors["sharpness"].item()
            return cls((width, height), tensors["pattern"], tensors["detail"], sharpness)
        except (ValidationError, KeyError) as error:
            raise ParkfedError(f"{path} is not a camera's usual view. Train again.") from error


def _readable(frames: Sequence[Path]) -> Iterator[tuple[tuple[int, int], Texture]]:
    """All in the shape that most of them have."""
    sizes = {}
    for frame in frames:
        with _skipping_if_unreadable():
            sizes[frame] = read_size_wh(frame)
    for frame in sizes:
        with _skipping_if_unreadable():
            size_wh = mode(sizes.values())
            width, height = small_size_wh(size_wh)
            pixels = read_thumbnail(frame, (width * 3 // 2, height * 3 // 2))
            yield size_wh, Texture.of(pixels, (width, height))


@contextmanager
def _skipping_if_unreadable() -> Iterator[None]:
    try:
        yield
    except UnreadableFrameError as error:
        log.warning("Skipped a frame. %s", error)
