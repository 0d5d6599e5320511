"""The second teacher: is this outline taken? A logistic probe on DINOv2's features answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from parkfed.config.recipe import OracleConfig
from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.orchestrator.oracle.loading import teacher_identity
from parkfed.orchestrator.oracle.slot_crops import crop_slot, is_in_frame
from parkfed.orchestrator.oracle.slot_features import CURE, SlotFeatures
from parkfed.storage.files import digest

PROBE_FILE = Path(__file__).with_name("slot_probe.json")
"""Fitted on rendered car parks alone. `make probe` rebuilds it."""


class Probe(BaseModel):
    fingerprint: str
    """Of the weights whose features it reads."""
    bias: float
    weights: list[float]


class SlotTeacher:
    def __init__(self, config: OracleConfig) -> None:
        self._features = SlotFeatures(str(config.slot_teacher), choose_device(config.device))
        probe = Probe.model_validate_json(PROBE_FILE.read_bytes())
        if probe.fingerprint != self._features.fingerprint:
            raise ParkfedError(
                f"The slot probe was fitted to another model than '{config.slot_teacher}'.\n{CURE}"
            )
        self._weights, self._bias = np.array(probe.weights, np.float32), probe.bias

    def judge(self, upright_pixels: Pixels, outlines: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The log-odds (N,) that each outline is taken, and the features (N, D) behind them.

        An outline is any polygon, in pixels. One wholly outside the frame gets zeros: even odds.
        Threads may call this at once.
        """
        frame_wh = size_wh_of(upright_pixels)
        shown = np.flatnonzero([is_in_frame(outline, frame_wh) for outline in outlines])
        crops = np.array([crop_slot(upright_pixels, outlines[int(n)]) for n in shown], np.uint8)
        features = np.zeros((len(outlines), self._features.width), np.float32)
        logits = np.zeros(len(outlines), np.float32)
        features[shown] = self._features(crops)
        logits[shown] = features[shown] @ self._weights + self._bias
        return logits, features


def slot_teacher_identity(config: OracleConfig) -> str:
    """Changes whenever the answers would, and is known without loading the model."""
    return f"{teacher_identity(str(config.slot_teacher))} with the probe {digest(PROBE_FILE)}"
