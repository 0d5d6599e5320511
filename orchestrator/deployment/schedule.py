"""When a fleet trains."""

from collections.abc import Mapping

from orchestrator.deployment.fleet_folder import Charter
from parkfed.fleet.reports import CameraReport

SECONDS_FOR_STRAGGLERS = 60
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 10, 1800


class Schedule:
    def __init__(self) -> None:
        self._failures = 0
        self._not_before = 0.0
        self._quorum_since: float | None = None

    def obstacle(
        self,
        now: float,
        last_success: float | None,
        charter: Charter,
        connected: Mapping[str, CameraReport],
    ) -> str | None:
        """Why no run starts now, if anything is. `last_success` is None if one is due anyway."""
        if now < self._not_before:
            return "Waiting to try again"
        if last_success is not None:
            settings, waited = charter.settings, now - last_success
            is_wanted = any(report.wants_training for report in connected.values())
            is_early = is_wanted and waited >= 60 * settings.min_minutes_between_runs
            if not (is_early or waited >= 3600 * settings.hours_between_runs):
                return "Waiting for the next run"
        ready = sum(report.ready for report in connected.values())
        if ready < charter.quorum:
            self._quorum_since = None
            return f"Waiting for cameras: {ready} have frames enough, and {charter.quorum} must"
        self._quorum_since = self._quorum_since or now
        if (
            ready < len(charter.roster.enrolled)
            and now < self._quorum_since + SECONDS_FOR_STRAGGLERS
        ):
            return "Waiting a minute for the other cameras"
        return None

    def note_success(self) -> None:
        self._failures, self._quorum_since = 0, None

    def note_failure(self, now: float) -> None:
        self._not_before = now + min(FIRST_RETRY_SECONDS * 2**self._failures, LAST_RETRY_SECONDS)
        self._failures += 1
