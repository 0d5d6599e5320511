"""A real fleet that watches the rendered car park, to try the status page on."""

import logging
from pathlib import Path
from threading import Event

from parkfed.errors import ParkfedError
from parkfed.simulations.datasets.rendered.annotation import visible_slots
from parkfed.simulations.datasets.rendered.live import endless_days, film
from parkfed.simulations.datasets.rendered.viewpoint import viewpoint_of
from parkfed.simulations.loopback_deployment import LoopbackDeployment
from parkfed.slots.files import write_slots

log = logging.getLogger(__name__)

_CAMERAS = ("north", "south")
_SECONDS_BETWEEN_FRAMES = 4
_FRAMES_A_DAY = 24


def run_showcase(folder: Path, port: int, stop: Event) -> None:
    viewpoints = {name: viewpoint_of(index) for index, name in enumerate(_CAMERAS)}
    cameras = {}
    for name, viewpoint in viewpoints.items():
        write_slots(slots := folder / "slots" / f"{name}.json", visible_slots(viewpoint))
        (source := folder / "sources" / name).mkdir(parents=True)
        cameras[name] = {"source": str(source), "slots": str(slots)}
    description = {
        "recipe": {"extends": "demo", "federation": {"rounds": 4}, "training": {"steps": 30}},
        "status": {"port": port},
        "min_minutes_between_runs": 5,
        "defaults": {
            "share_pictures": True,
            "watch": {"settle": 0},
            "store": {"max_megabytes": 20},
            "checks": {"daily_budget": 2000, "min_gap": 15, "max_gap": 120},
        },
        "cameras": cameras,
    }
    with LoopbackDeployment(folder, description) as deployment:
        deployment.start_server()
        while _is_serving(deployment, stop, 1) and "Status:" not in _server_log(deployment):
            pass
        for name in cameras:
            deployment.start_camera(name)
        log.info("Open http://127.0.0.1:%d. The first students take about three minutes.", port)
        for moment in endless_days(_FRAMES_A_DAY, seed=0):
            for name, viewpoint in viewpoints.items():
                film(moment, viewpoint, Path(cameras[name]["source"]))
            if not _is_serving(deployment, stop, _SECONDS_BETWEEN_FRAMES):
                return


def _is_serving(deployment: LoopbackDeployment, stop: Event, after_seconds: float) -> bool:
    if stop.wait(after_seconds):
        return False
    if deployment.exit_code("server") is not None:
        raise ParkfedError(f"The server stopped. {_server_log(deployment).splitlines()[-1]}")
    return True


def _server_log(deployment: LoopbackDeployment) -> str:
    return deployment.log_file("server").read_text("utf-8") or "It gave no reason."
