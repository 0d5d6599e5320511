"""What live cameras share: a thread that stays connected, and keeps only the newest picture."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from threading import Condition, Event, Thread

from parkfed.clients.sources.source import Frame, Gap
from parkfed.errors import first_line
from parkfed.media.frames import Pixels, UnreadableFrameError
from parkfed.passwords import redact


@dataclass(frozen=True)
class Picture:
    pixels: Callable[[], Pixels]
    """Converts when it is called, so a picture that nobody takes costs little."""
    is_damaged: bool = False


Connect = Callable[[Event], Generator[Picture]]
"""One connection's pictures. The event is set while the reader is waiting for one."""

TIMEOUT = 10.0
"""Seconds without a byte, after which a connection is given up."""
PICTURE_TIMEOUT = 30.0
"""The same for a connection that brings bytes, but no picture."""
GAP_PERIOD = 1.0
_PATIENCE = 5.0  # a picture that is later than this is missed, though the connection stands
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0
_STOP_CHECK_PERIOD = 0.1


@dataclass(frozen=True)
class _Arrival:
    picture: Picture
    unix_time: float
    monotonic_time: float


@dataclass(frozen=True)
class LiveSource:
    name: str
    connect: Connect
    interval: float

    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        frame_due = gap_due = asked_at = time.monotonic()
        with closing(_Receiver(self.connect)) as receiver:
            while not stop.is_set():
                if arrival := receiver.take(not_before=frame_due):
                    taken = self._frame(arrival)
                    pause = self.interval if isinstance(taken, Frame) else GAP_PERIOD
                    frame_due = time.monotonic() + pause
                    yield taken
                    asked_at = max(frame_due, time.monotonic())
                elif time.monotonic() >= gap_due and (fault := receiver.fault(asked_at)):
                    gap_due = time.monotonic() + GAP_PERIOD
                    yield self._gap(fault)

    def _frame(self, arrival: _Arrival) -> Frame | Gap:
        try:
            pixels = arrival.picture.pixels()
        except UnreadableFrameError as error:
            return self._gap(str(error))
        return Frame(pixels, arrival.unix_time, is_damaged=arrival.picture.is_damaged)

    def _gap(self, fault: str) -> Gap:
        return Gap(time.time(), f"No picture from {self.name}: {redact(fault)}")


class _Receiver:
    def __init__(self, connect: Connect) -> None:
        self._newest: _Arrival | None = None
        self._fault: str | None = None
        self._arrived, self._wanted, self._closed = Condition(), Event(), Event()
        self._thread = Thread(target=self._stay_connected, args=[connect], daemon=True)
        self._thread.start()

    def take(self, not_before: float) -> _Arrival | None:
        """The newest picture, if one has arrived since that time or does in a moment."""

        def ready() -> _Arrival | None:
            newest = self._newest
            return newest if newest and newest.monotonic_time >= not_before else None

        with self._arrived:
            early_by = not_before - time.monotonic()
            if early_by <= 0 and not ready():
                self._wanted.set()
            wait = early_by if 0 < early_by < _STOP_CHECK_PERIOD else _STOP_CHECK_PERIOD
            arrival = self._arrived.wait_for(ready, wait)
            if arrival:
                self._newest = None
            return arrival

    def fault(self, asked_at: float) -> str | None:
        is_late = time.monotonic() - asked_at > _PATIENCE
        return self._fault or ("It is silent." if is_late else None)

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._thread.join(GAP_PERIOD)  # on a stalled connection it ends later, at its timeout

    def _stay_connected(self, connect: Connect) -> None:
        pause = _FIRST_PAUSE
        while not self._closed.is_set():
            started = time.monotonic()
            self._fault = self._receive(connect)
            if time.monotonic() - started > PICTURE_TIMEOUT:
                pause = _FIRST_PAUSE
            self._closed.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _receive(self, connect: Connect) -> str:
        """Returns why the connection ended."""
        try:
            with closing(connect(self._wanted)) as pictures:
                for picture in pictures:
                    with self._arrived:
                        self._newest = _Arrival(picture, time.time(), time.monotonic())
                        self._fault = None
                        self._wanted.clear()
                        self._arrived.notify()
                    if self._closed.is_set():
                        break
        except Exception as error:  # noqa: BLE001  (whatever a camera sends, it is tried again)
            return first_line(error)
        return "The stream ended."
