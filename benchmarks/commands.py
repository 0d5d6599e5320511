"""What each of the other commands takes, on a small and a large input."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Row, Side
from benchmarks.processes import run_parkfed
from parkfed.config.loading import to_yaml
from parkfed.simulations.runtime.simulate import simulate
from parkfed.storage.yaml_files import dump_yaml


def each_command(bench: Bench) -> Iterator[Row]:
    run, recipe = bench.folder / "run", bench.recipe("fast")
    simulate(recipe, run)
    camera = next(iter(bench.dataset.cameras))
    student = [run, "--camera", camera]
    frames = [frame for split in bench.dataset.cameras.values() for frame in split.train]

    yield Row("--help", "s", Side(min(run_parkfed(["--help"]).seconds for _ in range(3))))
    yield _row("strategies", "strategies")
    run_parkfed(["predict", *student, frames[0]])  # converts the student, if need be
    for count in (10, len(frames)):
        folder = _copies(frames[:count], bench.folder / f"frames-{count}")
        yield _row(f"predict, {count} frames", "predict", *student, *frames[:count])
        yield _row(f"watch, {count} frames", "watch", run, folder, "--camera", camera)
        out = bench.folder / f"slots-{count}.json"
        yield _row(f"slots, {count} frames", "slots", *student, "--frames", folder, "--out", out)
    yield _row("export", "export", *student)
    yield _row("export --int8", "export", *student, "--int8")

    (file := bench.folder / "recipe.yaml").write_text(to_yaml(recipe), encoding="utf-8")
    options = [
        "--strategies",
        "local,fedavg",
        "--seeds",
        1,
        "--newcomer-seeds",
        0,
        "--out",
        bench.folder / "compared",
    ]
    yield _row("compare, two strategies", "compare", file, *options)
    for count in (2, 1000):
        fleet, cameras = bench.folder / f"fleet-{count}", {f"c{n}": "/frames" for n in range(count)}
        file.write_text(dump_yaml({"server": "localhost", "cameras": cameras}), encoding="utf-8")
        yield _row(f"init, {count} cameras", "init", file, "--out", fleet)
        yield _row(f"status, {count} cameras", "status", fleet)


def _row(work: str, *arguments: object) -> Row:
    return Row(work, "s", Side(run_parkfed(arguments).seconds))


def _copies(frames: list[Path], folder: Path) -> Path:
    folder.mkdir()
    for index, frame in enumerate(frames):
        shutil.copyfile(frame, folder / f"{index}.jpg")
    return folder
