"""From rendered examples to the probe."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from parkfed.detections import Floats
from parkfed.orchestrator.oracle.slot_features import SlotFeatures
from parkfed.orchestrator.oracle.slot_teacher import Probe
from parkfed.progress import progress
from parkfed.simulations.slot_probe.examples import random_examples

_CHUNK = 256
_PENALTY = 7e-5  # on the squared weights; a weaker one learns the renderer's own look
_NEWTON_STEPS = 12
_DECIMALS = 3


def fit_probe(features: SlotFeatures, count: int, seed: int = 0) -> Probe:
    examples = random_examples(np.random.default_rng(seed))
    rows, states = [], []
    with progress("Rendering slots", count) as advance:
        for start in range(0, count, _CHUNK):
            crops = []
            for crop, is_taken in islice(examples, min(_CHUNK, count - start)):
                crops.append(crop)
                states.append(is_taken)
                advance()
            rows.append(features(np.array(crops)))
    *weights, bias = logistic_regression(np.concatenate(rows), np.array(states)).round(_DECIMALS)
    return Probe(fingerprint=features.fingerprint, bias=bias, weights=weights)


def logistic_regression(rows: Floats, states: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The weights and then the bias, by Newton's method."""
    inputs = np.column_stack([rows, np.ones(len(rows))])
    penalty = np.diag([*[_PENALTY * rows.var(axis=0).sum()] * rows.shape[1], 0]) * len(rows)
    weights = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(inputs @ weights)
        gradient = (chances - states) @ inputs + penalty @ weights
        hessian = (inputs.T * chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(hessian, gradient)
    return weights
