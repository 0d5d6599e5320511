import time
from contextlib import contextmanager

import numpy as np
import pytest

from parkfed.clients.board.board import Board
from parkfed.clients.sources.source import Frame
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.config.loading import changed
from parkfed.orchestrator.oracle.auth import OracleAuth
from tests.clients.labelling.painted_cars import paint, rows_of_cars, served

CARS = rows_of_cars(60, 4, 3)
SIDEWAYS = np.ascontiguousarray(np.rot90(paint(CARS, (400, 300))))


@pytest.fixture
def fleet(make_fleet):
    return make_fleet()


@pytest.fixture
def board(fleet):
    return Board(fleet.bundle("north").folder)


@contextmanager
def oracle_of(fleet):
    auth = OracleAuth(fleet.credentials, lambda: fleet.manifest().roster, 100)
    with served(changed(fleet.manifest().recipe, {"oracle.runtime": "torch"}), auth=auth) as recipe:
        yield recipe


def stored(board, pixels):
    time.sleep(0.002)  # a frame's name counts milliseconds
    return board.store.add(Frame(pixels, time.time()), "lessons")


def test_a_view_is_kept_for_new_frames_and_while_the_oracle_is_away(fleet, board):
    frame = stored(board, SIDEWAYS)
    with oracle_of(fleet) as recipe:
        first = board.ask_oracle([frame], recipe)
        later = board.ask_oracle([stored(board, SIDEWAYS // 8 * 7)], recipe)
    away = Board(board.bundle.folder).ask_oracle([frame, stored(board, SIDEWAYS // 2)], recipe)
    assert first.view.quarter_turns == 3
    assert first.view == later.view == away.view
    assert later.calls == 1
    assert (len(away.labels[frame]), away.unanswered) == (len(CARS), 1)


def test_a_camera_that_was_turned_fits_its_view_again(fleet, board):
    frames = [stored(board, SIDEWAYS)]
    with oracle_of(fleet) as recipe:
        board.ask_oracle(frames, recipe)
        ViewAlignment(last_turned=time.time() + 0.001).write(board.alignment_file)
        frames.append(stored(board, paint(CARS, (400, 300))))
        answers = board.ask_oracle(frames, recipe)
    assert answers.view.quarter_turns == 0
    assert len(answers.labels[frames[-1]]) == len(CARS)


def test_an_empty_car_park_does_not_leave_the_teacher_blind(fleet, board):
    with oracle_of(fleet) as recipe:
        assert board.ask_oracle([stored(board, SIDEWAYS * 0)], recipe).view.teacher_is_blind
        assert not board.ask_oracle([stored(board, SIDEWAYS)], recipe).view.teacher_is_blind
