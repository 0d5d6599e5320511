"""What a simulation needs from a dataset. Frames and ground truth are asked for separately."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from parkfed.detections import Detections
from parkfed.slots.outlines import Slots


@dataclass(frozen=True)
class Split:
    """A camera's frames in order of time, as absolute paths. No frame is in both lists."""

    train: Sequence[Path]
    test: Sequence[Path]


@dataclass(frozen=True)
class Truth:
    """What people or the renderer know about a camera's frames, training and test alike.

    Attributes:
        boxes: for the frames that have them. An empty entry means that nothing is there.
        slots: where the slots are in the training frames, if that is known.
        occupancy: whether each slot is taken, for the frames that say.
        moved_slots: a frame's own outlines, where they are not `slots`.
    """

    boxes: Mapping[Path, Detections] = field(default_factory=dict)
    slots: Slots | None = None
    occupancy: Mapping[Path, Mapping[str, bool]] = field(default_factory=dict)
    moved_slots: Mapping[Path, Slots] = field(default_factory=dict)

    def slots_in(self, frame: Path) -> Slots | None:
        """The outlines to score that frame with: a camera's view may shift between days."""
        return self.moved_slots.get(frame, self.slots)


class Dataset(Protocol):
    @property
    def cameras(self) -> Mapping[str, Split]:
        """Each camera's frames, by its name. This reads no box and no slot's state."""

    def truth(self, camera: str) -> Truth:
        """Called to score a finished student, and for training only when alpha is above 0."""
