"""The in-domain teacher of Tables 1 and 2 and Figure 3."""

import hashlib
from pathlib import Path

from parkfed.clients.training.crops import Examples
from parkfed.config.loading import changed, load_recipe
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.fine_tuning import FineTuning, fine_tune


def training_boxes(dataset: Dataset) -> Examples:
    """The human labels of the training frames, and never those of a test frame."""
    examples = {
        frame: boxes
        for camera, split in dataset.cameras.items()
        for frame, boxes in dataset.truth(camera).boxes.items()
        if frame in split.train
    }
    if not examples:
        raise ParkfedError(
            "No training frame has human boxes, as when data.split=frame tests on all that do. "
            "Set data.test_days to some of the annotated days, or label some training frames."
        )
    return examples


def fine_tune_on_site(recipe: Recipe, tuning: FineTuning, examples: Examples, out: Path) -> Path:
    """The file is named by what made it: a teacher from another split may know the test frames."""
    settings = recipe.model_dump_json(
        include={
            "seed": True,
            "classes": True,
            "oracle": {"teacher", "image_size"},
            "training": True,
            "federation": {"rounds"},
        }
    )
    origin = repr((settings, tuning, sorted(map(str, examples))))
    file = out / f"site-teacher-{hashlib.sha256(origin.encode()).hexdigest()[:8]}.pt"
    if not file.exists():
        fine_tune(recipe, tuning, examples, file)
    return file


def served_as_in_the_paper(recipe: Recipe, teacher: Path) -> Recipe:
    """The recipe's own tiles and thresholds were chosen for another teacher."""
    paper = load_recipe("paper")
    oracle = paper.oracle.model_dump(include={"address", "tiles", "nms_iou"})
    return changed(
        recipe,
        {"oracle": oracle | {"teacher": str(teacher)}, "labels.min_score": paper.labels.min_score},
    )
