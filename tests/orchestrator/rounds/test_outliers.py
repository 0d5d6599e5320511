from dataclasses import replace

import numpy as np
import pytest

from parkfed.config.recipe import Recipe
from parkfed.orchestrator.rounds.outliers import OutlierScreen
from parkfed.strategies.base import Update

RECIPE = {"training": {"steps": 30, "learning_rate": 0.004}, "federation": {"rounds": 6}}
WEIGHT, MEAN, VARIANCE = "head.weight", "head.running_mean", "head.running_var"
SLOTS = "slots.weight"
START = {
    WEIGHT: np.zeros(90_000, np.float32),
    MEAN: np.zeros(64, np.float32),
    VARIANCE: np.ones(64, np.float32),
    SLOTS: np.zeros(500, np.float32),
}


def honest(count):
    """As real ones do, they agree a little, and move each weight by about 0.02."""
    rng = np.random.default_rng(0)
    common = {name: rng.normal(size=tensor.shape) for name, tensor in START.items()}

    def trained(name):
        change = 0.4 * common[name] + rng.normal(size=START[name].shape)
        return np.float32(START[name] + (0.02 if name in (WEIGHT, SLOTS) else 0.2) * change)

    return [
        Update(f"c{n}", 16, START, {name: trained(name) for name in START}) for n in range(count)
    ]


def altered(update, name, change):
    return replace(
        update, weights=update.weights | {name: np.float32(change(update.weights[name]))}
    )


def judge(updates, round=1, distrusted=(), start=START, latecomers=(), **training):
    recipe = Recipe.model_validate(RECIPE | {"training": RECIPE["training"] | training})
    cameras = [update.camera for update in updates]
    screen = OutlierScreen(recipe, lambda name: name.split(".")[0], start, cameras, latecomers)
    return screen.judge(round, updates, distrusted)


def assert_untouched(verdict, updates):
    assert (verdict.left_out, verdict.distrusted) == ({}, set())
    for judged, update in zip(verdict.updates, updates, strict=True):
        np.testing.assert_equal(judged.weights, update.weights)


def noise(tensor):
    return np.random.default_rng(1).normal(0, tensor.std(), tensor.shape)


@pytest.mark.parametrize("count", [2, 3, 9])
def test_honest_updates_are_untouched(count):
    assert_untouched(judge(updates := honest(count)), updates)


@pytest.mark.parametrize("count", [2, 3, 9])
@pytest.mark.parametrize("round", [1, 5])
@pytest.mark.parametrize(
    ("name", "change", "blamed"),
    [
        (WEIGHT, lambda tensor: -10 * tensor, "weights (head)"),
        (WEIGHT, lambda tensor: 1e38 * tensor, "weights (head)"),
        (WEIGHT, lambda tensor: 10 * noise(tensor), "weights (head)"),
        (WEIGHT, lambda tensor: np.r_[5, tensor[1:]], "weights (head)"),
        (SLOTS, lambda tensor: 10 * tensor, "weights (slots)"),
        (MEAN, lambda tensor: tensor + 100, "BatchNorm statistics (head)"),
        (VARIANCE, lambda tensor: 0 * tensor, "BatchNorm statistics (head)"),
        (VARIANCE, lambda tensor: np.r_[1e9, tensor[1:]], "BatchNorm statistics (head)"),
    ],
)
def test_an_outsized_change_is_left_out(count, round, name, change, blamed):
    first, *others = honest(count)
    verdict = judge([altered(first, name, change), *others], round)
    assert blamed in verdict.left_out.pop("c0")
    assert_untouched(verdict, others)


@pytest.mark.parametrize(("factor", "latecomers"), [(4, ()), (20, ["c0"])])
def test_a_large_change_is_shrunk_to_the_usual_size(factor, latecomers):
    first, *others = honest(3)
    large = altered(first, WEIGHT, lambda tensor: factor * tensor)
    shrunk = judge([large, *others], latecomers=latecomers).updates[0].weights
    assert shrunk[WEIGHT].std() == pytest.approx(first.weights[WEIGHT].std(), rel=0.15)
    np.testing.assert_equal(shrunk[SLOTS], first.weights[SLOTS])


@pytest.mark.parametrize("count", [3, 9])
@pytest.mark.parametrize("change", [np.negative, noise])
def test_a_first_update_that_goes_its_own_way_is_left_out_until_it_agrees(count, change):
    first, *others = honest(count)
    updates = [altered(first, WEIGHT, change), *others]
    distrusted = judge(updates).distrusted
    assert distrusted == {"c0"}
    assert list(judge(updates, 2, distrusted).left_out) == ["c0"]
    assert_untouched(judge([first, *others], 2, distrusted), [first, *others])


def test_a_camera_that_turns_hostile_early_in_a_run_is_left_out():
    first, *others = honest(3)
    assert list(judge([altered(first, WEIGHT, np.negative), *others], 3).left_out) == ["c0"]


def test_of_two_that_oppose_each_other_neither_is_believed():
    first, second = honest(2)
    verdict = judge([altered(first, WEIGHT, np.negative), second])
    assert (verdict.distrusted, verdict.left_out) == ({"c0", "c1"}, {})


@pytest.mark.parametrize("when", [{"round": 4}, {"start": START | {VARIANCE: START[VARIANCE] / 2}}])
def test_an_unlike_camera_may_oppose_the_others_once_the_student_has_learned(when):
    first, *others = honest(3)
    updates = [altered(first, WEIGHT, np.negative), *others]
    assert_untouched(judge(updates, **when), updates)


def test_a_camera_cannot_get_another_left_out_by_barely_moving():
    first, second = honest(2)
    updates = [altered(first, WEIGHT, lambda tensor: tensor / 1000), second]
    assert_untouched(judge(updates), updates)


def test_cameras_without_slots_do_not_count_against_the_one_with_them():
    first, *others = honest(4)
    updates = [altered(first, SLOTS, lambda tensor: 10 * tensor)]
    updates += [altered(each, SLOTS, np.zeros_like) for each in others]
    assert_untouched(judge(updates), updates)


def test_under_epochs_a_camera_with_more_labels_may_go_further():
    first, *others = honest(3)
    updates = [altered(first, WEIGHT, lambda tensor: 8 * tensor)]
    updates += [replace(each, examples=2) for each in others]
    assert_untouched(judge(updates, epochs=60), updates)


def test_no_camera_counts_for_more_frames_than_the_recipe_labels():
    first, second = honest(2)
    verdict = judge([replace(first, examples=10**9), replace(second, examples=1)])
    assert [update.examples for update in verdict.updates] == [Recipe().labels.frames, 1]
