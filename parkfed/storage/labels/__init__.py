"""People's labels, as COCO JSON or YOLO txt, in the layouts of Roboflow, CVAT and Ultralytics."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from parkfed.detections import Detections
from parkfed.media.frames import IMAGE_SUFFIXES, UnreadableFrameError, is_litter, read_thumbnail
from parkfed.storage.labels.boxes import Classes, to_detections
from parkfed.storage.labels.coco import read_coco
from parkfed.storage.labels.yolo import read_yolo
from parkfed.storage.user_files import VIDEO_SUFFIXES

__all__ = ["Classes", "read_labels"]

logger = logging.getLogger(__name__)


def read_labels(folder: Path, frames: Sequence[Path], classes: Classes) -> dict[Path, Detections]:
    """The boxes of those `frames` below `folder` that a file below `folder` labels.

    A frame with no entry is unlabelled. An empty entry means that nothing is there.
    """
    files = _list_files(folder.absolute())
    # All the footage takes part, so that another camera's labels never land on a namesake.
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    footage = [path for path in files if path.suffix.lower() in suffixes]
    if not footage:
        return {}
    as_given = {frame.absolute(): frame for frame in frames}
    found = read_yolo(files, as_given) | read_coco(files, footage)
    boxes = {frame: found[path] for path, frame in as_given.items() if path in found}
    return to_detections({f: boxes[f] for f in filter(_decodes, boxes)}, classes, folder)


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
