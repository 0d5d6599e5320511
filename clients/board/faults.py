"""A board's last error, which its processes share and the server is told."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from parkfed.errors import ParkfedError, first_line
from parkfed.passwords import redact
from parkfed.protocol.reports import MAX_TEXT, Fault
from parkfed.storage.files import write_atomically

log = logging.getLogger(__name__)

_REPEATED_AFTER = timedelta(minutes=10)


class FaultLog:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._own: list[Fault] = []  # in memory too, since the fault may be a full disk

    def note(self, text: str) -> None:
        fault = Fault(time=datetime.now(UTC), text=redact(text)[:MAX_TEXT])
        self._own = [each for each in self._own if fault.time - each.time < _REPEATED_AFTER]
        if all(each.text != fault.text for each in self._own):
            self._own.append(fault)
            log.warning("%s", fault.text)
            with suppress(ParkfedError):
                write_atomically(self._file, fault.model_dump_json())

    def last(self) -> Fault | None:
        known = self._own[-1:]
        with suppress(OSError, ValueError):
            known.append(Fault.model_validate_json(self._file.read_bytes()))
        return max(known, key=lambda fault: fault.time, default=None)

    @contextmanager
    def survived(self) -> Iterator[None]:
        """A board has no one to restart it, so one failed chore must not end the others."""
        try:
            yield
        except (ParkfedError, OSError) as error:
            self.note(str(error))
        except Exception as error:  # noqa: BLE001
            self.note(f"{type(error).__name__}: {first_line(error)}")
