"""What a report says about the car park, as far as it can be believed."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel

from parkfed.picture_states import NO_PICTURE_STATES
from parkfed.protocol.reports import CameraReport, SlotState

_MOST_VEHICLES = 100_000  # more is nonsense, and may not even fit the database's integers


class Spaces(BaseModel):
    free: int
    taken: int
    unknown: int

    @classmethod
    def of(cls, states: Iterable[SlotState]) -> Self:
        counts = Counter(states)
        return cls(free=counts["free"], taken=counts["taken"], unknown=counts["unknown"])

    @property
    def total(self) -> int:
        return self.free + self.taken + self.unknown

    @property
    def known(self) -> int:
        return self.free + self.taken


def believed(report: CameraReport, *, online: bool = True) -> CameraReport:
    """With no fresh picture, the slots and the count are unknown."""
    if not online or report.picture_state in NO_PICTURE_STATES:
        unknown = dict.fromkeys(report.slots, "unknown")
        return report.model_copy(update={"slots": unknown, "count": None})
    if report.count and report.count > _MOST_VEHICLES:
        return report.model_copy(update={"count": None})
    return report
