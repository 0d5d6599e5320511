"""The overview for a terminal."""

from rich.console import Group

from parkfed.orchestrator.status.overview import CameraStatus, Overview
from parkfed.orchestrator.status.runs import RunStatus
from parkfed.orchestrator.status.wording import ago, percent, round_of
from parkfed.protocol.reports import Fault
from parkfed.tables import plain, plain_table

_HEADER = ["Camera", "State", "Last round", "Agreement", "Free spaces", "Last error"]


def overview_table(overview: Overview, now: float) -> Group:
    rows = [_row(camera, overview.run, now) for camera in overview.cameras]
    for name, refusal in overview.revoked.items():
        rows.append([name, "revoked", "-", "-", "-", _fault(refusal, now)])
    # A line break in a camera's text could pass for another camera's row.
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    table = plain_table("", _HEADER, rows, text_columns=len(_HEADER))
    return Group(table, plain(_run(overview.run)))


def _row(camera: CameraStatus, run: RunStatus | None, now: float) -> list[str]:
    state: str = camera.state
    if state == "offline" and camera.last_heard:
        state += f", seen {ago(camera.last_heard, now)}"
    errors = camera.notes + ([_fault(camera.other_error, now)] if camera.other_error else [])
    errors += [f"Left out of the latest round: {camera.left_out}"] if camera.left_out else []
    agreement = percent(camera.report.agreement if camera.report else None)
    last = round_of(camera.last_round, run)
    return [camera.name, state, last, agreement, _free(camera), "; ".join(errors) or "-"]


def _free(camera: CameraStatus) -> str:
    spaces, report = camera.spaces, camera.report
    is_spoiled = report and camera.online and report.picture_state != "ok"
    trouble = f": picture {report.picture_state}" if report and is_spoiled else ""
    if spaces.known:
        unknown = f", {spaces.unknown} unknown" if spaces.unknown else ""
        return f"{spaces.free} of {spaces.total}{unknown}{trouble}"
    if trouble:
        return f"unknown{trouble}"
    return "no slots" if camera.online and not spaces.total else "unknown"


def _fault(fault: Fault, now: float) -> str:
    return f"{fault.text} ({ago(fault.time, now)})"


def _run(run: RunStatus | None) -> str:
    if run is None:
        return "No run has started yet."
    line = f"Latest run: {run.name} ({run.strategy}), {run.state}, with {run.progress} done."
    return f"{line}\n{run.failure}" if run.failure else line
