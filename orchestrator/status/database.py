"""The SQLite file that holds the records."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from parkfed.errors import ParkfedError
from parkfed.storage.files import check_format_version

FORMAT_VERSION = 2

_SECONDS_TO_WAIT_FOR_A_WRITER = 30
_CREATE = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE reports (camera TEXT PRIMARY KEY, time REAL NOT NULL, report TEXT NOT NULL);
CREATE TABLE refusals (camera TEXT PRIMARY KEY, time REAL NOT NULL, reason TEXT NOT NULL);
CREATE TABLE pictures (camera TEXT PRIMARY KEY, time REAL NOT NULL, jpeg BLOB NOT NULL);
CREATE TABLE history (
    camera TEXT, minute INTEGER, free INTEGER, taken INTEGER, unknown INTEGER, count INTEGER,
    PRIMARY KEY (camera, minute)
) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""
_ADD_MINUTES = """
BEGIN;
CREATE TABLE minutes (position INTEGER PRIMARY KEY, minute INTEGER NOT NULL UNIQUE);
INSERT INTO minutes (minute) SELECT DISTINCT minute FROM history ORDER BY minute;
PRAGMA user_version = 2;
COMMIT;
"""
_UPGRADES = (_CREATE, _ADD_MINUTES)  # each from the format that is its index


class Database:
    """Each transaction has a connection of its own, so threads share nothing."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with self._explained(), FileLock(file.with_name(f".{file.name}.lock")):
            file.touch(mode=0o600)  # SQLite gives its log the same mode
            idle = self._connect()
            weakref.finalize(self, idle.close)
            [version] = idle.execute("PRAGMA user_version").fetchone()
            check_format_version(version, FORMAT_VERSION, file)
            for upgrade in _UPGRADES[version:]:
                idle.executescript(upgrade)
            # It stays open, or the log would be merged and synced after every transaction.

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), closing(self._connect()) as connection, connection:
            yield connection

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._file, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, check_same_thread=False
        )
        # A power cut may lose the last reports, but leaves the file whole.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise ParkfedError(
                f"Cannot use {self._file}: {error}. "
                "Check that the disk has room, and that the file is yours."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ParkfedError(
                f"{self._file} is damaged: {error}. "
                "Stop the server and move the file away. Only the cameras' history is lost."
            ) from error
