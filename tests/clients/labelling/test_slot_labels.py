import numpy as np
import pytest

from parkfed.clients.labelling.slot_labels import combined_log_odds

SHAPE = (12, 20)  # frames, slots
TAKEN = np.random.default_rng(0).random(SHAPE) < 0.6
ALL_SEEN = np.ones(SHAPE, bool)
BOX, NO_BOX, SURE = 3.3, -2, 5  # log-odds
A_CAR, A_GAP = (tuple(np.argwhere(state == TAKEN)[0]) for state in (True, False))


def evidence(taken=TAKEN, recall=1):
    """Of a detector that finds that share of the cars, and a slot teacher that is right."""
    rng = np.random.default_rng(1)
    detector = np.where(taken & (rng.random(SHAPE) < recall), BOX, NO_BOX)
    features = rng.normal(0, 0.2, (*SHAPE, 8))
    features[..., 0] += taken
    return [each.astype(np.float32) for each in (detector, np.where(taken, SURE, -SURE), features)]


@pytest.mark.parametrize("recall", [0, 0.3, 0.5, 0.75, 0.95, 1])
def test_cars_that_the_detector_misses_are_taken_by_the_slot_teacher(recall):
    assert np.array_equal(combined_log_odds(*evidence(recall=recall), ALL_SEEN) > 0, TAKEN)


@pytest.mark.parametrize("recall", [0, 0.5, 1])
@pytest.mark.parametrize("state", [True, False], ids=["always full", "always empty"])
def test_a_car_park_that_never_changes(state, recall):
    log_odds = combined_log_odds(*evidence(np.full(SHAPE, state), recall), ALL_SEEN)
    assert set((log_odds > 0).ravel()) == {state}


def test_the_slot_teacher_does_not_veto_a_sure_box():
    detector, teacher, features = evidence()
    teacher[A_CAR], features[A_CAR][0] = -SURE, 0.5  # half hidden by a tree
    assert combined_log_odds(detector, teacher, features, ALL_SEEN)[A_CAR] > 0


@pytest.mark.parametrize("place", [A_CAR, A_GAP], ids=["taken", "free"])
def test_a_doubtful_slot_is_judged_by_those_that_look_like_it(place):
    detector, teacher, features = evidence(recall=0)
    teacher[place] *= -0.05
    assert (combined_log_odds(detector, teacher, features, ALL_SEEN)[place] > 0) == TAKEN[place]


def test_what_is_said_of_hidden_slots_changes_no_other_label():
    is_seen = ALL_SEEN.copy()
    is_seen[:, :8] = False
    detector, teacher, features = evidence()
    before = combined_log_odds(detector, teacher, features, is_seen)
    detector[~is_seen], teacher[~is_seen] = NO_BOX, SURE
    after = combined_log_odds(detector, teacher, features, is_seen)
    np.testing.assert_allclose(after[is_seen], before[is_seen], atol=1e-4)


def test_frames_in_which_nothing_is_seen_give_finite_labels():
    assert np.isfinite(combined_log_odds(*evidence(), ~ALL_SEEN)).all()
