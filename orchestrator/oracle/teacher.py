"""What the oracle needs from a detector, and how its classes become the student's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels


@dataclass(frozen=True)
class Candidates:
    """A teacher's boxes before any suppression.

    Attributes:
        xyxy: (N, 4) as shares of the picture's width and height.
        probabilities: (N, teacher's classes).
        exclusive: whether they came from a softmax, so that those of several classes add up.
    """

    xyxy: Floats
    probabilities: Floats
    exclusive: bool

    def merge_classes(self, members: Sequence[Sequence[int]]) -> Detections:
        combine = np.sum if self.exclusive else np.max
        merged = np.stack([combine(self.probabilities[:, ids], axis=1) for ids in members], axis=1)
        return Detections.of(self.xyxy, merged.max(axis=1).clip(max=1), merged.argmax(axis=1))


class Teacher(Protocol):
    class_names: dict[int, str]
    threads: int
    """How many threads may usefully call `detect` at once."""

    def detect(self, pixels: Pixels, long_side: int | None) -> Candidates:
        """Detect at that size, or at the teacher's own default."""


def class_members(
    classes: Mapping[str, Sequence[str]], teacher_names: Mapping[int, str]
) -> list[list[int]]:
    """For each student class, the ids of the teacher's classes that it merges."""
    ids = {name.casefold(): index for index, name in teacher_names.items()}
    members = []
    for own_name, merged in classes.items():
        unknown = [name for name in merged if name.casefold() not in ids]
        # A fine-tuned teacher or an earlier student has the student's class and not its parts.
        if unknown and own_name.casefold() not in ids:
            raise ParkfedError(
                f"The teacher has no class '{unknown[0]}'. In classes, give {own_name} some of: "
                f"{', '.join(dict.fromkeys(teacher_names.values()))}."
            )
        names = [own_name, *merged] if unknown else merged
        members.append(sorted({ids[name.casefold()] for name in names if name.casefold() in ids}))
    return members
