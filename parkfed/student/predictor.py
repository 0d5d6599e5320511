"""Runs a trained student on frames."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from parkfed.detections import MIN_SCORE, Detections
from parkfed.frames import Pixels, read_frame, size_wh_of
from parkfed.library_switches import usable_cores
from parkfed.student.decoding import decode_rows, letterbox
from parkfed.student.runtimes import Runner, StudentCard

_MAX_FRAMES_AT_ONCE = 8


@dataclass(frozen=True)
class Prediction:
    frame: Path
    size_wh: tuple[int, int]
    boxes: Detections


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

    def detect_files(
        self, frames: Iterable[Path], min_score: float = MIN_SCORE
    ) -> Iterator[Future[Prediction]]:
        """In order, one frame on each core. An unreadable frame raises from its own future."""

        def predict(frame: Path) -> Prediction:
            pixels = read_frame(frame)
            return Prediction(frame, size_wh_of(pixels), self.detect(pixels, min_score))

        workers = min(usable_cores() + 1, _MAX_FRAMES_AT_ONCE)
        with ThreadPoolExecutor(workers) as pool:
            under_way: deque[Future[Prediction]] = deque()
            for frame in frames:
                under_way.append(pool.submit(predict, frame))
                if len(under_way) > 2 * workers:
                    yield under_way.popleft()
            yield from under_way
