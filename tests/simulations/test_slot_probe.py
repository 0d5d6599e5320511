from itertools import islice

import numpy as np
import pytest
import torch
from scipy.special import expit

from parkfed.config.recipe import OracleConfig
from parkfed.orchestrator.oracle.slot_features import SlotFeatures
from parkfed.orchestrator.oracle.slot_teacher import PROBE_FILE, Probe
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH
from parkfed.simulations.slot_probe.examples import random_examples
from parkfed.simulations.slot_probe.fitting import fit_probe, logistic_regression
from parkfed.simulations.slot_probe.scenes import random_scene


def test_no_part_of_a_scene_is_seen_from_straight_above():
    rng = np.random.default_rng(0)
    for viewpoint in (random_scene(rng).viewpoint for _ in range(200)):
        half_view = np.degrees(np.arctan(FRAME_WH[1] / 2 / viewpoint.focal_length))
        assert viewpoint.tilt < 65
        assert viewpoint.tilt + half_view < 85


def test_the_regression_finds_the_true_odds():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 2))
    states = rng.random(len(rows)) < expit(rows @ [2, -1] + 0.5)
    assert logistic_regression(rows, states) == pytest.approx([2, -1, 0.5], abs=0.1)


@pytest.mark.slow
def test_a_fresh_probe_and_the_shipped_one_read_scenes_that_they_never_saw():
    features = SlotFeatures(OracleConfig().slot_teacher, torch.device("cpu"))
    crops, states = zip(*islice(random_examples(np.random.default_rng(1)), 120), strict=True)
    rows = features(np.array(crops))
    shipped, fresh = Probe.model_validate_json(PROBE_FILE.read_bytes()), fit_probe(features, 300)

    assert fresh.fingerprint == shipped.fingerprint
    for probe, least in ((shipped, 0.85), (fresh, 0.7)):
        assert np.mean((rows @ probe.weights + probe.bias > 0) == states) > least
