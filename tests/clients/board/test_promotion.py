import numpy as np
import pytest

from parkfed.clients.board import promotion
from parkfed.clients.board.board import Board
from parkfed.clients.board.promotion import consider, judge
from parkfed.clients.board.student_store import Index
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.clients.training.workspace import Plan
from parkfed.config.loading import changed
from parkfed.errors import ParkfedError
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.runtime.simulate import simulate
from parkfed.student.starting import starting_student

LEARNS = {
    "data.cameras": ["camera1"],
    "student.image_size": 256,
    "student.head_width": 16,
    "training.crop_size": 128,
    "training.batch_size": 4,
    "training.steps": 80,
    "labels.frames": 4,
}


@pytest.fixture(scope="module")
def offer(tiny, tmp_path_factory):
    """Offers a board a student that has learned, with its tensors changed by `spoil`."""
    simulate(recipe := changed(tiny, LEARNS), out := tmp_path_factory.mktemp("run"))
    trained = changed(recipe, {"student.weights": str(RunFolder.open(out).student_file("camera1"))})
    spec, weights = starting_student(trained.student, ["vehicle"], 0)
    plan = Plan(recipe=recipe, spec=spec, oracle_labels={}, unlabelled=0, base_digest="")
    dataset = load_dataset(recipe.data, recipe.classes)
    reference = {
        frame: dataset.truth("camera1").boxes[frame] for frame in dataset.cameras["camera1"].test
    }

    def offer(board, spoil=lambda name, tensor: tensor):
        spoiled = {name: spoil(name, tensor) for name, tensor in weights.items()}
        return consider(board.students, plan, spoiled, reference, "00001")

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


def test_the_watch_follows_a_promotion_and_a_rollback(board, offer):
    post, followed = WatchLoop(board), []
    for change in (offer, offer, lambda board: board.students.roll_back()):
        change(board)
        post.take_up_changes()
        followed.append(post.version)
    assert followed == [1, 2, 1]
    with pytest.raises(ParkfedError, match="no earlier student"):
        board.students.roll_back()


def test_no_run_undoes_a_rollback_until_it_is_released(board, offer):
    offer(board), offer(board), board.students.roll_back()
    held = offer(board)
    assert (held.promoted, "--release" in held.verdict) == (False, True)
    assert board.students.index().running.version.number == board.students.release() == 1
    assert offer(board).promoted
    with pytest.raises(ParkfedError, match="not rolled back"):
        board.students.release()


def test_a_rollback_by_an_earlier_release_is_held_too(board, offer):
    def as_it_was_stored():
        return Index.model_validate(board.students.index().model_dump(exclude={"held"}))

    offer(board), offer(board)
    assert not as_it_was_stored().held
    board.students.roll_back()
    assert as_it_was_stored().held


def test_a_typo_in_the_slots_is_reported_and_stops_no_promotion(board, offer):
    board.bundle.slots_file.write_text('{"format_version": 1,}')
    post = WatchLoop(board)
    offer(board)
    post.take_up_changes()
    assert (post.version, "slots.json" in board.faults.last().text) == (1, True)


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
