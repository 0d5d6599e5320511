"""A fleet as it is now: what the page, the metrics and `parkfed status` all show."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from parkfed.media.frames import natural_key
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.status.counts import Spaces, believed
from parkfed.orchestrator.status.records import Heard, Records
from parkfed.orchestrator.status.runs import LastRound, RunStatus, last_round, recent_runs
from parkfed.protocol.reports import CameraReport, Fault

State = Literal["online", "offline", "never seen", "refused"]

_HELD = "Rolled back. It takes no new student until `parkfed rollback BUNDLE --release`."


class CameraStatus(BaseModel):
    name: str
    state: State
    last_heard: datetime | None
    spaces: Spaces
    last_round: LastRound | None
    left_out: str | None
    """Why it was left out of the latest round."""
    notes: list[str]
    """What holds for as long as the camera says so, such as why its student is useless."""
    last_error: Fault | None
    report: CameraReport | None
    """The latest. Unless the camera is online, its slots and its count are unknown."""

    @property
    def other_error(self) -> Fault | None:
        """The last error, unless a note says the same."""
        return None if self.last_error and self.last_error.text in self.notes else self.last_error

    @property
    def online(self) -> bool:
        return self.state == "online"


class Overview(BaseModel):
    cameras: list[CameraStatus]
    """The enrolled ones."""
    revoked: dict[str, Fault]
    """Cameras that are no longer enrolled and have still called, with their refusal."""
    run: RunStatus | None
    """The latest."""

    @property
    def spaces(self) -> Spaces:
        reports = [camera.report for camera in self.cameras if camera.report]
        return Spaces.of(state for report in reports for state in report.slots.values())


def read_overview(fleet_folder: FleetFolder, records: Records | None) -> Overview:
    """There are no records until the fleet has been served."""
    latest, refusals = (records.latest(), records.refusals()) if records else ({}, {})
    names, runs = sorted(fleet_folder.cameras(), key=natural_key), recent_runs(fleet_folder)
    return Overview(
        cameras=[_camera(name, latest.get(name), refusals.get(name), runs) for name in names],
        revoked={name: refusal for name, refusal in refusals.items() if name not in names},
        run=runs[0] if runs else None,
    )


def _camera(
    name: str, heard: Heard | None, refusal: Fault | None, runs: list[RunStatus]
) -> CameraStatus:
    report = believed(heard.report, online=heard.online) if heard else None
    notes = _notes(report) if report and heard and heard.online else []
    return CameraStatus(
        name=name,
        state=_state(heard, refusal),
        last_heard=heard.time if heard else None,
        spaces=Spaces.of(report.slots.values() if report else ()),
        last_round=last_round(name, runs),
        left_out=runs[0].left_out.get(name) if runs else None,
        notes=notes,
        last_error=refusal or (report.last_error if report else None),
        report=report,
    )


def _notes(report: CameraReport) -> list[str]:
    return [note for note in (report.fault, _HELD if report.held else None) if note]


def _state(heard: Heard | None, refusal: Fault | None) -> State:
    if heard and heard.online:
        return "online"
    if refusal:
        return "refused"
    return "offline" if heard else "never seen"
