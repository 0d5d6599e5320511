"""A camera's chosen frames, with the boxes that its student is taught."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from parkfed.clients.labelling.frame_choice import Choice
from parkfed.clients.labelling.label_repair import repaired
from parkfed.clients.labelling.label_store import StoredLabels
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.protocol.messages import Prepared
from parkfed.view import CameraView


@dataclass(frozen=True)
class TrainingSet:
    targets: dict[Path, StoredLabels]
    report: Prepared
    unlabelled: int = 0
    """Chosen frames for which the oracle was away."""
    frame_views: dict[Path, CameraView] = field(default_factory=dict)
    """For a pool of several cameras' frames. A camera's one view is in its report."""


def require_frames(choice: Choice) -> list[Path]:
    if not choice.frames:
        raise ParkfedError(" ".join(["No training frame can be read.", *choice.skipped[:1]]))
    return choice.frames


def targets_from(
    labels: Mapping[Path, Detections], view: CameraView, recipe: Recipe
) -> dict[Path, StoredLabels]:
    min_score = view.min_score
    targets = (
        repaired(labels, min_score)
        if recipe.labels.repair
        else {frame: boxes.above(min_score) for frame, boxes in labels.items()}
    )
    return {frame: StoredLabels.of(boxes) for frame, boxes in targets.items()}
