"""How likely each slot of a frame is taken, from the detector's boxes and the slot classifier."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from parkfed.detections import Floats

_CLASSIFIER_WEIGHT, _CLASSIFIER_LIMIT = 0.7, 4  # it is too sure, even of what it has never seen
_TOWARDS_TAKEN = 0.3  # a slot that is wrongly called free does the more harm
_FULLNESS_WEIGHT = 0.4
_DETECTOR_ALONE = 1.5  # its log-odds are kept low for the sum, and are too modest by themselves


def fused_log_odds(
    detector: Floats, classifier: Floats | None, is_seen: NDArray[np.bool_]
) -> Floats:
    """All are (slots,). Above 0 is taken."""
    if classifier is None or not np.isfinite(classifier).all():
        return detector * np.float32(_DETECTOR_ALONE)
    both = detector + (_CLASSIFIER_WEIGHT * classifier).clip(-_CLASSIFIER_LIMIT, _CLASSIFIER_LIMIT)
    fullness = _FULLNESS_WEIGHT * fullness_log_odds(both, is_seen)
    return np.asarray(both + fullness + _TOWARDS_TAKEN, np.float32)


def fullness_log_odds(log_odds: Floats, is_seen: NDArray[np.bool_]) -> Floats:
    """One for each frame. A slot of which little shows is most likely as the others are."""
    taken = ((log_odds > 0) & is_seen).sum(axis=-1, keepdims=True)
    seen = is_seen.sum(axis=-1, keepdims=True)
    return np.asarray(logit((taken + 1) / (seen + 2)), np.float32)
