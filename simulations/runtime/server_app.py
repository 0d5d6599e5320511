"""The ServerApp of a simulation: it starts the oracle, coordinates the rounds, and scores."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.oracle.server import OracleService, serve
from parkfed.orchestrator.rounds.coordinator import Coordinator
from parkfed.orchestrator.rounds.screening import Student
from parkfed.orchestrator.rounds.students import save_students
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.progress import progress
from parkfed.simulations.report.run_report import write_run_report
from parkfed.simulations.runtime.cameras import POOL, is_pooled, views_in_pool
from parkfed.simulations.runtime.fleet import SimulatedFleet
from parkfed.simulations.runtime.grid import camera_threads
from parkfed.simulations.runtime.setup import Setup
from parkfed.simulations.scoring.evaluator import Students, open_evaluator
from parkfed.simulations.scoring.summary import CameraResult, Summary
from parkfed.storage.files import remove_folder, write_atomically
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.strategies.privacy import Private
from parkfed.view import CameraView
from parkfed.weights import prefixed, under

log = logging.getLogger(__name__)


def build_server_app(open_run: Callable[[Context], tuple[RunFolder, Setup]]) -> ServerApp:
    app = ServerApp()

    @app.main()
    def main(grid: Grid, context: Context) -> None:
        run, setup = open_run(context)
        _run_simulation(grid, run, setup)
        log.info("Report: %s", run.report_file)

    return app


def _run_simulation(grid: Grid, run: RunFolder, setup: Setup) -> None:
    with run.in_use(), with_an_oracle(setup.recipe) as recipe:
        if run.summary_file.exists():
            return
        names = [POOL] if is_pooled(recipe) else list(setup.dataset.cameras)
        fleet = SimulatedFleet(grid, str(run.path), names, recipe.federation.round_timeout)
        coordinator = Coordinator(
            fleet, run, _as_trained(recipe, setup), setup.strategy, setup.start
        )
        if coordinator.cameras not in ([], sorted(names)):
            raise ParkfedError(f"{run.path} was started with other cameras. Start a new run.")
        by_round = _train(coordinator, run, setup)
        began = time.perf_counter()
        students = _collect(coordinator, setup, is_final=True)
        finished = time.perf_counter()
        preparation = coordinator.history.preparation
        if is_pooled(recipe):
            preparation.views = views_in_pool(str(run.path), recipe)
        save_students(run, setup.start, coordinator.fleet_model(), students, preparation.views)
        cameras, oracle_calls = _score(run, recipe, setup, students, by_round, preparation.views)

        history, strategy = coordinator.history, setup.strategy
        summary = Summary(
            strategy=recipe.strategy.name,
            seed=recipe.seed,
            scored_against=setup.reference,
            cameras=cameras,
            seconds={
                "labelling": history.preparation.seconds,
                "training": sum(record.seconds for record in history.rounds) + finished - began,
                "scoring": time.perf_counter() - finished,
            },
            preparation=history.preparation,
            rounds=history.rounds,
            scoring_oracle_calls=oracle_calls,
            epsilon=strategy.epsilon(len(history.rounds))
            if isinstance(strategy, Private)
            else None,
        )
        write_run_report(run, summary)
        write_atomically(run.summary_file, summary.model_dump_json(indent=1))  # marks the end
        remove_folder(run.state)
        for camera, problem in summary.problems.items():
            log.warning("%s has not learned. %s", camera, problem)
        if summary.student:
            log.info("Mean mAP50 against the %s: %.3f", setup.reference, summary.student.map50)


@contextmanager
def with_an_oracle(recipe: Recipe) -> Iterator[Recipe]:
    """The recipe with its oracle's address. If it names none, one is served on loopback."""
    if recipe.oracle.address:
        yield recipe
    else:
        with serve(OracleService(recipe.oracle, recipe.classes)) as address:
            yield changed(recipe, {"oracle.address": address})


def _as_trained(recipe: Recipe, setup: Setup) -> Recipe:
    """The pool is one camera that takes the steps of all."""
    if not is_pooled(recipe):
        return recipe
    steps = recipe.training.steps * len(setup.dataset.cameras)
    return changed(recipe, {"training.steps": steps})


def _collect(coordinator: Coordinator, setup: Setup, *, is_final: bool) -> dict[str, Student]:
    students = coordinator.collect_students(is_final=is_final)
    pooled = is_pooled(setup.recipe)
    return {camera: students[POOL if pooled else camera] for camera in setup.dataset.cameras}


def _train(coordinator: Coordinator, run: RunFolder, setup: Setup) -> list[Students]:
    """Run the rounds. Returns the students after each, if the recipe scores them."""
    wanted = (
        range(1, setup.recipe.federation.rounds + 1) if setup.recipe.scoring.every_round else ()
    )
    files = {number: run.state / f"students-{number}.safetensors" for number in wanted}
    for record in coordinator.rounds():
        if record.number in files:
            students = _collect(coordinator, setup, is_final=False)
            parts = [prefixed(camera, each.weights) for camera, each in students.items()]
            write_tensors(files[record.number], {k: v for part in parts for k, v in part.items()})
    snapshots = (read_tensors(file)[0] for file in files.values())
    return [{name: under(name, each) for name in setup.dataset.cameras} for each in snapshots]


def _score(
    run: RunFolder,
    recipe: Recipe,
    setup: Setup,
    students: Mapping[str, Student],
    by_round: list[Students],
    views: Mapping[str, CameraView],
) -> tuple[dict[str, CameraResult], int]:
    with (
        open_evaluator(setup, recipe, views) as evaluator,
        camera_threads(len(students), recipe.training.device) as pool,
        progress("Scoring", len(students)) as advance,
    ):
        jobs = {c: pool.submit(evaluator.evaluate, c, students, by_round, run) for c in students}
        results = {}
        for name, job in jobs.items():
            results[name] = job.result()
            advance()
    return results, evaluator.oracle.calls if evaluator.oracle else 0
