"""The runs behind the paper's experiments, and the recipe of each."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.fine_tuning import FineTuning
from parkfed.simulations.paper.site_teacher import (
    fine_tune_on_site,
    served_as_in_the_paper,
    training_boxes,
)
from parkfed.simulations.scoring.boxes import reference_of


class Run(StrEnum):
    SUPERVISED = "supervised"
    DISTILLED = "distilled"
    SUPERVISED_POOLED = "supervised-pooled"
    DISTILLED_POOLED = "distilled-pooled"
    LABEL_FREE = "label-free"
    LABEL_FREE_POOLED = "label-free-pooled"
    NDISPARK = "ndispark"


SUPERVISED_RUNS = {Run.SUPERVISED, Run.SUPERVISED_POOLED}
DISTILLED_RUNS = {Run.DISTILLED, Run.DISTILLED_POOLED}
SITE_RUNS = SUPERVISED_RUNS | DISTILLED_RUNS
_PER_CAMERA_RUNS = {Run.SUPERVISED, Run.DISTILLED, Run.LABEL_FREE}


@dataclass(frozen=True)
class Study:
    """What the user chose.

    Attributes:
        alpha: the weight of human labels in the distilled runs. Table 3 never reads any.
        site_teacher: the in-domain teacher, or how to make one.
    """

    recipe: Recipe
    alpha: float = 0
    site_teacher: Path | FineTuning = FineTuning()  # noqa: RUF009  (it is frozen)
    ndispark: Path | None = None

    @property
    def site_recipe(self) -> Recipe:
        """A split by frame leaves no boxes to train on, so the recipe's test days stand in."""
        data = self.recipe.data
        if data.kind == "cnrpark" and data.split == "frame" and data.test_days:
            return changed(self.recipe, {"data.split": "day"})
        return self.recipe

    def folder_of(self, run: Run, out: Path) -> Path:
        """Named by alpha where it counts, so that a sweep shares the other runs."""
        return out / "runs" / (f"{run}-alpha-{self.alpha:g}" if run in DISTILLED_RUNS else run)

    def prepare(self, run: Run, out: Path) -> Recipe:
        """The run's recipe. A distilled run's teacher is fine-tuned here, once for each `out`."""
        alpha = 1 if run in SUPERVISED_RUNS else self.alpha if run in DISTILLED_RUNS else 0
        recipe = changed(
            self.site_recipe if run in SITE_RUNS else self.recipe,
            {
                "strategy": "local" if run in _PER_CAMERA_RUNS else "pooled",
                "training.alpha": alpha,
                "scoring.oracle": run not in SUPERVISED_RUNS,
                "scoring.other_cameras": run in SITE_RUNS & _PER_CAMERA_RUNS,
            },
        )
        if run is Run.NDISPARK:
            data = {"kind": "ndispark", "path": str(self.ndispark), "cameras": None}
            recipe = changed(recipe, {"data": data})
        dataset = load_dataset(recipe.data, recipe.classes)
        if reference_of(dataset) == "oracle":
            raise ParkfedError("No test frame has boxes to score by. Use a dataset that has some.")
        if alpha > 0:
            training_boxes(dataset)  # its error has the cure that fits here
        if run not in DISTILLED_RUNS:
            return recipe
        teacher = self.site_teacher
        if isinstance(teacher, FineTuning):
            teacher = fine_tune_on_site(self.site_recipe, teacher, training_boxes(dataset), out)
        return served_as_in_the_paper(recipe, teacher)
