"""Converts a Transformers detector to OpenVINO, and keeps only a conversion that agrees with it."""

import io
import logging
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import nncf
import numpy as np
import openvino
import torch
from ultralytics.utils import ASSETS

from parkfed.detections import Detections, Floats
from parkfed.errors import first_line
from parkfed.media.frames import Pixels, find_frames, read_frame
from parkfed.orchestrator.oracle.openvino_teacher import CARD_FILE, MODEL_FILE, run_in_openvino
from parkfed.orchestrator.oracle.query_teacher import ModelCard, QueryTeacher
from parkfed.orchestrator.oracle.transformers_teacher import load_pretrained, run_in_torch

log = logging.getLogger(__name__)

_TRACE_SIZE = 480
_CHECK_SIZE = 640  # another size, since a trace can silently bake its own in
_CHECKED_BOXES = 3
_MIN_IOU = 0.8
_MAX_SCORE_CHANGE = 0.1
# Attention and the layers that output coordinates lose much and gain little in 8 bits.
_KEPT_IN_FLOAT = nncf.Scope(
    types=["MatMul"], patterns=[r".*(encoder|decoder)\.layers.*", ".*position.*"], validate=False
)


def convert_teacher(name: str, folder: Path, *, int8: bool) -> None:
    """Write the fastest faithful conversion into `folder`, or nothing if there is none."""
    card, model = load_pretrained(name)
    # Stock photos, since the oracle keeps no frames and its labels must not depend on past ones.
    photos = [read_frame(path) for path in find_frames(ASSETS)]
    inputs = [card.prepare(photo, _TRACE_SIZE) for photo in photos]
    shape = inputs[0].shape if card.fixed_wh else (1, 3, -1, -1)
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            example = torch.from_numpy(inputs[0])
            converted = openvino.convert_model(model, example_input=example, input=list(shape))
    except (openvino.frontend.OpConversionFailure, RuntimeError) as error:
        log.warning("OpenVINO cannot convert %s: %s", name, first_line(error))
        return
    original = run_in_torch(card, model, torch.device("cpu"))
    for candidate in [quantise(converted, inputs), converted] if int8 else [converted]:
        if _agrees(card, candidate, original, photos):
            openvino.save_model(candidate, folder / MODEL_FILE, compress_to_fp16=False)
            (folder / CARD_FILE).write_text(card.model_dump_json(), encoding="utf-8")
            return
        log.warning("A conversion of %s changed its boxes, and is not used.", name)


def _agrees(
    card: ModelCard, candidate: openvino.Model, original: QueryTeacher, photos: list[Pixels]
) -> bool:
    def boxes_of(teacher: QueryTeacher, photo: Pixels) -> Detections:
        return teacher.detect(photo, _CHECK_SIZE).merge_classes([[i] for i in card.class_names])

    try:
        converted = run_in_openvino(card, candidate)
        found = [boxes_of(converted, photo) for photo in photos]
    except RuntimeError:
        return False
    for photo, boxes in zip(photos, found, strict=True):
        expected = boxes_of(original, photo).best_first()[:_CHECKED_BOXES]
        alike = np.abs(expected.scores[:, None] - boxes.scores) < _MAX_SCORE_CHANGE
        if not (alike & (expected.iou(boxes) > _MIN_IOU)).any(axis=1).all():
            return False
    return True


def quantise(model: openvino.Model, inputs: Sequence[Floats]) -> openvino.Model:
    logging.getLogger("nncf").setLevel(logging.ERROR)  # its own call would mute shared handlers
    # NNCF imports this to build CUDA kernels, which it never does here.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with redirect_stdout(io.StringIO()):  # NNCF draws its progress bars there
        return nncf.quantize(
            model, nncf.Dataset(inputs), subset_size=len(inputs), ignored_scope=_KEPT_IN_FLOAT
        )
