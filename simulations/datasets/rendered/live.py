"""A rendered camera that keeps filming: it overwrites one picture, as a webcam's uploader does."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from parkfed.media.frames import encode_jpeg
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.scene import Moment, simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import Viewpoint
from parkfed.storage.files import write_atomically


def endless_days(moments_a_day: int, seed: int) -> Iterator[Moment]:
    for day in count():
        yield from simulate_day(moments_a_day, np.random.default_rng([seed, day]))


def film(moment: Moment, viewpoint: Viewpoint, folder: Path) -> None:
    frame = draw_frame(moment.cars.values(), viewpoint, moment.light)
    write_atomically(folder / "latest.jpg", encode_jpeg(frame))
