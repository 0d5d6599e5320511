"""What is known of a car park at one moment."""

from dataclasses import dataclass
from typing import Any

from parkfed.analyser import FrameResult
from parkfed.picture_states import PictureState
from parkfed.protocol.reports import SlotState


@dataclass(frozen=True)
class Observation:
    time: float
    picture_state: PictureState
    count: int | None
    """Steady over time, as the slots are. None with no useful student, or no usable picture."""
    slots: dict[str, SlotState]
    result: FrameResult | None = None
    """What the student last saw, before any steadying."""
    computed: bool = False
    """Whether the student ran on this very frame."""
    frame: str | None = None
    """The file that it came from, within a folder."""
    fault: str | None = None
    """Why the picture is missing, slots do not fit it, or the student is useless."""
    is_fit_to_store: bool = False
    """Whether the frame is a sound one to learn from, be it live or not."""

    @property
    def free(self) -> int | None:
        """How many slots are known to be free. None if no slot is known."""
        states = list(self.slots.values())
        return states.count("free") if set(states) - {"unknown"} else None

    @property
    def confidence(self) -> dict[str, float | None] | None:
        """The chance that each slot's steady state is right, by the latest frame alone."""
        if not (self.result and self.result.slots and self.result.confidence is not None):
            return None
        chances: dict[str, float | None] = dict.fromkeys(self.slots)
        for name, state in self.slots.items():
            if state != "unknown" and name in self.result.confidence:
                chance = self.result.confidence[name]
                agrees = self.result.slots[name] == (state == "taken")
                chances[name] = round(chance if agrees else 1 - chance, 4)
        return chances

    def to_json(self) -> dict[str, Any]:
        seen = self.result.to_json() if self.result else {"boxes": []}
        extras = {"confidence": self.confidence, "frame": self.frame, "fault": self.fault}
        return {
            "time": round(self.time, 3),
            "picture_state": self.picture_state,
            "count": self.count,
            "free": self.free,
            "slots": self.slots,
            "computed": self.computed,
            **{name: seen[name] for name in ("boxes", "labels") if name in seen},
            **{name: value for name, value in extras.items() if value is not None},
        }
