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
    """The only input size that it takes."""
    is_padded: bool = False
    """Whether a picture keeps its shape in that, and is padded right and below."""
    short_side: int
    long_side: int

    def prepare(self, pixels: Pixels, long_side: int | None) -> Floats:
        width, height = self.scaled_wh(size_wh_of(pixels), long_side)
        planes = np.ascontiguousarray(resize(pixels, (width, height)).transpose(2, 0, 1))
        gain, offset = np.array([self.gain, self.offset], np.float32)[..., None, None]
        batch = np.asarray(planes * gain + offset, np.float32)[None]
        if self.fixed_wh and self.is_padded:
            right, below = self.fixed_wh[0] - width, self.fixed_wh[1] - height
            return np.pad(batch, [(0, 0), (0, 0), (0, below), (0, right)])
        return batch

    def scaled_wh(self, size_wh: tuple[int, int], long_side: int | None) -> tuple[int, int]:
        """Of a picture in the network's input, without any padding."""
        default = min(self.long_side, round(self.short_side * max(size_wh) / min(size_wh)))
        if not self.fixed_wh:
            width, height = fit_within(size_wh, long_side or default)
            return max(2, round(width / _PATCH)) * _PATCH, max(2, round(height / _PATCH)) * _PATCH
        if not self.is_padded:
            return self.fixed_wh
        room = max(size_wh) * min(np.divide(self.fixed_wh, size_wh))
        return fit_within(size_wh, int(min(default, room)))


class QueryTeacher:
    def __init__(self, card: ModelCard, network: Network, threads: int = 1) -> None:
        self.class_names = card.class_names
        self.threads = threads
        self.fixed_wh = card.fixed_wh
        self._card = card
        self._network = network

    def detect(self, pixels: Pixels, long_side: int | None) -> Candidates:
        (logits,), (boxes,) = self._network(self._card.prepare(pixels, long_side))
        # Softmax models have one more logit, for "nothing here".
        exclusive = logits.shape[1] > len(self.class_names)
        probabilities = softmax(logits, axis=1)[:, :-1] if exclusive else expit(logits)
        xyxy = xyxy_of(boxes[:, :2], boxes[:, 2:])
        if self.fixed_wh:  # they are shares of the input, with its padding
            scaled_wh = self._card.scaled_wh(size_wh_of(pixels), long_side)
            xyxy = xyxy * np.divide(self.fixed_wh * 2, scaled_wh * 2, dtype=np.float32)
        return Candidates(xyxy, probabilities, exclusive)
