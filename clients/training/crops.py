"""Batches of random, augmented crops of labelled frames."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from parkfed.config.recipe import AugmentConfig, TrainingConfig
from parkfed.detections import Detections
from parkfed.media.frames import Pixels, fit_within, read_frame, read_size_wh, resize, size_wh_of
from parkfed.student.predictor import PAD_COLOUR
from parkfed.student.split import SplitStudent
from parkfed.view import UNFITTED, WHOLE_PICTURE, CameraView, Window

Examples = Mapping[Path, Detections]
ViewOf = Callable[[Path], CameraView]

_DECODED_FRAMES = 64
_MIN_VISIBLE = 0.5  # the share of a box that must be in the crop for it to stay a target
_FROM_ANYWHERE = 0.15  # the share of crops that ignore the region, as the student looks everywhere


def random_crops(
    examples: Examples,
    config: TrainingConfig,
    image_size: int,
    stride: int,
    rng: Generator,
    view_of: ViewOf = lambda _: UNFITTED,
) -> Iterator[tuple[Pixels, Detections]]:
    """Endless upright crops of one size, with their boxes as shares of it.

    A frame is scaled to its view's own size, or else to `image_size`.
    """

    def scaled_wh(frame: Path) -> tuple[int, int]:
        view = view_of(frame)
        return fit_within(view.upright_wh(read_size_wh(frame)), view.image_size or image_size)

    @lru_cache(_DECODED_FRAMES)
    def load(frame: Path) -> tuple[Pixels, Detections]:
        view, pixels = view_of(frame), read_frame(frame)
        upright = view.upright_pixels(pixels)
        boxes = view.upright_boxes(examples[frame], size_wh_of(pixels))
        scaled = resize(upright, fit_within(size_wh_of(upright), view.image_size or image_size))
        return scaled, boxes.scaled(*np.divide(size_wh_of(scaled), size_wh_of(upright)))

    frames = list(examples)
    if config.crop_size:
        wanted_wh = (config.crop_size, config.crop_size)
    else:
        wanted_wh = np.max([scaled_wh(frame) for frame in frames], axis=0).tolist()
    width, height = (side + -side % stride for side in wanted_wh)
    # A busy frame teaches more than an empty one, or one too dark for the oracle.
    worth = np.array([len(boxes) + 1 for boxes in examples.values()])
    chances = worth / worth.sum()
    while True:
        frame = frames[rng.choice(len(frames), p=chances)]
        pixels, boxes = load(frame)
        region = view_of(frame).region
        if region != WHOLE_PICTURE and rng.random() < _FROM_ANYWHERE:
            region = WHOLE_PICTURE
        matrix = _random_placement(size_wh_of(pixels), region, (width, height), config.augment, rng)
        crop = _warp(pixels, matrix, (width, height))
        targets = transform_boxes(boxes, matrix, (width, height))
        yield _relight(crop, config.augment, rng), targets.scaled(1 / width, 1 / height)


def transform_boxes(
    boxes: Detections, matrix: NDArray[np.float64], crop_wh: tuple[int, int]
) -> Detections:
    """Through a (2, 3) affine map, without the boxes that end mostly outside the crop."""
    corners = boxes.xyxy[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] @ matrix[:, :2].T + matrix[:, 2]
    xyxy = np.hstack([corners.min(axis=1), corners.max(axis=1)]).astype(np.float32)
    moved = replace(boxes, xyxy=xyxy)
    clipped = moved.clipped(crop_wh)
    return clipped[clipped.areas > _MIN_VISIBLE * moved.areas]


def _warp(pixels: Pixels, matrix: NDArray[np.float64], size_wh: tuple[int, int]) -> Pixels:
    # Boxes count from a pixel's corner and OpenCV from its centre: a whole pixel apart in a flip.
    on_centres = np.column_stack([matrix[:, :2], matrix @ [0.5, 0.5, 1] - 0.5])
    return np.asarray(cv2.warpAffine(pixels, on_centres, size_wh, borderValue=PAD_COLOUR), np.uint8)


def _random_placement(
    frame_wh: tuple[int, int],
    region: Window,
    crop_wh: tuple[int, int],
    config: AugmentConfig,
    rng: Generator,
) -> NDArray[np.float64]:
    zoom = config.zoom ** rng.uniform(-1, 1)
    reach = np.divide(crop_wh, 2 * zoom)
    margin = np.minimum(reach, np.divide(frame_wh, 2))
    # Clipped rather than drawn inside, so that the edges are seen as often as the middle.
    centre = (rng.uniform(region[:2], region[2:]) * frame_wh).clip(margin, frame_wh - margin)

    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * config.rotation, zoom)[:, :2]
    shear_x, shear_y = np.tan(np.radians(rng.uniform(-1, 1, 2) * config.shear))
    flip = -1 if rng.random() < config.flip else 1
    linear = rotation @ np.array([[flip, shear_x], [shear_y, 1]])
    return np.column_stack([linear, np.divide(crop_wh, 2) - linear @ centre])


def _relight(crop: Pixels, config: AugmentConfig, rng: Generator) -> Pixels:
    gamma = math.exp(rng.uniform(-1, 1) * config.brightness)
    # Darker more than brighter: the oracle labels daylight well, and dusk is learned from that.
    gains = np.exp(
        rng.uniform(-1.25, 0.5) * config.brightness + rng.uniform(-1, 1, 3) * config.colour
    )
    table = np.linspace(0, 1, 256)[:, None, None] ** gamma * gains * 255
    relit = cv2.LUT(crop, table.round().clip(0, 255).astype(np.uint8))
    if config.noise:
        noise = rng.standard_normal(crop.shape, np.float32) * rng.uniform(0, config.noise)
        relit = (relit + noise).round().clip(0, 255)
    return np.asarray(relit, np.uint8)


def box_loss(
    student: SplitStudent,
    examples: Examples,
    config: TrainingConfig,
    rng: Generator,
    view_of: ViewOf = lambda _: UNFITTED,
) -> Callable[[], Tensor]:
    """Each call gives the detector's loss on a new batch."""
    crops = random_crops(examples, config, student.spec.image_size, student.stride, rng, view_of)

    def loss() -> Tensor:
        images, targets = zip(*islice(crops, config.batch_size), strict=True)
        return student.loss(student.features(np.stack(images)), targets)

    return loss
