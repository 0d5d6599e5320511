"""The oracle's answers on disk, so that a frame is labelled once for each oracle setting."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike
from pydantic import BaseModel

from parkfed.detections import Detections, Floats
from parkfed.media.frames import UnreadableFrameError
from parkfed.protocol.oracle.encoding import SlotAnswers
from parkfed.storage.files import check_format_version, write_atomically
from parkfed.view import UNFITTED, CameraView, Window

FORMAT_VERSION = 1


class _Version(BaseModel):
    format_version: int = FORMAT_VERSION


class StoredLabels(_Version):
    xyxy: list[tuple[float, float, float, float]]
    scores: list[float]
    class_ids: list[int]

    @classmethod
    def of(cls, boxes: Detections) -> "StoredLabels":
        return cls(
            xyxy=boxes.xyxy.tolist(),
            scores=boxes.scores.tolist(),
            class_ids=boxes.class_ids.tolist(),
        )

    def detections(self) -> Detections:
        return Detections.of(self.xyxy, self.scores, self.class_ids)


class Oracle(Protocol):
    @property
    def fingerprint(self) -> str: ...

    @property
    def slot_fingerprint(self) -> str: ...

    @property
    def takes_tiles(self) -> bool: ...

    def label(self, frame: bytes, view: CameraView, *, single_pass: bool) -> Detections: ...

    def probe(self, frame: bytes, quarter_turns: int, window: Window) -> Detections: ...

    def label_slots(
        self, frame: bytes, outlines: Sequence[Floats], view: CameraView
    ) -> SlotAnswers: ...


class LabelStore:
    """One file for each question, named by the frame's content: a renamed frame keeps its own."""

    def __init__(self, folder: Path, oracle: Oracle) -> None:
        self._folder = folder
        self._oracle = oracle

    @property
    def has_slot_teacher(self) -> bool:
        return bool(self._oracle.slot_fingerprint)

    @property
    def takes_tiles(self) -> bool:
        return self._oracle.takes_tiles

    def labels(
        self, frame: Path, view: CameraView = UNFITTED, *, single_pass: bool = False
    ) -> Detections:
        # Only what the oracle is sent is in the name, so a new threshold asks nothing again.
        turns, tiles = view.quarter_turns, () if single_pass else view.tiles
        suffix = f".{_digest(turns, tiles)}" if turns or tiles else ""
        return self._boxes(
            frame,
            f"{suffix}.single-pass" if single_pass else suffix,
            lambda content: self._oracle.label(content, view, single_pass=single_pass),
        )

    def probe(self, frame: Path, quarter_turns: int, window: Window) -> Detections:
        """The boxes of a single look at that window, in the frame's pixels."""
        return self._boxes(
            frame,
            f".{_digest(quarter_turns, [window])}.probe",
            lambda content: self._oracle.probe(content, quarter_turns, window),
        )

    def slot_answers(
        self, frame: Path, outlines: Sequence[Floats], view: CameraView = UNFITTED
    ) -> SlotAnswers:
        """`outlines` are one or more (corners, 2) polygons in the frame's pixels."""
        content = _content_of(frame)
        suffix = f".{_digest(view.quarter_turns, outlines)}.safetensors"
        path = self._folder / self._oracle.slot_fingerprint / _name_of(content, suffix)
        if (stored := _read_slot_answers(path)) is not None:
            return stored
        with _naming(frame):
            answers = self._oracle.label_slots(content, outlines, view)
        halved = answers.features.astype(np.float16)
        write_atomically(
            path, safetensors.numpy.save({"logits": answers.logits, "features": halved})
        )
        return answers

    def _boxes(self, frame: Path, suffix: str, ask: Callable[[bytes], Detections]) -> Detections:
        content = _content_of(frame)
        path = self._folder / self._oracle.fingerprint / _name_of(content, f"{suffix}.json")
        if (stored := _read_boxes(path)) is not None:
            return stored
        with _naming(frame):
            boxes = ask(content)
        write_atomically(path, StoredLabels.of(boxes).model_dump_json())
        return boxes


def _content_of(frame: Path) -> bytes:
    try:
        return frame.read_bytes()
    except OSError as error:
        raise UnreadableFrameError(f"{frame} cannot be read: {error.strerror}.") from error


@contextmanager
def _naming(frame: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableFrameError as error:
        raise UnreadableFrameError(f"{frame}: {error}") from error


def _name_of(content: bytes, suffix: str) -> str:
    return hashlib.sha256(content).hexdigest() + suffix


def _digest(quarter_turns: int, shapes: Sequence[ArrayLike]) -> str:
    numbers = [np.asarray(shape, np.float32).tolist() for shape in shapes]
    return hashlib.sha256(json.dumps([quarter_turns, numbers]).encode()).hexdigest()[:16]


def _read_slot_answers(path: Path) -> SlotAnswers | None:
    try:
        tensors = safetensors.numpy.load(path.read_bytes())
        return SlotAnswers(
            tensors["logits"].astype(np.float32), tensors["features"].astype(np.float32)
        )
    except (OSError, KeyError, safetensors.SafetensorError):
        return None


def _read_boxes(path: Path) -> Detections | None:
    try:
        text = path.read_bytes()
        version = _Version.model_validate_json(text).format_version
        check_format_version(version, FORMAT_VERSION, path)
        return StoredLabels.model_validate_json(text).detections()
    except (OSError, ValueError):
        return None  # a damaged entry costs one more question
