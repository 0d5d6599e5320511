"""Why our figures and the published ones are not like for like."""

from pathlib import Path

from parkfed.config.recipe import Recipe
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.paper.site_teacher import training_boxes
from parkfed.simulations.paper.study import DISTILLED_RUNS, SITE_RUNS, SUPERVISED_RUNS, Run, Study
from parkfed.simulations.paper.tables import Summaries
from parkfed.simulations.scoring.summary import Summary

_ALWAYS = [
    "This is not a reproduction. The paper's oracles are not public, its test frames cover all "
    "weathers, and our head, loss and optimiser are not those of YOLOv5.",
    "Our 'all cameras', pooled and NDISPark figures are means of each camera's own figure, with "
    "equal weights, and not one evaluation of all the frames together. Table 2 counts a student's "
    "own camera too. Published means are computed here, over the cameras shown.",
]


def caveats(study: Study, summaries: Summaries) -> list[str]:
    notes = [*_ALWAYS, _students(study.recipe)]
    if site := [summaries[run] for run in summaries if run in SITE_RUNS]:
        notes.append(f"Tables 1 and 2 and Figure 3 {_tested_on(site[0], study.site_recipe)}")
    if summaries.keys() & SUPERVISED_RUNS:
        notes.append(f"Supervised students learn from {_annotated_frames(study)} in all.")
    if summaries.keys() & DISTILLED_RUNS:
        notes.append(f"Distilled students have alpha {study.alpha:g}. {_site_teacher(study)}")
    if label_free := summaries.get(Run.LABEL_FREE) or summaries.get(Run.LABEL_FREE_POOLED):
        notes.append(f"Table 3's cameras {_tested_on(label_free, study.recipe)}")
    if summaries.keys() - SITE_RUNS:
        notes.append(_oracle(study.recipe))
    if Run.NDISPARK in summaries:
        notes.append("NDISPark is scored on its validation pictures; the paper names 141 images.")
    return notes


def _students(recipe: Recipe) -> str:
    student, training, rounds = recipe.student, recipe.training, recipe.federation.rounds
    length = (
        f"{training.epochs * rounds:g} epochs"
        if training.epochs
        else f"{training.steps * rounds} steps a camera"
    )
    head = f"a head {student.head_width} wide" if student.head_width else "their own head"
    inputs = f"crops of {training.crop_size} px" if training.crop_size else "whole frames"
    start = "scratch"
    if student.weights:
        start = f"{Path(student.weights).name} (frozen layers: {student.frozen_layers})"
    return (
        f"Our students start from {start}, with {head}, and train for {length} on batches of "
        f"{training.batch_size} {inputs}. Oracles label {recipe.labels.frames} frames a camera. "
        "The paper's YOLOv5n, backbone frozen, trains for 20 epochs on batches of 16 whole frames."
    )


def _tested_on(summary: Summary, recipe: Recipe) -> str:
    data = recipe.data
    frames = f"are scored on {sum(r.test_frames for r in summary.cameras.values())} frames"
    if data.kind != "cnrpark":
        return f"{frames} of the '{data.kind}' dataset, which is not the paper's CNRPark-EXT."
    if data.split == "frame":
        return f"{frames} from the same days as the training frames, as in the paper."
    return f"{frames} from days that were never trained on. The paper splits by frame."


def _annotated_frames(study: Study) -> str:
    recipe = study.site_recipe
    count = len(training_boxes(load_dataset(recipe.data, recipe.classes)))
    return f"{count} annotated training frames"


def _site_teacher(study: Study) -> str:
    if isinstance(study.site_teacher, Path):
        return (
            f"Their teacher is {study.site_teacher.name}. If it was trained on any of the test "
            "frames, the distilled figures are too high."
        )
    start = Path(study.site_teacher.start or study.recipe.oracle.teacher).name
    return (
        f"Their teacher starts from {'scratch' if start == 'none' else start} and is fine-tuned "
        f"on {_annotated_frames(study)}. The paper's is a YOLOv5x."
    )


def _oracle(recipe: Recipe) -> str:
    oracle = recipe.oracle
    name = f"the one served at {oracle.address}" if oracle.address else Path(oracle.teacher).name
    tiles = " Its students' labels also come from tiles." if oracle.tiles else ""
    return (
        f"Table 3's oracle is {name}, scored on one pass at its own default size.{tiles} "
        "The paper's is a YOLOv5x fine-tuned on 4,056 pictures from other places."
    )
