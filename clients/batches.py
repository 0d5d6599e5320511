"""Training batches, already through the student's frozen layers."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from clients.crops import Examples, random_crops
from parkfed.config import TrainingConfig
from parkfed.detections import Detections
from parkfed.student.split import Features, SplitStudent

Batch = tuple[Features, list[Detections]]


def batches(
    student: SplitStudent, examples: Examples, config: TrainingConfig, rng: Generator
) -> Iterator[Batch]:
    crops = random_crops(examples, config, student.blueprint.image_size, student.stride, rng)
    while True:
        images, targets = zip(*islice(crops, config.batch_size), strict=True)
        yield student.features(np.stack(images)), list(targets)
