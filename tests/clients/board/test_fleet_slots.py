import shutil

import numpy as np
import pytest

from parkfed.clients.board.board import Board
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.protocol.bundle import Bundle
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots

TRIANGLE = np.float32([[0, 0], [9, 0], [9, 9]])


def slots_at(size_wh=(640, 480), **lefts):
    return Slots({name: TRIANGLE + left for name, left in lefts.items()}, size_wh)


def lefts_in(file):
    return {name: outline[0, 0] for name, outline in read_slots(file).outlines.items()}


@pytest.fixture
def on_board(tmp_path):
    return Bundle(tmp_path / "board")


@pytest.fixture
def ship(make_fleet, tmp_path, on_board):
    """Runs `init` with these slots, copies the bundle, and starts the board. Gives its error."""

    def ship(slots):
        write_slots(tmp_path / "north.json", slots)
        fleet = make_fleet(cameras={"north": {"source": "/frames", "slots": "north.json"}})
        shutil.copytree(fleet.bundle("north").folder, on_board.folder, dirs_exist_ok=True)
        WatchLoop(board := Board(on_board.folder)).take_up_changes()
        return board.faults.last()

    return ship


@pytest.mark.parametrize(
    ("corrected", "fleet_s", "result", "conflict"),
    [
        ({"A": 5, "B": 2}, {"A": 1, "B": 2}, {"A": 5, "B": 2}, False),
        ({"A": 1, "B": 2}, {"A": 7, "C": 3}, {"A": 7, "C": 3}, False),
        ({"A": 5, "B": 2}, {"A": 1, "B": 6, "C": 3}, {"A": 5, "B": 6, "C": 3}, False),
        ({"A": 1, "D": 4}, {"B": 2, "C": 3}, {"C": 3, "D": 4}, False),
        ({"A": 5, "B": 2}, {"A": 7, "B": 6}, {"A": 5, "B": 6}, True),
        ({"A": 5, "B": 2}, {"B": 2}, {"A": 5, "B": 2}, True),
    ],
)
@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_each_side_s_changes_survive_a_copy(
    ship, on_board, tmp_path, corrected, fleet_s, result, conflict, by_an_earlier_release
):
    ship(slots_at(A=1, B=2))
    if by_an_earlier_release:
        on_server = Bundle(tmp_path / "fleet/bundles/north")
        on_server.fleet_slots_file.rename(on_server.slots_file)
        on_board.fleet_slots_file.unlink()
        shutil.rmtree(on_board.state)
    write_slots(on_board.slots_file, slots_at(**corrected))
    for _ in range(2):
        fault = ship(slots_at(**fleet_s))
        assert lefts_in(on_board.slots_file) == result
        assert lefts_in(on_board.fleet_slots_file) == fleet_s
        assert bool(fault and "as they are here: A." in fault.text) == conflict


def test_slots_found_on_the_board_at_another_size_stay_until_they_are_deleted(ship, on_board):
    ship(slots_at(A=1))
    write_slots(on_board.slots_file, slots_at((320, 240), B=2))
    assert "delete" in ship(slots_at(A=3)).text
    assert lefts_in(on_board.slots_file) == {"B": 2}
    on_board.slots_file.unlink()
    ship(slots_at(A=3))
    assert lefts_in(on_board.slots_file) == {"A": 3}


def test_without_the_slots_that_it_was_first_given_a_board_keeps_its_own(ship, on_board):
    write_slots(on_board.slots_file, slots_at(A=5))
    assert "here: A, B." in ship(slots_at(A=1, B=2)).text
    assert lefts_in(on_board.slots_file) == {"A": 5}
