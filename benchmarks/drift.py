"""One rendered camera of a real fleet is turned, and dusk falls on the other. No one helps."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from benchmarks.bench import Bench, Row, Side
from benchmarks.fleets import wait_for
from parkfed.clients.board.board import Board
from parkfed.detections import MIN_SCORE, Detections
from parkfed.media.frames import Pixels, encode_jpeg
from parkfed.metrics import Case, evaluate
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.oracle.client import connect
from parkfed.protocol.reports import CameraReport
from parkfed.simulations.datasets.rendered.annotation import true_boxes
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.live import endless_days, film
from parkfed.simulations.datasets.rendered.scene import Moment
from parkfed.simulations.datasets.rendered.viewpoint import Viewpoint, viewpoint_of
from parkfed.simulations.loopback_deployment import LoopbackDeployment

_MOMENTS_A_DAY = 10
_MIN_COST = 0.1
_MAX_RUNS = 6
_CALM_CHECKS = 6


@dataclass(frozen=True)
class _View:
    viewpoint: Viewpoint
    light: Light

    def lit(self, moment: Moment) -> Moment:
        return replace(moment, light=self.light)


def _changes(camera: str, view: _View) -> Sequence[_View]:
    """From mild to harsh. The first that costs enough is made."""
    if camera == "dusk":
        return [replace(view, light=Light(hour, Weather.SUNNY)) for hour in (19.5, 19.9, 20)]
    eye = view.viewpoint
    turns = [replace(eye, heading=eye.heading + by, tilt=eye.tilt + by / 2) for by in (10, 20, 30)]
    return [replace(view, viewpoint=turned) for turned in turns]


def recovery(bench: Bench) -> Iterator[Row]:
    """Only the clock is sped up: a check every few seconds, and no pause between runs."""
    noon = Light(13, Weather.SUNNY)
    views = {"turned": _View(viewpoint_of(0), noon), "dusk": _View(viewpoint_of(1), noon)}
    sources = {camera: bench.folder / "sources" / camera for camera in views}
    days = endless_days(_MOMENTS_A_DAY, seed=0)

    def keep_filming() -> None:
        moment = next(days)
        for camera, view in views.items():
            film(view.lit(moment), view.viewpoint, sources[camera])

    keep_filming()
    description = {
        "recipe": {"extends": "demo", "federation": {"rounds": 3}, "training": {"steps": 40}},
        "min_minutes_between_runs": 0,
        "defaults": {"checks": {"daily_budget": 2000, "min_gap": 6, "max_gap": 12}},
        "cameras": {camera: str(folder) for camera, folder in sources.items()},
    }
    with LoopbackDeployment(bench.folder, description) as fleet:
        fleet.start_server()
        for camera in views:
            fleet.start_camera(camera)
        boards = {camera: Board(fleet.board(camera)) for camera in views}

        def settle() -> None:
            """Until no camera has asked for training for some checks, or for enough runs."""
            runs, calm_since = len(fleet.server.runs()), time.monotonic()

            def is_settled() -> bool:
                nonlocal calm_since
                reports = Records(fleet.server.records_file).online()
                is_idle = all(run.is_finished for run in fleet.server.runs())
                if (
                    not is_idle
                    or len(reports) < len(views)
                    or not all(map(_is_content, reports.values()))
                ):
                    calm_since = time.monotonic()
                is_spent = sum(run.is_finished for run in fleet.server.runs()) >= runs + _MAX_RUNS
                return is_spent or time.monotonic() - calm_since > 12 * _CALM_CHECKS

            wait_for(is_settled, keep_filming)

        def row(camera: str, stage: str, map50: float) -> Row:
            return Row(f"{camera}: {stage}", "runs", Side(len(fleet.server.runs()), map50))

        settle()
        for camera, board in boards.items():
            yield row(camera, "before", before := _map50(board, views[camera]))
            for change in _changes(camera, views[camera]):
                if (after := _map50(board, change)) <= before - _MIN_COST:
                    break
            views[camera] = change
            yield row(camera, "just after", after)
        settle()
        for camera, board in boards.items():
            yield row(camera, "recovered", _map50(board, views[camera]))
            yield row(camera, "the oracle now", _oracle_map50(fleet, board, views[camera]))


def _is_content(report: CameraReport) -> bool:
    return report.running_version is not None and not report.wants_training


def _map50(board: Board, view: _View) -> float:
    analyser = board.analyser()
    return _score(view, lambda pixels: analyser.look(pixels, MIN_SCORE).boxes)


def _oracle_map50(fleet: LoopbackDeployment, board: Board, view: _View) -> float:
    with connect(fleet.server.manifest().recipe, board.bundle) as oracle:
        return _score(view, lambda pixels: oracle.label(encode_jpeg(pixels)))


def _score(view: _View, detect: Callable[[Pixels], Detections]) -> float:
    """Against the rendered truth, on days that no camera films."""
    cases = []
    for moment in islice(endless_days(_MOMENTS_A_DAY, seed=1), 2 * _MOMENTS_A_DAY):
        cars = moment.cars.values()
        found = detect(draw_frame(cars, view.viewpoint, view.light))
        cases.append(Case(true_boxes(cars, view.viewpoint), found))
    scores = evaluate(cases, min_score=0)
    return scores.map50 if scores else 0
