"""What the ClientApp is told about a camera."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parkfed.detections import Detections


@dataclass(frozen=True)
class Camera:
    name: str
    frames: Sequence[Path]
    """The frames that it may train on, in order of time."""
    label_folder: Path
    """Its label store, which outlives runs."""
    run_folder: Path
    """Its state in this run."""
    human_labels: Mapping[Path, Detections] = field(default_factory=dict)
    """Given only when alpha is above 0."""
