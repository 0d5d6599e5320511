"""The overview in Prometheus's format. What is unknown is absent, never 0."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from parkfed.orchestrator.status.overview import CameraStatus, Overview
from parkfed.orchestrator.status.runs import RunStatus

_CAMERA_GAUGES: dict[str, tuple[str, Callable[[CameraStatus], float | None]]] = {
    "online": ("Whether it is reporting.", lambda c: c.online),
    "last_report_timestamp_seconds": (
        "When it last reported.",
        lambda c: c.last_heard.timestamp() if c.last_heard else None,
    ),
    "picture_ok": (
        "Whether its picture is sound: live, lit, and with nothing in the way.",
        lambda c: c.report.picture_state == "ok" if c.report and c.online else None,
    ),
    "free_spaces": ("Spaces seen to be free.", lambda c: c.spaces.free if c.spaces.known else None),
    "taken_spaces": (
        "Spaces seen to be taken.",
        lambda c: c.spaces.taken if c.spaces.known else None,
    ),
    "unknown_spaces": (
        "Spaces whose state is unknown.",
        lambda c: c.spaces.unknown if c.spaces.total else None,
    ),
    "vehicles": ("Vehicles in view.", lambda c: c.report.count if c.report else None),
    "agreement_ratio": (
        "Of its student with the oracle, in the latest spot checks.",
        lambda c: c.report.agreement if c.report else None,
    ),
}
_RUN_GAUGES: dict[str, tuple[str, Callable[[RunStatus], float]]] = {
    "rounds_done": ("Rounds that the latest run has finished.", lambda run: run.rounds_done),
    "rounds_planned": ("Rounds in the latest run's recipe.", lambda run: run.rounds_planned),
    "failed": ("Whether the latest run failed.", lambda run: run.state == "failed"),
}


@dataclass(frozen=True)
class FleetCollector(Collector):
    overview: Overview

    def collect(self) -> Iterator[Metric]:
        cameras, run = self.overview.cameras, self.overview.run
        for name, (meaning, read) in _CAMERA_GAUGES.items():
            gauge = GaugeMetricFamily(f"parkfed_camera_{name}", meaning, labels=["camera"])
            for camera in cameras:
                if (value := read(camera)) is not None:
                    gauge.add_metric([camera.name], value)
            yield gauge

        info = InfoMetricFamily("parkfed_camera", "What it runs.", labels=["camera"])
        for camera in cameras:
            if report := camera.report:
                student = "" if report.running_version is None else str(report.running_version)
                info.add_metric([camera.name], {"release": report.release, "student": student})
        yield info

        if run:
            for name, (meaning, read_run) in _RUN_GAUGES.items():
                yield GaugeMetricFamily(f"parkfed_run_{name}", meaning, value=read_run(run))
