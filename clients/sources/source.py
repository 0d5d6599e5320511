"""What every source of frames gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event
from typing import Protocol

from parkfed.media.frames import Pixels


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright frame."""

    pixels: Pixels
    time: float
    """Unix time on a live source. In a recording, seconds on its own clock."""
    name: str | None = None
    """The file that it came from, within a folder."""
    is_new_file: bool = False
    """It came while the folder was followed, so it is new whatever its time."""
    is_stale: bool = False
    """A followed file that was taken long ago. It is good for training, but is not live."""
    is_damaged: bool = False
    """The video lost data since its last key frame, so any part may be smeared or stale."""


@dataclass(frozen=True)
class Gap:
    """No picture came. A live source says so again and again while that lasts."""

    time: float
    reason: str
    """For people to read, and free of passwords."""


class Source(Protocol):
    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        """Ends soon after `stop` is set. A recording gives its frames in order, and then ends.

        A live source never does, and a slow reader gets its newest frame.
        """
