"""People's labels, as COCO JSON or YOLO txt, in the layouts of Roboflow, CVAT and Ultralytics."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from parkfed.detections import Detections
from parkfed.media.frames import UnreadableFrameError, is_litter, is_picture, read_thumbnail
from parkfed.media.videos import is_video
from parkfed.storage.labels.boxes import Classes, to_detections
from parkfed.storage.labels.coco import read_coco
from parkfed.storage.labels.yolo import read_yolo

__all__ = ["Classes", "read_labels"]

logger = logging.getLogger(__name__)


def read_labels(folder: Path, frames: Sequence[Path], classes: Classes) -> dict[Path, Detections]:
    """The boxes of those `frames` below `folder` that a file below `folder` labels.

    A frame with no entry is unlabelled. An empty entry means that nothing is there.
    """
    files = _list_files(folder.absolute())
    if not any(map(is_picture, files)):
        return {}
    as_given = {frame.absolute(): frame for frame in frames}
    # All the footage takes part, so that another camera's labels never land on a namesake.
    found = read_yolo(files, as_given) | read_coco(files, _footage(files))
    boxes = {frame: found[path] for path, frame in as_given.items() if path in found}
    return to_detections({f: boxes[f] for f in filter(_decodes, boxes)}, classes, folder)


def _footage(files: Sequence[Path]) -> list[Path]:
    """The pictures, and the videos in folders that have none."""
    pictures = list(filter(is_picture, files))
    occupied = {picture.parent for picture in pictures}
    others = (f for f in files if f.parent not in occupied and f.suffix.lower() != ".txt")
    return [*pictures, *filter(is_video, others)]


def _decodes(frame: Path) -> bool:
    """A cut-off picture has a sound header, and would stop the training that draws it."""
    try:
        read_thumbnail(frame, (1, 1))
    except UnreadableFrameError as error:
        logger.warning("Skipped a labelled frame. %s", error)
        return False
    return True


def _list_files(folder: Path) -> list[Path]:
    """Unlike `rglob`, this enters a camera's folder that is a link."""
    files = (
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    )
    return sorted(path for path in files if not is_litter(path.relative_to(folder)))
