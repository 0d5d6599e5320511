import pytest

from parkfed.orchestrator.status.records import Records
from parkfed.orchestrator.status.timeline import Span, read_timeline
from tests.orchestrator.status.made_up import Clock, report


@pytest.fixture
def timeline_of(tmp_path):
    """Four columns of two minutes, from a report or None for each minute."""

    def timeline_of(reports):
        clock = Clock()
        records = Records(tmp_path / "records.db", clock)
        for each in reports:
            if each:
                records.add("north", each)
            clock.now += 60
        return read_timeline(records, "north", Span(2, 4, "%M"))

    return timeline_of


def test_minutes_with_no_report_are_never_free(timeline_of):
    minutes = ["FFFT", "FTTT", None, None, "FFFF", None, "????", "????"]
    timeline = timeline_of([slots and report(slots) for slots in minutes])
    assert timeline.layers == {
        "unknown": [4, 0, 4, 4],
        "taken": [4, 0, 2, 0],
        "free": [2, 0, 2, 0],
    }
    assert 'd="M0 100V50h1V100h1V50h1V100h1V100Z" class="free"' in timeline.drawing()


def test_without_slots_it_counts_vehicles_and_0_differs_from_unknown(timeline_of):
    timeline = timeline_of([report(count=count) for count in (2, 4, 0, 0, None, None, 1, None)])
    assert timeline.layers == {"counted": [4, 4, 0, 4], "vehicles": [3, 0, 0, 1]}
    assert (timeline.top, timeline.unit) == (4, "vehicles")


def test_with_no_report_nothing_is_drawn(timeline_of):
    assert timeline_of([]).top == 0
