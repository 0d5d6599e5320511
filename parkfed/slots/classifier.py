"""The slot classifier: a tiny network that tells from a slot's own pixels whether it is taken.

It runs in NumPy, so that it goes with a detector in any runtime. `student.slot_network` trains it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import BaseModel

from parkfed.detections import Floats
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.slots.corners import four_corners
from parkfed.storage.files import check_format_version
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.view import CameraView
from parkfed.weights import Weights

Crops = NDArray[np.uint8]
"""(slots, side, side, 3) RGB."""

FORMAT_VERSION = 1
CROP_SIDE = 32
SLOT_SIDE = 20  # what the outline takes of that. The rest shows whose car it is.
SLOT = slice((CROP_SIDE - SLOT_SIDE) // 2, (CROP_SIDE + SLOT_SIDE) // 2)
LAYERS = ((16, 2), (32, 1), (32, 2), (64, 2))
"""The channels and the stride of each 3x3 convolution."""
DARK_LEVEL = 12  # added before the logarithm, so that a dark slot's noise stays small


class _Note(BaseModel):
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class SlotClassifier:
    weights: Weights
    """`N.weight` and `N.bias` of each convolution, with BatchNorm folded in, and of `output`."""

    def logits(self, crops: Crops) -> Floats:
        """Above 0 for a slot that is more likely taken."""
        features = np.log(crops + np.float32(DARK_LEVEL))
        features -= np.einsum("nyxc->nc", features[:, SLOT, SLOT])[:, None, None] / SLOT_SIDE**2
        for index, (_, stride) in enumerate(LAYERS):
            kernel, bias = self.weights[f"{index}.weight"], self.weights[f"{index}.bias"]
            features = np.maximum(_convolve(features, kernel, stride) + bias, 0)
        logits = np.tensordot(features, self.weights["output.weight"][0].transpose(1, 2, 0), 3)
        return np.asarray(logits + self.weights["output.bias"], np.float32)

    def write(self, file: Path) -> None:
        write_tensors(file, self.weights, _Note().model_dump_json())

    @classmethod
    def read(cls, file: Path) -> Self:
        weights, note = read_tensors(file)
        check_format_version(_Note.model_validate_json(note).format_version, FORMAT_VERSION, file)
        return cls(weights)


def cut_slots(
    pixels: Pixels, outlines: Iterable[Floats], view: CameraView, side: int = CROP_SIDE
) -> Crops:
    """Each outline warped to an upright square, mid-crop. A larger `side` adds margin."""
    pyramid, crops = [view.upright_pixels(pixels)], []
    for outline in outlines:
        upright = view.upright_points(outline, size_wh_of(pixels))
        level, to_frame = _warp_for(upright.tobytes(), side)
        while len(pyramid) <= level:
            pyramid.append(np.asarray(cv2.pyrDown(pyramid[-1]), np.uint8))
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        crops.append(cv2.warpAffine(pyramid[level], to_frame, (side, side), None, flags, border))
    return np.array(crops, np.uint8).reshape(-1, side, side, 3)


@lru_cache(maxsize=4096)
def _warp_for(outline: bytes, side: int) -> tuple[int, NDArray[np.float64]]:
    """How often to halve the frame, as a warp skips pixels, and the map from the crop into that.

    It is affine, since a perspective map can send the margin past its horizon.
    """
    corners = four_corners(np.frombuffer(outline, np.float32).reshape(-1, 2))
    length = np.sqrt(max(cv2.contourArea(corners), 1))
    level = max(0, round(np.log2(length / SLOT_SIDE) - 0.25))
    square = (side + SLOT_SIDE * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])) / 2
    return level, np.linalg.lstsq(np.c_[square, np.ones(4)], corners / 2**level)[0].T


def _convolve(features: Floats, kernel: Floats, stride: int) -> Floats:
    count, side, _, channels = features.shape
    padded = np.zeros((count, side + 2, side + 2, channels), np.float32)
    padded[:, 1:-1, 1:-1] = features
    # A window's three pixels in a row lie side by side in memory, so they are copied as one.
    rows = padded.reshape(count, side + 2, (side + 2) * channels)
    windows = sliding_window_view(rows, (3, 3 * channels), axis=(1, 2))
    patches = windows[:, ::stride, :: stride * channels]
    return np.tensordot(patches, kernel.transpose(2, 3, 1, 0).reshape(3, 3 * channels, -1), 2)
