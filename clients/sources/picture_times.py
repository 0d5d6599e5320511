"""When a recorded folder's pictures were taken, as far as can be told."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

# 2024-05-31_0710, 20240531T071005, 2024/05/31/07.10.05 and the like.
_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,4}(\d\d)\D?(\d\d)(?:\D?(\d\d))?"
)
_LEAST_STEP = 0.5  # files that are closer than this were copied or unpacked, not photographed
_DEFAULT_STEP = 1.0


def picture_times(paths: Sequence[Path], interval: float) -> list[float]:
    """Seconds since the first: by their names, else by their mtimes, else `interval` apart."""
    for clock in (_named_time, _modified_time):
        with suppress(ValueError, OSError):
            times = [clock(path) for path in paths]
            steps = [later - earlier for earlier, later in pairwise(times)]
            if steps and min(steps) >= 0 and median(steps) >= _LEAST_STEP:
                return [time - times[0] for time in times]
    return [index * (interval or _DEFAULT_STEP) for index in range(len(paths))]


def _named_time(path: Path) -> float:
    found = _DATE_AND_TIME.search(path.stem) or _DATE_AND_TIME.search(path.as_posix())
    if not found:
        raise ValueError(f"{path} names no time")
    year, month, day, hour, minute, second = map(int, found.groups("0"))
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()


def _modified_time(path: Path) -> float:
    return path.stat().st_mtime
