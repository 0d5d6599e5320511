"""When a fleet trains. All times are `time.monotonic()`'s, which no setting of the clock moves."""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from parkfed.orchestrator.deployment.fleet_folder import FleetFolder, FleetManifest
from parkfed.protocol.reports import CameraReport

SECONDS_FOR_STRAGGLERS = 60
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 10, 1800
_MAX_DOUBLINGS = 16


class LastSuccess:
    """When the last run finished. The clock only dates one from before the server started."""

    def __init__(self, folder: FleetFolder) -> None:
        self._folder = folder
        self._times: dict[Path, float] = {}
        if run := folder.finished_run():
            # A date that is far in the future tells nothing, and counts as long ago.
            age = abs(time.time() - run.card_file.stat().st_mtime)
            self._times[run.path] = time.monotonic() - age

    def time(self) -> float | None:
        """None if it has yet to finish."""
        run = self._folder.finished_run()
        return self._times.setdefault(run.path, time.monotonic()) if run else None


class Schedule:
    def __init__(self) -> None:
        self._failures = 0
        self._not_before = 0.0
        self._quorum_since: float | None = None
        self._fruitless_runs: Counter[tuple[str, int]] = Counter()

    def obstacle(
        self,
        now: float,
        last_success: float | None,
        manifest: FleetManifest,
        connected: Mapping[str, CameraReport],
    ) -> str | None:
        """Why no run starts now, if anything is. `last_success` is None if one is due anyway."""
        if now < self._not_before:
            return "Waiting to try again"
        if last_success is not None:
            settings, waited = manifest.settings, now - last_success
            early = [
                60
                * settings.min_minutes_between_runs
                * 2 ** self._fruitless_runs_of(camera, report)
                for camera, report in connected.items()
                if report.wants_training
            ]
            if waited < min([3600 * settings.hours_between_runs, *early]):
                return "Waiting for the next run"
        ready = sum(report.ready for report in connected.values())
        if ready < manifest.quorum:
            self._quorum_since = None
            return f"Waiting for cameras: {ready} have frames enough, and {manifest.quorum} must"
        self._quorum_since = self._quorum_since or now
        if (
            ready < len(manifest.roster.enrolled)
            and now < self._quorum_since + SECONDS_FOR_STRAGGLERS
        ):
            return "Waiting a minute for the other cameras"
        return None

    def note_success(self, connected_before: Mapping[str, CameraReport]) -> None:
        self._failures, self._quorum_since = 0, None
        self._fruitless_runs = Counter(
            {
                _camera_and_student(c, r): self._fruitless_runs_of(c, r) + 1
                for c, r in connected_before.items()
            }
        )

    def note_failure(self, now: float) -> None:
        self._not_before = now + min(FIRST_RETRY_SECONDS * 2**self._failures, LAST_RETRY_SECONDS)
        self._failures += 1

    def _fruitless_runs_of(self, camera: str, report: CameraReport) -> int:
        """Runs in a row that gave it no new student. A faulty camera must not keep all busy."""
        return min(self._fruitless_runs[_camera_and_student(camera, report)], _MAX_DOUBLINGS)


def _camera_and_student(camera: str, report: CameraReport) -> tuple[str, int]:
    return camera, report.students[-1].number if report.students else 0
