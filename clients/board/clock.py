"""A board's time, which outlasts wrong readings of its wall clock, and never goes back.

While the board runs, the monotonic clock says how much time passes. Only the wall clock can say how
long it was off, so a leap forward is believed, but not until it has lasted for a day.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from parkfed.errors import ParkfedError
from parkfed.storage.files import write_atomically

_BELIEVED_AT_ONCE = 3600  # seconds
_PROBATION = 86400
_EARLIEST = 1.7e9  # before parkfed, so a clock that says less has not been set


class Leap(BaseModel):
    since: float
    """The board's time when the wall clock got ahead of it."""
    seconds: float
    """The least that it has been ahead since."""


class _Saved(BaseModel):
    time: float
    leap: Leap | None = None


class BoardClock:
    """One thread ticks. `last_known` is asked if there is no file, and may give None."""

    def __init__(self, file: Path, last_known: Callable[[], float | None]) -> None:
        self._file = file
        try:
            saved = _Saved.model_validate_json(file.read_bytes())
        except (OSError, ValueError):
            saved = _Saved(time=last_known() or time.time())
        self._offset, self._leap = saved.time - time.monotonic(), saved.leap

    def now(self) -> float:
        """Unix time, as long as the wall clock is right."""
        own, wall = self._own(), time.time()
        return wall if 0 < wall - own <= _BELIEVED_AT_ONCE else own

    def tick(self, before_leap: Callable[[Leap], None]) -> None:
        """What was stamped since a leap began must leap too, before the clock does."""
        self._offset = (now := self.now()) - time.monotonic()
        if (ahead := time.time() - now) <= _BELIEVED_AT_ONCE:
            self._leap = None
        else:
            leap = self._leap or Leap(since=now if now > _EARLIEST else 0, seconds=ahead)
            self._leap = leap = Leap(since=leap.since, seconds=min(leap.seconds, ahead))
            if now - leap.since >= _PROBATION or not leap.since:
                before_leap(leap)
                self._offset, self._leap = self._offset + leap.seconds, None
        self.save()

    def save(self) -> None:
        with suppress(ParkfedError):  # on a full disk, frames must still be swept
            write_atomically(self._file, _Saved(time=self.now(), leap=self._leap).model_dump_json())

    def _own(self) -> float:
        return time.monotonic() + self._offset
