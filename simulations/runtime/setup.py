"""Everything that a recipe names, loaded and checked before a run's folder is made."""

import logging
from dataclasses import dataclass
from typing import Self

from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.scoring.boxes import reference_of
from parkfed.simulations.scoring.summary import Reference
from parkfed.strategies.base import Strategy, shared_tensors
from parkfed.strategies.local import Local
from parkfed.strategies.registry import strategy_of
from parkfed.student.spec import StudentSpec
from parkfed.student.starting import starting_student, with_slot_classifier
from parkfed.weights import Weights

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    strategy: Strategy
    dataset: Dataset
    reference: Reference
    start: tuple[StudentSpec, Weights]

    @classmethod
    def load(cls, recipe: Recipe) -> Self:
        strategy = strategy_of(recipe)
        choose_device(recipe.training.device)
        start = starting_student(recipe.student, list(recipe.classes), recipe.seed)
        start = with_slot_classifier(start, recipe)
        if not isinstance(strategy, Local) and not shared_tensors(strategy, *start):
            log.warning(
                "All that %s shares is frozen, so it is the same as local here. "
                "Lower student.frozen_layers, or share another part.",
                recipe.strategy.name,
            )
        dataset = load_dataset(recipe.data, recipe.classes)
        if unknown := set(recipe.federation.hostile_cameras) - set(dataset.cameras):
            raise ParkfedError(f"federation.hostile_cameras: there is no camera '{min(unknown)}'.")
        return cls(recipe, strategy, dataset, reference_of(dataset), start)
