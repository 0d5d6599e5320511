"""What the server keeps of its cameras' reports."""

import sqlite3
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from parkfed.orchestrator.status.counts import Spaces, believed
from parkfed.orchestrator.status.database import Database
from parkfed.protocol.reports import MAX_TEXT, SECONDS_BETWEEN_REPORTS, CameraReport, Fault

ONLINE_SECONDS = 4 * SECONDS_BETWEEN_REPORTS
DAYS_KEPT = 30
_MINUTES_KEPT = DAYS_KEPT * 24 * 60


@dataclass(frozen=True)
class Heard:
    time: datetime
    online: bool
    report: CameraReport
    """Without its picture."""


class Minute(NamedTuple):
    """The last report of a minute."""

    number: int
    """Since 1970."""
    free: int
    taken: int
    unknown: int
    vehicles: int | None


class Records:
    """Threads and processes may share the file."""

    def __init__(self, file: Path, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._transaction = Database(file).transaction

    def add(self, camera: str, report: CameraReport) -> None:
        now, report = self.clock(), believed(report)
        spaces = Spaces.of(report.slots.values())
        minute = Minute(int(now // 60), spaces.free, spaces.taken, spaces.unknown, report.count)
        written = report.model_dump_json(exclude={"picture"})
        with self._transaction() as db:
            last = db.execute("SELECT report FROM reports WHERE camera = ?", (camera,)).fetchone()
            if last and CameraReport.model_validate_json(last[0]).masks != report.masks:
                _delete_pictures(db, [camera])
            db.execute("REPLACE INTO reports VALUES (?, ?, ?)", (camera, now, written))
            db.execute("REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?)", (camera, *minute))
            if report.picture:
                db.execute("REPLACE INTO pictures VALUES (?, ?, ?)", (camera, now, report.picture))
            db.execute("DELETE FROM refusals WHERE camera = ?", (camera,))
            _expire_history(db, minute.number)

    def refuse(self, camera: str, reason: str) -> None:
        """The note stays until a report of that camera is accepted."""
        note = camera, self.clock(), reason[:MAX_TEXT]
        with self._transaction() as db:
            db.execute("REPLACE INTO refusals VALUES (?, ?, ?)", note)

    def online(self) -> dict[str, CameraReport]:
        return {camera: heard.report for camera, heard in self.latest().items() if heard.online}

    def latest(self) -> dict[str, Heard]:
        with self._transaction() as db:
            rows = db.execute("SELECT camera, time, report FROM reports").fetchall()
        now = self.clock()
        return {
            camera: Heard(
                _moment(then),
                online=abs(now - then) <= ONLINE_SECONDS,  # the clock may have been set back
                report=CameraReport.model_validate_json(report),
            )
            for camera, then, report in rows
        }

    def refusals(self) -> dict[str, Fault]:
        with self._transaction() as db:
            rows = db.execute(
                "SELECT camera, time, reason FROM refusals WHERE time > ?",
                (self.clock() - DAYS_KEPT * 24 * 3600,),
            )
            return {camera: Fault(time=_moment(then), text=reason) for camera, then, reason in rows}

    def history(self, camera: str, since_minute: int = 0) -> list[Minute]:
        """Oldest first. Minutes with no report, or from a clock that was ahead, are left out."""
        with self._transaction() as db:
            rows = db.execute(
                "SELECT minute, free, taken, unknown, count FROM history "
                "WHERE camera = ? AND minute BETWEEN ? AND ? ORDER BY minute",
                (camera, since_minute, self.clock() // 60),
            )
            return list(map(Minute._make, rows))

    def picture(self, camera: str) -> bytes | None:
        with self._transaction() as db:
            row = db.execute("SELECT jpeg FROM pictures WHERE camera = ?", (camera,)).fetchone()
            return row[0] if row else None

    def picture_times(self) -> dict[str, datetime]:
        with self._transaction() as db:
            rows = db.execute("SELECT camera, time FROM pictures")
            return {camera: _moment(then) for camera, then in rows}

    def keep_pictures_only_of(self, cameras: Collection[str]) -> None:
        if unwanted := [camera for camera in self.picture_times() if camera not in cameras]:
            with self._transaction() as db:
                _delete_pictures(db, unwanted)


def _delete_pictures(db: sqlite3.Connection, cameras: Collection[str]) -> None:
    db.executemany("DELETE FROM pictures WHERE camera = ?", [(camera,) for camera in cameras])
    db.commit()
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log holds copies


def _expire_history(db: sqlite3.Connection, minute: int) -> None:
    """Each minute that is recorded pushes out the first of those that are kept.

    Dates decide nothing, so a wrong clock costs no more than the time for which it is wrong.
    """
    added = db.execute("INSERT OR IGNORE INTO minutes (minute) VALUES (?)", (minute,))
    if added.rowcount and added.lastrowid:
        expired = (added.lastrowid - _MINUTES_KEPT,)
        db.execute(  # naming the cameras lets it use the key
            "DELETE FROM history WHERE camera IN (SELECT camera FROM reports) "
            "AND minute IN (SELECT minute FROM minutes WHERE position <= ?)",
            expired,
        )
        db.execute("DELETE FROM minutes WHERE position <= ?", expired)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
