"""A board's last error, which its processes share and the server is told."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from parkfed.errors import ParkfedError, first_line
from parkfed.passwords import redact
from parkfed.protocol.reports import MAX_TEXT, Fault
from parkfed.storage.files import write_atomically

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPEATS = 600


class FaultLog:
    """The last is the last that was noted, whatever the wall clock said."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._noted: dict[str, float] = {}
        self._unwritten: Fault | None = None  # the fault may be a full disk

    def note(self, text: str) -> None:
        fault, now = Fault(time=datetime.now(UTC), text=redact(text)[:MAX_TEXT]), time.monotonic()
        recent = {t: at for t, at in self._noted.items() if now - at < _SECONDS_BETWEEN_REPEATS}
        if fault.text not in recent:
            self._noted, self._unwritten = recent | {fault.text: now}, fault
            log.warning("%s", fault.text)
            with suppress(ParkfedError):
                write_atomically(self._file, fault.model_dump_json())
                self._unwritten = None

    def last(self) -> Fault | None:
        try:
            return self._unwritten or Fault.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return None

    @contextmanager
    def survived(self) -> Iterator[None]:
        """A board has no one to restart it, so one failed task must not end the others."""
        try:
            yield
        except (ParkfedError, OSError) as error:
            self.note(str(error))
        except Exception as error:  # noqa: BLE001
            self.note(f"{type(error).__name__}: {first_line(error)}")
