"""Accuracy on the test days of CNRPark-EXT and PKLot: each site alone, and both as one fleet.

python -m benchmarks.sites --cnrpark DIR --pklot DIR --weights FILE
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from parkfed import Recipe, Summary, TrainedCamera, load_recipe, simulate
from parkfed.config.loading import changed
from parkfed.metrics import Occupancy, mean_occupancy
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.scoring.evaluator import score_occupancy
from parkfed.slots.files import write_slots

Folder = Annotated[Path, typer.Option(exists=True, resolve_path=True)]
ByCamera = Mapping[str, Occupancy | None]


def main(cnrpark: Folder, pklot: Folder, weights: Folder, seeds: int = 3) -> None:
    settings = [f"student.weights={weights}", "scoring.oracle=false"]
    recipes = {
        name: load_recipe(name, data=data, settings=settings)
        for name, data in (("cnrpark", cnrpark), ("pklot", pklot))
    }
    sites = {name: load_dataset(each.data, each.classes) for name, each in recipes.items()}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, recipe in recipes.items():
            runs = [_run(recipe, seed, folder / f"{name}-{seed}") for seed in range(seeds)]
            by_seed = [{c: each.occupancy for c, each in run.cameras.items()} for run in runs]
            _print_slots(f"{name}, alone", by_seed)
            if runs[0].scored_against == "ground truth":
                _print_boxes(runs)

        for dataset in sites.values():
            _copy_training_frames(dataset, folder / "data")
        together = load_recipe(data=folder / "data", settings=[*settings, "data.held_out=0"])
        for seed in range(seeds):
            _run(together, seed, folder / f"fleet-{seed}")
        for name, dataset in sites.items():
            scores = [_score(dataset, folder / f"fleet-{seed}") for seed in range(seeds)]
            _print_slots(f"{name}, in one fleet", scores)


def _run(recipe: Recipe, seed: int, out: Path) -> Summary:
    return simulate(changed(recipe, {"seed": seed}), out)


def _copy_training_frames(dataset: Dataset, folder: Path) -> None:
    for camera, split in dataset.cameras.items():
        if slots := dataset.truth(camera).slots:
            write_slots(folder / camera / "slots.json", slots)
            for frame in split.train:
                shutil.copy(frame, folder / camera)


def _score(dataset: Dataset, run: Path) -> ByCamera:
    return {
        camera: score_occupancy(
            TrainedCamera(run, camera, runtime="torch").analyser, dataset.truth(camera), split.test
        )
        for camera, split in dataset.cameras.items()
    }


def _print_slots(title: str, by_seed: Sequence[ByCamera]) -> None:
    means = [mean for cameras in by_seed if (mean := mean_occupancy(cameras.values()))]
    print(f"{title}: right {', '.join(f'{each.accuracy:.2%}' for each in means)} by seed")
    print(f"  {mean_occupancy(means)}")
    for camera in by_seed[0]:
        shares = [score.accuracy for cameras in by_seed if (score := cameras[camera])]
        print(f"  {camera}: {fmean(shares):.2%}, at worst {min(shares):.2%}", flush=True)


def _print_boxes(runs: Sequence[Summary]) -> None:
    for model in ("student", "with_slots"):
        scores = [getattr(run, model) for run in runs]
        first = [getattr(run.cameras["camera1"], model).monitored_map50 for run in runs]
        figures = ", ".join(
            f"{name} {fmean(getattr(each, name) for each in scores):.3f}"
            for name in ("map50", "map50_95", "monitored_map50")
        )
        print(f"  {model}: {figures}, monitored on camera1 {fmean(first):.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
