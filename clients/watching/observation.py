"""What is known of a car park at one moment."""

from dataclasses import dataclass
from typing import Any

from parkfed.analyser import FrameResult
from parkfed.protocol.reports import PictureState, SlotState


@dataclass(frozen=True)
class Observation:
    time: float
    picture_state: PictureState
    count: int | None
    """Debouncer over time, as the slots are. None with no student, or no usable picture."""
    slots: dict[str, SlotState]
    result: FrameResult | None = None
    """What the student last saw, before any steadying."""
    computed: bool = False
    """Whether the student ran on this very frame."""
    frame: str | None = None
    """The file that it came from, within a folder."""
    fault: str | None = None
    """Why the picture is missing, or slots do not fit it."""

    @property
    def free(self) -> int | None:
        """How many slots are known to be free. None if no slot is known."""
        states = list(self.slots.values())
        return states.count("free") if set(states) - {"unknown"} else None

    def to_json(self) -> dict[str, Any]:
        seen = self.result.to_json() if self.result else {"boxes": []}
        extras = {"frame": self.frame, "fault": self.fault}
        return {
            "time": round(self.time, 3),
            "picture_state": self.picture_state,
            "count": self.count,
            "free": self.free,
            "slots": self.slots,
            "computed": self.computed,
            **{name: value for name, value in seen.items() if name != "slots"},
            **{name: value for name, value in extras.items() if value is not None},
        }
