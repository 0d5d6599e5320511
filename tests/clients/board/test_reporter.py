from datetime import UTC, datetime

from parkfed.clients.board.board import Board
from parkfed.clients.board.reporter import Reporter
from parkfed.clients.board.spot_checks import CheckLog
from parkfed.clients.board.student_store import StoredStudent
from parkfed.clients.board.watch_loop import WatchLoop
from parkfed.config.recipe import StudentConfig
from parkfed.protocol.reports import StudentVersion
from parkfed.student.spec import StudentCard


def test_a_camera_says_why_it_has_no_student_until_it_has_one(make_fleet):
    board = Board(make_fleet().bundle("north").folder)
    reporter = Reporter(board, WatchLoop(board), CheckLog())
    card = StudentCard(class_names=["car"], image_size=320, stride=16)
    faults = [reporter._describe().fault]
    for number, promoted in enumerate([False, True, False], 1):
        version = StudentVersion(
            number=number,
            created=datetime.now(UTC),
            run="1",
            promoted=promoted,
            agreement=0,
            verdict="It saw no car.",
        )
        board.students.record(
            StoredStudent(version=version, card=card, config=StudentConfig(), base_digest="")
        )
        faults.append(reporter._describe().fault)
    assert faults == [None, "It has not learned. It saw no car.", None, None]
