"""From a frame to the student's classes: the teacher's looks, merged."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from parkfed.config.recipe import OracleConfig, TilesConfig
from parkfed.detections import MIN_SCORE, Detections
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.orchestrator.oracle import tiles
from parkfed.orchestrator.oracle.loading import load_teacher, teacher_identity, uses_openvino
from parkfed.orchestrator.oracle.teacher import class_members
from parkfed.view import UNFITTED, WHOLE_PICTURE, CameraView, Window

_METHOD_VERSION = 1  # raise it when the same settings come to give other labels
_TILE_SIZE = TilesConfig().image_size


class Labeller:
    def __init__(self, config: OracleConfig, classes: Mapping[str, Sequence[str]]) -> None:
        self._config = config
        self._teacher = load_teacher(config)
        self._members = class_members(classes, self._teacher.class_names)
        self._pool = ThreadPoolExecutor(self._teacher.threads)

    def label(
        self, pixels: Pixels, view: CameraView = UNFITTED, *, single_pass: bool = False
    ) -> Detections:
        config, upright_wh = self._config, view.upright_wh(size_wh_of(pixels))
        whole_frame = tiles.tile_at(WHOLE_PICTURE, upright_wh)
        if single_pass:
            return self._merged_looks(pixels, view, [(whole_frame, None)])
        if config.tiles == "auto":
            close_looks = [(tiles.tile_at(w, upright_wh), _TILE_SIZE) for w in view.tiles]
        elif config.tiles:
            size = config.tiles.image_size
            close_looks = [(tile, size) for tile in tiles.cover(upright_wh, config.tiles)]
        else:
            close_looks = []
        return self._merged_looks(pixels, view, [(whole_frame, config.image_size), *close_looks])

    def probe(self, pixels: Pixels, view: CameraView, window: Window) -> Detections:
        tile = tiles.tile_at(window, view.upright_wh(size_wh_of(pixels)))
        return self._merged_looks(pixels, view, [(tile, self._config.image_size)])

    def _merged_looks(
        self, pixels: Pixels, view: CameraView, looks: Sequence[tuple[tiles.Tile, int | None]]
    ) -> Detections:
        upright = view.upright_pixels(pixels)
        jobs = [self._pool.submit(self._detect_in, upright, tile, size) for tile, size in looks]
        candidates = Detections.concatenate([job.result() for job in jobs])
        return view.boxes_in_frame(candidates.merged(self._config.nms_iou), size_wh_of(pixels))

    def _detect_in(self, pixels: Pixels, tile: tiles.Tile, long_side: int | None) -> Detections:
        candidates = self._teacher.detect(tile.cut_from(pixels), long_side)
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
