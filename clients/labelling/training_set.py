"""A camera's chosen frames, with what its student is taught on them."""

from dataclasses import dataclass, field
from pathlib import Path

from parkfed.clients.labelling.frame_choice import Choice
from parkfed.clients.labelling.targets import Targets
from parkfed.errors import ParkfedError
from parkfed.protocol.messages import Prepared
from parkfed.view import CameraView


@dataclass(frozen=True)
class TrainingSet:
    targets: Targets
    report: Prepared
    unlabelled: int = 0
    """Chosen frames for which the oracle was away."""
    frame_views: dict[Path, CameraView] = field(default_factory=dict)
    """For a pool of several cameras' frames. A camera's one view is in its report."""


def require_frames(choice: Choice) -> list[Path]:
    if not choice.frames:
        raise ParkfedError(" ".join(["No training frame can be read.", *choice.skipped[:1]]))
    return choice.frames
