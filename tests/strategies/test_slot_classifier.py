"""The slot classifier's tensors travel as the detector's do."""

import numpy as np
import pytest

from parkfed.config.recipe import Recipe, StrategyConfig
from parkfed.strategies.base import Round, Update, shared_tensors
from parkfed.strategies.registry import load_strategy
from parkfed.student.network import starting_slot_classifier
from parkfed.student.spec import StudentSpec
from parkfed.student.starting import with_slot_classifier
from parkfed.weights import flatten

LAYERS = {"backbone": ["conv"], "head": ["conv", "detect"]}
SPEC = StudentSpec(architecture=LAYERS, class_names=[], image_size=64, frozen_layers=2)
HEAD = {"model.2.cv2.weight": np.ones(3, np.float32)}
CLASSIFIER = starting_slot_classifier(0)


@pytest.mark.parametrize(
    ("strategy", "shared"),
    [
        ({"name": "fedavg"}, {*HEAD, *CLASSIFIER}),
        ({"name": "finetune"}, {*HEAD, *CLASSIFIER}),
        ({"name": "local"}, set()),
        ({"name": "fedbn"}, {*HEAD, *(name for name in CLASSIFIER if ".bn." not in name)}),
        ({"name": "fedper", "shared": ["head"]}, set(HEAD)),
        ({"name": "fedper", "shared": ["slots"]}, set(CLASSIFIER)),
    ],
)
def test_what_is_shared(strategy, shared):
    loaded = load_strategy(StrategyConfig(**strategy))
    assert set(shared_tensors(loaded, SPEC, HEAD | CLASSIFIER)) == shared


@pytest.mark.parametrize("name", ["fedavg", "fedavgm", "fedadam", "median", "trimmed-mean"])
def test_a_round_moves_it_the_way_that_the_cameras_did(name):
    start = HEAD | CLASSIFIER
    trained = {name: tensor + np.float32(0.01) for name, tensor in start.items()}
    updates = [Update(camera, 1, start, trained) for camera in "abc"]
    strategy = load_strategy(StrategyConfig(name=name))
    model = strategy.aggregate(Round(1, dict.fromkeys("abc", start), updates))["a"]
    assert all((model[name] > tensor).all() for name, tensor in CLASSIFIER.items())


def test_a_starting_student_keeps_gains_or_loses_its_classifier_as_the_recipe_asks():
    def start(weights, wanted):
        recipe = Recipe(seed=1, student={"slot_classifier": wanted})
        return with_slot_classifier((SPEC, weights), recipe)[1]

    assert start(HEAD | CLASSIFIER, wanted=False).keys() == HEAD.keys()
    assert start(HEAD, wanted=True).keys() == {*HEAD, *CLASSIFIER}
    kept = start(HEAD | CLASSIFIER, wanted=True)
    assert np.array_equal(flatten({name: kept[name] for name in CLASSIFIER}), flatten(CLASSIFIER))
