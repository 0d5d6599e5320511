"""What the ClientApp needs of a camera, be it simulated or real."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from parkfed.clients.labelling.training_set import TrainingSet
from parkfed.clients.training.finishing import Finished
from parkfed.clients.training.workspace import Plan
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.slots.outlines import Slots
from parkfed.weights import Weights


class Camera(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def run_folder(self) -> Path:
        """Its state in this run."""

    @property
    def frames(self) -> Sequence[Path]:
        """All that it may train on, in order of time."""

    @property
    def slots(self) -> Slots | None:
        """Their outlines in its present view, if it has any. Never their states."""

    @property
    def human_labels(self) -> Mapping[Path, Detections]:
        """Given only when alpha is above 0."""

    def training_set(self, recipe: Recipe) -> TrainingSet:
        """Pick frames, fit its view to them, and have the oracle label them."""

    def personal_weights(self, plan: Plan) -> Weights:
        """What it learned in earlier runs, if that fits this one."""

    def adopt(self, plan: Plan, finished: Finished) -> bool:
        """It is offered the run's student. Returns whether it put it to work."""
