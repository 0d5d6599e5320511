"""Holds back a login that a camera has refused, since it locks the account after about five."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from threading import Event

from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.clients.sources.live import Picture
from parkfed.errors import ParkfedError

# Cameras count over half an hour. The first are short, as one that is starting may refuse anyone.
_PAUSES = (60.0, 600.0, 3600.0, 6 * 3600.0)


class LoginRefusedError(ParkfedError):
    """A camera may have counted this attempt against the account."""


@dataclass(frozen=True)
class _Refusal:
    count: int
    reason: str
    next_attempt: float


_refusals: dict[CameraUrl, _Refusal] = {}  # for the process: a board opens its source many times


def without_lockout(
    connect: Callable[[CameraUrl, Event], Generator[Picture]], url: CameraUrl, wanted: Event
) -> Generator[Picture]:
    """One connection's pictures. While a refusal stands, it is repeated without asking."""
    if (refusal := _refusals.get(url)) and time.monotonic() < refusal.next_attempt:
        raise ParkfedError(refusal.reason)
    try:
        with closing(connect(url, wanted)) as pictures:
            for picture in pictures:
                _refusals.pop(url, None)
                yield picture
    except LoginRefusedError as error:
        if not (url.login or url.has_password_in_path):
            raise
        count = _refusals[url].count if url in _refusals else 0
        pause = _PAUSES[min(count, len(_PAUSES) - 1)]
        reason = f"{error} To avoid a lock-out, the next try waits {pause / 60:.0f} min."
        _refusals[url] = _Refusal(count + 1, reason, time.monotonic() + pause)
        raise ParkfedError(reason) from None
