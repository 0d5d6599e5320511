"""What every benchmark is given, and what it reports."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from parkfed.config.loading import changed, load_recipe
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections
from parkfed.metrics import mean_scores
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.scoring.boxes import ReferenceBoxes, reference_from_truth

Result = TypeVar("Result")


@dataclass(frozen=True)
class Side:
    amount: float
    """Less is better."""
    map50: float | None = None


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: Side
    peer: Side | None = None


@dataclass(frozen=True)
class Bench:
    data: Path
    weights: Path
    folder: Path

    def recipe(self, name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
        recipe = load_recipe(name, data=self.data, settings=[f"student.weights={self.weights}"])
        return changed(recipe, changes or {})

    @cached_property
    def dataset(self) -> Dataset:
        recipe = self.recipe("cnrpark")
        return load_dataset(recipe.data, recipe.classes)

    @cached_property
    def references(self) -> dict[str, ReferenceBoxes]:
        return {
            camera: reference_from_truth(self.dataset, camera) for camera in self.dataset.cameras
        }

    def map50(self, detect: Callable[[Path], Detections]) -> float:
        """The mean over the cameras, scored as our own students are."""
        scores = mean_scores(
            reference.score({frame: detect(frame) for frame in reference.answers}, min_score=0)
            for reference in self.references.values()
        )
        return scores.map50 if scores else 0


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    began = time.perf_counter()
    result = work()
    return result, time.perf_counter() - began
