"""Boxes as a label file gives them, and their way to the student's classes and a frame's pixels."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError, read_size_wh
from parkfed.storage.user_files import folded

Classes = Mapping[str, Sequence[str]]
"""Each class of the student, with the names that it merges."""

Corners = tuple[float, float, float, float]
"""Left, top, right and bottom as shares of the picture, which survive any resizing."""

UNNAMED = ""
_NAMES_SHOWN = 8

logger = logging.getLogger(__name__)


class Box(NamedTuple):
    name: str
    xyxy: Corners


def to_detections(
    boxes: Mapping[Path, Sequence[Box]], classes: Classes, source: Path
) -> dict[Path, Detections]:
    """Each frame's boxes in its own pixels. `source` is the file or folder that errors name."""
    class_ids = _match({box.name for found in boxes.values() for box in found}, classes, source)
    detections = {}
    for frame, found in boxes.items():
        kept = [box for box in found if box.name in class_ids]
        shares = Detections.of([box.xyxy for box in kept], 1, [class_ids[box.name] for box in kept])
        shares = shares.clipped((1, 1))
        with suppress(UnreadableFrameError):  # whatever decodes the frames names a broken one
            detections[frame] = shares[shares.areas > 0].scaled(*read_size_wh(frame))
    return detections


def _match(names: set[str], classes: Classes, source: Path) -> dict[str, int]:
    """The student's class for each of the labels' names that has one."""
    known = {
        folded(name): index for index, merged in enumerate(classes.values()) for name in merged
    }
    known |= {folded(name): index for index, name in enumerate(classes)}
    if len(classes) == 1:
        if len(names) == 1:
            return dict.fromkeys(names, 0)
        known[UNNAMED] = 0
    elif UNNAMED in names:
        raise ParkfedError(
            f"The labels in {source} do not name their classes, and the student has several.\n"
            "Add a data.yaml, obj.names or classes.txt, or the COCO file's categories."
        )
    class_ids = {name: known[folded(name)] for name in names if folded(name) in known}
    if dropped := ", ".join(sorted(names - class_ids.keys())[:_NAMES_SHOWN]):
        if not class_ids:
            raise ParkfedError(
                f"No class of the labels in {source} ({dropped}) is one of the student's "
                f"({', '.join(classes)}).\nRename them, or list them in the recipe's `classes`."
            )
        logger.warning("Labels in %s are left out, as not in `classes`: %s.", source, dropped)
    return class_ids
