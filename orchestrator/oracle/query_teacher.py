"""A detector of the Transformers kind, whatever runs it: a fixed set of queries, one box each."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, softmax

from parkfed.detections import Floats, xyxy_of
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of
from parkfed.orchestrator.oracle.teacher import Candidates

Network = Callable[[Floats], tuple[Floats, Floats]]
"""(1, 3, height, width) in; (1, queries, classes) logits and (1, queries, 4) cxcywh shares out."""

_PATCH = 16  # vision transformers would ignore a remainder


class ModelCard(BaseModel):
    """What a model's processor and config say, kept so that Transformers need not be imported."""

    class_names: dict[int, str]
    gain: list[float]
    offset: list[float]
    fixed_wh: tuple[int, int] | None
    short_side: int
    long_side: int

    def prepare(self, pixels: Pixels, long_side: int | None) -> Floats:
        size_wh = size_wh_of(pixels)
        default = min(self.long_side, round(self.short_side * max(size_wh) / min(size_wh)))
        width, height = self.fixed_wh or (
            max(2, round(side / _PATCH)) * _PATCH
            for side in fit_within(size_wh, long_side or default)
        )
        planes = np.ascontiguousarray(resize(pixels, (width, height)).transpose(2, 0, 1))
        gain, offset = np.array([self.gain, self.offset], np.float32)[..., None, None]
        return np.asarray(planes * gain + offset, np.float32)[None]


class QueryTeacher:
    def __init__(self, card: ModelCard, network: Network, parallel_looks: int = 1) -> None:
        self.class_names = card.class_names
        self.parallel_looks = parallel_looks
        self._card = card
        self._network = network

    def look(self, pixels: Pixels, long_side: int | None) -> Candidates:
        (logits,), (boxes,) = self._network(self._card.prepare(pixels, long_side))
        # Softmax models have one more logit, for "nothing here".
        exclusive = logits.shape[1] > len(self.class_names)
        probabilities = softmax(logits, axis=1)[:, :-1] if exclusive else expit(logits)
        return Candidates(xyxy_of(boxes[:, :2], boxes[:, 2:]), probabilities, exclusive)
