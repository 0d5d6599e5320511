"""Time and memory as the work grows."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Row, Side
from benchmarks.processes import Cost, run_on_ray, run_parkfed
from parkfed.clients.labelling.frame_choice import choose_frames
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.config.loading import changed, load_recipe, to_yaml
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.cameras import label_folder
from parkfed.simulations.runtime.server_app import with_an_oracle
from parkfed.simulations.scoring.summary import Summary

_SMALL = {
    "oracle.image_size": 256,
    "labels.frames": 1,
    "data.rendered.test_frames": 1,
    "student.slot_frames": 0,
    "training.steps": 1,
    "federation.rounds": 2,
}


def cameras(bench: Bench) -> Iterator[Row]:
    """A short schedule from scratch, so that whatever grows beside the training shows."""
    for count in (9, 30, 90):
        changes = {"data.rendered.cameras": count, "data.rendered.train_frames": 2}
        yield from _in_both_runtimes(bench, f"{count} cameras", changes, nodes=count)


def frames(bench: Bench) -> Iterator[Row]:
    for count in (20, 200):
        changes = {"data.rendered.train_frames": count}
        yield from _in_both_runtimes(bench, f"{count} frames a camera", changes, nodes=9)


def _in_both_runtimes(
    bench: Bench, work: str, changes: dict[str, int], nodes: int
) -> Iterator[Row]:
    recipe, out = _write_recipe(bench, changes), bench.folder / work
    yield from _rows(f"{work}, in process", run_parkfed(["simulate", recipe, "--out", out / "own"]))
    cost = run_on_ray({"recipe": recipe, "out": out / "ray"}, nodes)
    Summary.read(RunFolder.open(out / "ray"))  # `flwr run` exits 0 even if the run failed
    yield from _rows(f"{work}, on Ray", cost)


def camera_memory(bench: Bench) -> Iterator[Row]:
    """An upper bound on a camera's round: the process also coordinates and scores."""
    one_camera = {"data.cameras": ["camera1"], "federation.rounds": 1, "scoring.oracle": False}
    with with_an_oracle(bench.recipe("cnrpark", one_camera)) as recipe:
        file = bench.folder / "recipe.yaml"
        file.write_text(to_yaml(recipe), encoding="utf-8")
        cost = run_parkfed(["simulate", file, "--out", bench.folder / "run"])
    yield Row("A camera's round, peak memory", "MB", Side(cost.peak_megabytes))


def _write_recipe(bench: Bench, changes: dict[str, int]) -> Path:
    """Also renders and labels its frames, so that every run finds the same in the cache."""
    recipe = changed(load_recipe("demo"), _SMALL | changes)
    cameras = load_dataset(recipe.data, recipe.classes).cameras
    file = bench.folder / "recipe.yaml"
    file.write_text(to_yaml(recipe), encoding="utf-8")
    with with_an_oracle(recipe) as served, connect(served) as oracle:
        for split in cameras.values():
            for frame in choose_frames(split.train, recipe.labels.frames).frames:
                LabelStore(label_folder(), oracle).labels(frame)
    return file


def _rows(work: str, cost: Cost) -> list[Row]:
    return [Row(work, "s", Side(cost.seconds)), Row(work, "MB", Side(cost.peak_megabytes))]
