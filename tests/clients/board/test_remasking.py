import json
import os
import shutil
from pathlib import Path

import cv2
import pytest
from PIL import Image
from typer.testing import CliRunner

from parkfed.clients.board.board import Board
from parkfed.clients.board.remasking import apply_new_masks
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.clients.sources.masks import black_out, mask_region
from parkfed.clients.sources.source import Frame
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.commands.main import app
from parkfed.media.frames import read_frame
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.files import digest
from tests.clients.sources.turning import SIZE_WH, WINDOW, black_share, view, window_pixels

STORED_BOARD = Path(__file__).parents[2] / "stored/v1/board"


@pytest.fixture
def board_with(make_fleet, tmp_path):
    """A board with these masks, whose camera now shows these pixels."""

    def board_with(masks, pixels=None):
        if pixels is not None:
            Image.fromarray(pixels).save(tmp_path / "now.png")
        camera = {"source": str(tmp_path / "now.png"), "masks": json.loads(json.dumps(masks))}
        return Board(make_fleet(cameras={"north": camera}).bundle("north").folder)

    return board_with


def stored(board, *pictures):
    frames = (Frame(pixels, number, f"{number}") for number, pixels in enumerate(pictures))
    return [board.store.add(frame, "lessons") for frame in frames]


@pytest.mark.parametrize("is_on", [True, False], ids=["turned while off", "camera away"])
def test_a_new_mask_is_placed_on_each_stored_frame(board_with, is_on):
    board = board_with([])
    apply_new_masks(board)
    files = stored(board, view(site=1), view(0.2), view(0.1, 0.1), view(-0.1 * is_on))
    os.utime(files[1], (age := files[1].stat().st_mtime - 1000, age))
    leftovers = [
        board.store.label_folder / "oracle" / f"{digest(files[1])}.json",
        board.bundle.state / "runs/1/plan.json",
        board.bundle.folder / "slots.jpg",
    ]
    for file in leftovers:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    apply_new_masks(board := board_with([WINDOW], view() if is_on else None))
    assert board.store.all_frames() == files[1:]
    for pixels in map(read_frame, files[1:]):
        assert (window_pixels(pixels), black_share(pixels) < 0.15) == (0, True)
    assert files[1].stat().st_mtime == pytest.approx(age, abs=1)
    assert not any(file.exists() for file in leftovers)

    before = list(map(digest, files[1:]))
    apply_new_masks(board)
    assert list(map(digest, files[1:])) == before


def test_a_mask_that_an_earlier_release_left_behind_catches_up(board_with):
    board, still = board_with([WINDOW]), mask_region([WINDOW], SIZE_WH)
    before, after = stored(board, black_out(view(), still), black_out(view(0.2), still))
    (board.store.folder / "masks.json").write_text(json.dumps([WINDOW]))
    untouched = digest(before)
    apply_new_masks(board)
    assert (digest(before), window_pixels(read_frame(after))) == (untouched, 0)
    (watch_loop := WatchLoop(board))._see(Frame(view(0.2), 9))
    assert window_pixels(watch_loop.view.frame.pixels) == 0


def test_in_a_strange_view_only_the_operator_gets_a_picture_until_they_confirm(
    board_with, tmp_path
):
    def run(*options):
        result = CliRunner().invoke(app, ["masks", str(board.bundle.folder), *map(str, options)])
        assert result.exit_code == 0, result.exception

    watch_loop = WatchLoop(board := board_with([WINDOW], view()))
    watch_loop._see(Frame(view(), 0, "first"))
    run("--out", tmp_path / "placed.jpg")
    assert black_share(read_frame(tmp_path / "placed.jpg")) > 0.02

    board_with([WINDOW], strange := view(site=1))
    observation = watch_loop._see(Frame(strange, 1, "second"))
    assert (observation.picture_state, "parkfed masks" in observation.fault) == ("ok", True)
    assert (watch_loop.view, board.store.count()) == (None, 1)
    run("--out", tmp_path / "strange.jpg")
    assert window_pixels(read_frame(tmp_path / "strange.jpg")) > 10_000
    assert WatchLoop(board)._see(Frame(strange, 2, "third")).fault

    run("--confirm")
    assert not WatchLoop(board)._see(Frame(strange, 3, "fourth")).fault
    assert board.store.count() == 2


def test_a_new_mask_is_taken_out_of_the_slots_views(board_with):
    board = board_with([], view())
    (alignment := ViewAlignment()).locate(view(0.2))
    alignment.write(board.alignment_file)
    apply_new_masks(board_with([WINDOW]))
    views = ViewAlignment.read(board.alignment_file).tracker.views
    assert [each.edges.directions[72:120, 32:80].any() for each in views] == [True, False]
    assert [each.edges.directions[72:120, 96:144].any() for each in views] == [False, True]


def test_a_new_mask_is_taken_out_of_the_view_of_a_student_from_before_a_turn(board_with):
    board = board_with([], view())
    shutil.copytree(STORED_BOARD / "state/students", board.bundle.state / "students")
    file = board.students.view_reference_file(1)
    ViewReference.learn(stored(board, view(0.2), view(0.2))).write(file)
    apply_new_masks(board_with([WINDOW]))
    pattern = cv2.resize(ViewReference.read(file).pattern, (100, 100))
    assert (pattern[30:50, 10:25].any(), pattern[70:].any()) == (False, True)


def test_a_new_mask_is_taken_out_of_the_views_with_no_camera_and_no_frame(board_with):
    board = board_with([])
    shutil.copytree(STORED_BOARD / "state/students", board.bundle.state / "students")
    file = board.students.view_reference_file(1)
    ViewReference.learn(expired := stored(board, view(), view())).write(file)
    board.store.delete(expired)
    (alignment := ViewAlignment()).locate(view())
    alignment.write(board.alignment_file)

    apply_new_masks(board_with([WINDOW]))
    pattern = cv2.resize(ViewReference.read(file).pattern, (100, 100))
    assert (pattern[30:50, 30:45].any(), pattern[70:].any()) == (False, True)
    (kept,) = ViewAlignment.read(board.alignment_file).tracker.views
    assert not kept.edges.directions[72:120, 96:144].any()
