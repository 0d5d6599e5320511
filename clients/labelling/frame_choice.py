"""Which few frames are worth the oracle's time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from parkfed.detections import Floats
from parkfed.media.frames import UnreadableFrameError, evenly_spaced, read_thumbnail

_THUMBNAIL_WH = (64, 48)
_MIN_CONTRAST = 6  # grey levels. A black frame is unlike any other, and teaches nothing.
_MAX_CANDIDATES = 256  # evenly spaced in time; more would cost time and add little variety


@dataclass(frozen=True)
class Choice:
    frames: list[Path]
    skipped: list[str]
    """Why each unreadable frame was passed over."""


def choose_frames(frames: Sequence[Path], count: int | Literal["all"]) -> Choice:
    """The frames that together best stand for all: full and empty, morning and dusk."""
    if count != "all":
        frames = evenly_spaced(frames, max(_MAX_CANDIDATES, count))
    readable, looks, skipped = [], [], []
    for frame in frames:
        try:
            thumbnail = read_thumbnail(frame, _THUMBNAIL_WH)
        except UnreadableFrameError as error:
            skipped.append(str(error))
        else:
            readable.append(frame)
            looks.append(thumbnail.mean(axis=2, dtype=np.float32).ravel())
    if count == "all" or count >= len(readable):
        return Choice(readable, skipped)
    contrasts = np.std(looks, axis=1)
    lit = np.flatnonzero(contrasts >= min(_MIN_CONTRAST, np.sort(contrasts)[-count]))
    return Choice(
        [readable[i] for i in sorted(lit[_medoids(np.stack(looks)[lit], count)])], skipped
    )


def _medoids(looks: Floats, count: int) -> list[int]:
    """Greedy k-medoids on correlation, which ignores exposure and follows what is in the scene."""
    centred = looks - looks.mean(axis=1, keepdims=True)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)
    distances = 1 - unit @ unit.T
    nearest = np.full(len(looks), np.inf)
    chosen: list[int] = []
    for _ in range(count):
        costs = np.minimum(distances, nearest).sum(axis=1)
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return chosen
