"""The oracle's answers on disk, so that a frame is labelled once for each oracle setting."""

import hashlib
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from parkfed.detections import Detections
from parkfed.media.frames import UnreadableFrameError
from parkfed.storage.files import check_format_version, write_atomically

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

    def label(self, frame: bytes, *, single_pass: bool = False) -> Detections: ...


class LabelStore:
    """One file for each frame, named by its content: a renamed frame keeps its labels."""

    def __init__(self, folder: Path, oracle: Oracle) -> None:
        self._folder = folder / oracle.fingerprint
        self._oracle = oracle

    def labels(self, frame: Path, *, single_pass: bool = False) -> Detections:
        try:
            content = frame.read_bytes()
        except OSError as error:
            raise UnreadableFrameError(f"{frame} cannot be read: {error.strerror}.") from error
        suffix = ".single-pass.json" if single_pass else ".json"
        path = self._folder / (hashlib.sha256(content).hexdigest() + suffix)
        if (stored := _read(path)) is not None:
            return stored
        try:
            boxes = self._oracle.label(content, single_pass=single_pass)
        except UnreadableFrameError as error:
            raise UnreadableFrameError(f"{frame}: {error}") from error
        write_atomically(path, StoredLabels.of(boxes).model_dump_json())
        return boxes


def _read(path: Path) -> Detections | None:
    try:
        text = path.read_bytes()
        version = _Version.model_validate_json(text).format_version
        check_format_version(version, FORMAT_VERSION, path)
        return StoredLabels.model_validate_json(text).detections()
    except (OSError, ValueError):
        return None  # a damaged entry costs one more question
