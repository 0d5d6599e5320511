"""Training batches, already through the student's frozen layers."""

from collections import deque
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import torch
from numpy.random import Generator

from clients.crops import Examples, random_crops
from parkfed.config import TrainingConfig
from parkfed.detections import Detections
from parkfed.student.split import Features, SplitStudent

Batch = tuple[Features, list[Detections]]

_REMEMBERED_BATCHES = 16


def batches(
    student: SplitStudent, examples: Examples, config: TrainingConfig, rng: Generator
) -> Iterator[Batch]:
    """Endless. One batch in `config.reuse` is new, and the others are drawn from recent crops.

    The frozen layers are most of a step's cost, and a crop that has passed them is free.
    """
    crops = random_crops(examples, config, student.blueprint.image_size, student.stride, rng)
    size = config.batch_size
    recent: deque[tuple[Features, Detections]] = deque(maxlen=_REMEMBERED_BATCHES * size)
    for step in count():
        if step % config.reuse == 0:
            images, targets = zip(*islice(crops, size), strict=True)
            features = student.features(np.stack(images))
            if config.reuse > 1:
                recent.extend((_row(features, i), boxes) for i, boxes in enumerate(targets))
            yield features, list(targets)
        else:
            rows, targets = zip(
                *(recent[i] for i in rng.permutation(len(recent))[:size]), strict=True
            )
            yield (
                {layer: torch.cat([row[layer] for row in rows]) for layer in rows[0]},
                list(targets),
            )


def _row(features: Features, index: int) -> Features:
    return {layer: batch[index : index + 1] for layer, batch in features.items()}
