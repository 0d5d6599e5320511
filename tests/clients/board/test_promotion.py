from dataclasses import replace

import numpy as np
import pytest

from parkfed.clients.board import promotion
from parkfed.clients.board.board import Board
from parkfed.clients.board.promotion import Candidate, consider, judge
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.clients.labelling.targets import SlotTargets, Targets
from parkfed.clients.training.finishing import Finished
from parkfed.clients.training.workspace import Plan
from parkfed.config.loading import changed, load_recipe
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.slots.classifier import SlotClassifier
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.student.split import SplitStudent
from parkfed.student.starting import starting_student
from tests.learned import learned_run


@pytest.fixture(scope="module")
def run(tiny_recipe_file, tmp_path_factory):
    return RunFolder.open(learned_run(tiny_recipe_file, tmp_path_factory))


@pytest.fixture(scope="module")
def classifier(run):
    return SlotClassifier.read(run.classifier_file("camera1"))


@pytest.fixture(scope="module")
def offer(run, classifier):
    """Offers a board a student that has learned, with its detector's tensors changed by `spoil`."""
    recipe, slots = run.recipe(), read_slots(run.slots_file("camera1"))
    trained = changed(recipe, {"student.weights": str(run.student_file("camera1"))})
    spec, weights = starting_student(trained.student, ["vehicle"], 0)
    plan = Plan(recipe=recipe, spec=spec, oracle_labels={}, unlabelled=0, base_digest="")
    finished = Finished(SplitStudent(spec, weights, choose_device("cpu")), slots, None, classifier)
    dataset = load_dataset(recipe.data, recipe.classes)
    truth, held_out = dataset.truth("camera1"), Targets({}, {})
    for frame in dataset.cameras["camera1"].test:
        states = truth.occupancy[frame]
        outlines, log_odds = map(slots.outlines.get, states), np.where([*states.values()], 9, -9)
        held_out.boxes[frame] = truth.boxes[frame]
        held_out.slots[frame] = SlotTargets.of(list(outlines), log_odds, list(states))

    def offer(board, spoil=lambda name, tensor: tensor, **changes):
        spoiled = {name: spoil(name, tensor) for name, tensor in weights.items()}
        candidate = Candidate(plan, spoiled, replace(finished, **changes), None)
        return consider(board.students, candidate, held_out, "00001")

    return offer


@pytest.fixture
def board(make_fleet, monkeypatch):
    monkeypatch.setattr(promotion, "FORMATS", {})  # the fleet's own test exports
    return Board(make_fleet().bundle("north").folder)


def shifted_scores(by):
    return lambda name, tensor: (
        tensor + by if ".cv3." in name and name.endswith(".2.bias") else tensor
    )


def scrambled(name, tensor):
    return np.random.default_rng(0).permuted(tensor) if name.endswith("conv.weight") else tensor


@pytest.mark.parametrize("spoil", [shifted_scores(-9), shifted_scores(9), scrambled])
def test_a_bad_student_is_never_promoted(board, offer, spoil):
    assert not offer(board, spoil).promoted
    assert offer(board).promoted
    assert not offer(board, spoil).promoted
    assert board.students.index().running.version.number == 2
    assert [board.students.student_file(n).exists() for n in (1, 2, 3)] == [False, True, False]


def with_output(classifier, times=1, plus=0):
    weight, bias = (times * classifier.weights[f"output.{name}"] for name in ("weight", "bias"))
    return SlotClassifier(
        classifier.weights | {"output.weight": weight, "output.bias": bias + plus}
    )


@pytest.mark.parametrize(
    ("times", "plus"),
    [(-9, 0), (0, -99), (0, 99)],
    ids=["reversed", "always free", "always taken"],
)
def test_a_student_with_a_broken_classifier_is_never_promoted(
    board, offer, classifier, times, plus
):
    broken = with_output(classifier, times, plus)
    assert not offer(board, classifier=broken).promoted
    assert offer(board).promoted
    assert not offer(board, classifier=broken).promoted


def test_a_student_that_has_not_learned_is_not_promoted_and_the_verdict_says_why(board, offer):
    version = offer(board, problem="It saw no car.")
    assert (version.promoted, version.verdict) == (False, "It saw no car.")


def test_the_classifier_is_promoted_and_rolled_back_with_its_detector(board, offer, classifier):
    def running_bias():
        return board.analyser().classifier.weights["output.bias"]

    second = with_output(classifier, plus=1e-4)
    offer(board), offer(board, classifier=second)
    assert running_bias() == second.weights["output.bias"]
    board.students.roll_back()
    assert running_bias() == classifier.weights["output.bias"] != second.weights["output.bias"]


def test_where_cars_stand_is_kept_for_slots_that_a_turn_has_moved(board, tiny_recipe_file):
    recipe, square = load_recipe(tiny_recipe_file), np.float32([[0, 0], [9, 0], [9, 9], [0, 9]])
    drawn = Slots({"A": square}, (64, 48))
    moved = Slots({"A": square + 5}, (64, 48), cars={"A": np.float32([0, -1, 1, 1])})
    spec, weights = starting_student(recipe.student, ["vehicle"], 0)
    plan = Plan(recipe=recipe, spec=spec, oracle_labels={}, unlabelled=0, base_digest="")
    finished = Finished(SplitStudent(spec, weights, choose_device("cpu")), moved, None)
    promotion._write(board.students, 1, Candidate(plan, weights, finished, None, drawn))
    assert list(drawn.with_cars_of(read_slots(board.students.slots_file(1))).cars) == ["A"]


def test_the_watch_follows_a_promotion_and_a_rollback(board, offer):
    watch_loop, followed = WatchLoop(board), []
    for change in (offer, offer, lambda board: board.students.roll_back()):
        change(board)
        watch_loop.take_up_changes()
        followed.append(watch_loop.version)
    assert followed == [1, 2, 1]
    with pytest.raises(ParkfedError, match="no earlier student"):
        board.students.roll_back()


def test_a_typo_in_the_slots_is_reported_and_stops_no_promotion(board, offer):
    board.bundle.slots_file.write_text('{"format_version": 1,}')
    watch_loop = WatchLoop(board)
    offer(board)
    watch_loop.take_up_changes()
    assert (watch_loop.version, "slots.json" in board.faults.last().text) == (1, True)


def test_a_promotion_that_is_cut_short_changes_nothing(board, offer, monkeypatch):
    offer(board)
    monkeypatch.setattr(promotion, "_export", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        offer(board)
    assert [version.number for version in board.students.index().versions] == [1]


@pytest.mark.parametrize(
    ("score", "rival", "boxes", "promoted"),
    [
        (0.9, 0.9, 9, True),
        (0.89, 0.9, 9, False),
        (0.6, None, 9, True),
        (0.1, 0, 9, False),
        (1, None, 0, False),
    ],
)
def test_the_verdict(score, rival, boxes, promoted):
    assert judge(score, rival, boxes)[0] == promoted
