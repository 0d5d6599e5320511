"""Runs a trained student on frames."""

import threading
from collections.abc import Callable

from parkfed.detections import MIN_SCORE, Detections
from parkfed.frames import Pixels, size_wh_of
from parkfed.student.decoding import decode_rows, letterbox
from parkfed.student.runtimes import Runner, StudentCard


class Predictor:
    """`load` makes a runner for an input size, since the fast runtimes are built for one."""

    def __init__(self, card: StudentCard, load: Callable[[tuple[int, int]], Runner]) -> None:
        self.card = card
        self._load = load
        self._runners: dict[tuple[int, int], Runner] = {}
        self._loading = threading.Lock()

    def detect(self, pixels: Pixels, min_score: float = MIN_SCORE) -> Detections:
        padded = letterbox(pixels, self.card.image_size, self.card.stride)
        with self._loading:
            if (input_wh := size_wh_of(padded)) not in self._runners:
                self._runners[input_wh] = self._load(input_wh)
        rows = self._runners[input_wh](padded)
        return decode_rows(rows, size_wh_of(pixels), self.card.image_size, min_score)
