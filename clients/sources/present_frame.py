"""One frame of what a source shows now."""

from pathlib import Path
from threading import Event, Timer

from parkfed.clients.sources.opening import open_source
from parkfed.clients.sources.source import Frame
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames

_SECONDS_TO_WAIT = 20


def present_frame(address: str) -> Frame:
    """With no masks. Of a folder it is the newest picture, and of a video the first."""
    if "://" not in address and (folder := Path(address).expanduser()).is_dir():
        newest = max(reversed(find_frames(folder)), key=lambda f: f.stat().st_mtime, default=folder)
        address = str(newest)
    stop, reason = Event(), "The source gives no frame."
    timer = Timer(_SECONDS_TO_WAIT, stop.set)
    timer.daemon = True
    timer.start()
    try:
        for item in open_source(address, interval=0).frames(stop):
            if isinstance(item, Frame) and not item.is_damaged:
                return item
            reason = "Its pictures are damaged." if isinstance(item, Frame) else item.reason
    finally:
        timer.cancel()
        stop.set()
    raise ParkfedError(reason)
