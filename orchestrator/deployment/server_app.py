"""The ServerApp of a real fleet. It continues the unfinished run, or else starts the next."""

import logging
import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.enrolled_fleet import EnrolledFleet
from parkfed.orchestrator.deployment.fleet_folder import FLEET_VARIABLE, FleetFolder
from parkfed.orchestrator.deployment.flower_project import as_shipped
from parkfed.orchestrator.deployment.starting_student import load_start, save_start
from parkfed.orchestrator.rounds.coordinator import Coordinator
from parkfed.orchestrator.rounds.fleet import Fleet
from parkfed.orchestrator.rounds.screening import Student
from parkfed.orchestrator.rounds.students import save_students
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.progress import show_messages
from parkfed.storage.files import exclusively, remove_folder, write_atomically
from parkfed.strategies.privacy import Private
from parkfed.strategies.registry import strategy_of

log = logging.getLogger(__name__)

_KEPT_RUNS = 10
_SECONDS_TO_RETURN = 300

server_app = ServerApp()


@server_app.main()
def _main(grid: Grid, context: Context) -> None:
    show_messages()
    folder = FleetFolder.open(Path(os.environ[FLEET_VARIABLE]))
    with exclusively(folder.training_lock, "The fleet is training already."):
        recipe = folder.manifest().recipe
        run = _open_run(folder, recipe)
        log.info("Run %s", run.path)
        try:
            _train(grid, folder, run, as_shipped(recipe))
        except Exception as error:
            with suppress(ParkfedError):  # the disk may be full
                write_atomically(run.failure_file, str(error))
            if isinstance(error, ParkfedError):
                sys.tracebacklimit = 0  # Flower logs the error, and this process then ends
            raise
        for old in folder.runs()[:-_KEPT_RUNS]:
            remove_folder(old.path)


def _open_run(folder: FleetFolder, recipe: Recipe) -> RunFolder:
    last = folder.last_run()
    if last and not last.is_finished and not last.changed_setting(recipe):
        last.failure_file.unlink(missing_ok=True)
        return RunFolder.start(last.path, recipe, resume=True)
    return RunFolder.start(folder.run_path(int(last.path.name) + 1 if last else 1), recipe)


def _train(grid: Grid, folder: FleetFolder, run: RunFolder, recipe: Recipe) -> None:
    strategy, start = strategy_of(recipe), load_start(folder.start_file, recipe)
    cameras = EnrolledFleet(grid, folder, _unique_name(run))
    coordinator = Coordinator(cameras, run, recipe, strategy, start)
    for _ in coordinator.rounds():
        write_atomically(run.history_file, coordinator.history.model_dump_json())
    students = _collect(coordinator, cameras, folder)
    views = coordinator.history.preparation.views
    save_students(run, start, coordinator.fleet_model(), students, views)
    for camera in students:
        bundle = folder.bundle(camera)  # an earlier release shipped them as the board's own
        if slots := next(filter(Path.exists, (bundle.fleet_slots_file, bundle.slots_file)), None):
            write_atomically(run.slots_file(camera), slots.read_bytes())
    adopters = sum(student.report.adopted for student in students.values())
    if adopters:  # what every camera turned down is no place to go on from
        spec, weights = start
        save_start(folder.start_file, recipe, spec, weights | coordinator.fleet_model())
    remove_folder(run.state)
    log.info("%d of %d cameras put their new student to work", adopters, len(students))
    if isinstance(strategy, Private):
        log.info("Epsilon of this run: %.1f", strategy.epsilon(recipe.federation.rounds))


def _unique_name(run: RunFolder) -> str:
    """Boards outlive a fleet's folder, in which the numbers would start again."""
    if not (file := run.state / "name").exists():
        write_atomically(file, f"{run.path.name}-{secrets.token_hex(3)}")
    return file.read_text("utf-8")


def _collect(coordinator: Coordinator, cameras: Fleet, folder: FleetFolder) -> dict[str, Student]:
    """A camera that trained to the end is given time to restart, or its work would be lost."""
    students = coordinator.collect_students()
    expected = set(coordinator.cameras) & set(folder.cameras())
    if late := expected & coordinator.history.rounds[-1].losses.keys() - students.keys():
        deadline = time.monotonic() + _SECONDS_TO_RETURN
        while not late <= cameras.nodes().keys() and time.monotonic() < deadline:
            time.sleep(1)
        students |= coordinator.collect_students(sorted(late))
    if expected and not students:
        raise ParkfedError("No camera took its student. The next attempt offers them again.")
    return students
