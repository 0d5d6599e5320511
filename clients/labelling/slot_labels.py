"""From the two teachers' answers on a camera's frames, to how likely each slot is taken.

The detector misses hidden cars, and the slot teacher has never seen this car park. So the slots on
which they are sure teach a probe of the camera's own, which judges each slot by all the others:
above all by the same slot in other frames, since those look most like it.
"""

import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.slots.states import fullness_log_odds

_SURE = 2  # log-odds
_BLIND_RECALL, _GOOD_RECALL = 0.5, 0.9
_TEACHER_WEIGHT = 0.3  # beside a detector that sees well
_PROBE_WEIGHT = 3  # the log-odds of a slot that looks just like the sure taken ones
_FULLNESS_WEIGHT = 0.6
_RIDGE = 0.1
_MIN_SURE = 3  # slots of each state. With fewer, a probe would call everything the other.


def combined_log_odds(
    detector: Floats, teacher: Floats, features: Floats, is_seen: NDArray[np.bool_]
) -> Floats:
    """All are (frames, slots), and the slot teacher's `features` have one more axis."""
    trust = _trust_in(detector[is_seen], teacher[is_seen])
    by_boxes = np.where(detector > 0, detector, trust * detector)
    first = by_boxes + (1 - trust * (1 - _TEACHER_WEIGHT)) * teacher
    fullness = trust * _FULLNESS_WEIGHT * fullness_log_odds(first, is_seen)
    probe = _own_probe(features, (first + fullness) * is_seen)
    both = first if probe is None else by_boxes + (1 - trust) * teacher + _PROBE_WEIGHT * probe
    return np.asarray(both + fullness, np.float32)


def _trust_in(detector: Floats, teacher: Floats) -> float:
    """From 0 to 1: how much it means that the detector finds no car, by how many it misses."""
    found = detector[teacher > _SURE] > 0
    recall = (found.sum() + 1) / (len(found) + 1)
    return float(np.interp(recall, [_BLIND_RECALL, _GOOD_RECALL], [0, 1]))


def _own_probe(features: Floats, log_odds: Floats) -> Floats | None:
    """About 1 for taken and -1 for free: a ridge regression, each slot left out of its own."""
    signs, sureness = np.sign(log_odds).ravel(), np.tanh(log_odds / 2).ravel() ** 4
    free, taken = (float(sureness[signs == sign].sum()) for sign in (-1, 1))
    if min(free, taken) < _MIN_SURE:
        return None
    weights = sureness * np.where(signs > 0, 1, np.sqrt(taken / free))
    centred = features.reshape(len(signs), -1) - features.mean(axis=(0, 1), dtype=float)
    rows = np.c_[centred / (np.linalg.norm(centred, axis=1).mean() or 1), np.ones(len(signs))]
    covariance = (rows.T * weights) @ rows + _RIDGE * np.eye(rows.shape[1])
    solved = np.linalg.solve(covariance, rows.T).T
    fitted, leverage = solved @ (rows.T @ (weights * signs)), weights * (solved * rows).sum(axis=1)
    left_out = (fitted - leverage * signs) / (1 - leverage)
    return np.asarray(left_out.reshape(log_odds.shape), np.float32)
