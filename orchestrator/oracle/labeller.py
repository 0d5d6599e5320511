"""From a frame to the student's classes: the teacher's looks, merged."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from parkfed.config.recipe import OracleConfig
from parkfed.detections import MAX_BOXES, MIN_SCORE, Detections
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.orchestrator.oracle import tiles
from parkfed.orchestrator.oracle.loading import load_teacher, teacher_identity, uses_openvino
from parkfed.orchestrator.oracle.teacher import class_members

_METHOD_VERSION = 1  # raise it when the same settings come to give other labels
_MAX_CANDIDATES = 3000


class Labeller:
    def __init__(self, config: OracleConfig, classes: Mapping[str, Sequence[str]]) -> None:
        self._config = config
        self._teacher = load_teacher(config)
        self._members = class_members(classes, self._teacher.class_names)
        self._looks = ThreadPoolExecutor(self._teacher.parallel_looks)

    def label(self, pixels: Pixels, *, single_pass: bool = False) -> Detections:
        config, frame_wh = self._config, size_wh_of(pixels)
        views = [(tiles.whole_frame(frame_wh), None if single_pass else config.image_size)]
        if config.tiles and not single_pass:
            views += [
                (tile, config.tiles.image_size) for tile in tiles.cover(frame_wh, config.tiles)
            ]
        looks = [self._looks.submit(self._look, pixels, tile, size) for tile, size in views]
        candidates = Detections.concatenate([look.result() for look in looks]).best_first()
        return candidates[:_MAX_CANDIDATES].merged(config.nms_iou)[:MAX_BOXES]

    def _look(self, pixels: Pixels, tile: tiles.Tile, long_side: int | None) -> Detections:
        candidates = self._teacher.look(tile.cut_from(pixels), long_side)
        return tile.place(candidates.merge_classes(self._members).above(MIN_SCORE))


def fingerprint(config: OracleConfig, classes: Mapping[str, Sequence[str]]) -> str:
    """A digest of whatever decides the labels, which is known without loading the teacher."""
    settings = [
        _METHOD_VERSION,
        teacher_identity(config.teacher),
        config.model_dump(include={"image_size", "tiles", "nms_iou"}),
        config.int8 and uses_openvino(config),
        list(classes.items()),
    ]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]
