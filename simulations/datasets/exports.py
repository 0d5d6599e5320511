"""The folders into which Roboflow, CVAT and Ultralytics sort an exported set."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from parkfed.simulations.datasets.dataset import Split

_TRAINING = re.compile(r"(obj_)?train(ing)?\d*(_data)?", re.IGNORECASE)
_HELD_OUT = re.compile(r"(obj_)?(val|valid|validation|test)\d*(_data)?", re.IGNORECASE)


def is_export(folder_names: Collection[str]) -> bool:
    """Whether these folders are the parts of one set, and not cameras."""
    rest = [name for name in folder_names if not _HELD_OUT.fullmatch(name)]
    return bool(rest) and all(n.casefold() == "images" or _TRAINING.fullmatch(n) for n in rest)


def exported_split(folder: Path, frames: Sequence[Path]) -> Split:
    """As the folders below `folder` say. With no training folder, all the rest is for training."""

    def is_in(part: re.Pattern[str], frame: Path) -> bool:
        return any(map(part.fullmatch, frame.parent.relative_to(folder).parts))

    rest = [frame for frame in frames if not is_in(_HELD_OUT, frame)]
    return Split(
        train=[frame for frame in rest if is_in(_TRAINING, frame)] or rest,
        test=[frame for frame in frames if is_in(_HELD_OUT, frame)],
    )
