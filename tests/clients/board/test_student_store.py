from pathlib import Path

import pytest

from parkfed.clients.board.student_store import Index, StudentStore
from parkfed.errors import ParkfedError

STORED = StudentStore(Path(__file__).parents[2] / "stored/v1/board/state/students")


def promote(students):
    """Returns the version as it was recorded."""
    student = STORED.index().running
    student.version = student.version.model_copy(update={"number": students.index().next_number})
    students.record(student)
    return student.version


@pytest.fixture
def students(tmp_path):
    promote(students := StudentStore(tmp_path))
    promote(students)
    return students


def test_no_run_undoes_a_rollback_until_it_is_released(students):
    students.roll_back()
    held = promote(students)
    assert (held.promoted, "--release" in held.verdict) == (False, True)
    assert students.index().running.version.number == students.release() == 1
    assert promote(students).promoted
    with pytest.raises(ParkfedError, match="not rolled back"):
        students.release()


def test_a_rollback_by_an_earlier_release_is_held_too(students):
    def as_it_was_stored():
        return Index.model_validate(students.index().model_dump(exclude={"held"}))

    assert not as_it_was_stored().held
    students.roll_back()
    assert as_it_was_stored().held
