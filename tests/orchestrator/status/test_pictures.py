import pytest

from parkfed.orchestrator.status.pictures import may_keep_picture, shared_pictures
from parkfed.orchestrator.status.records import Records
from tests.orchestrator.status.made_up import report

WINDOW, DOOR = [[0, 0], [0.5, 0], [0, 0.5]], [[1, 1], [0.5, 1], [1, 0.5]]
PICTURE = b"an open window" * 1000


@pytest.fixture
def fleet_with(make_fleet):
    return lambda *masks: make_fleet(
        cameras={"north": {"source": "/a", "share_pictures": True, "masks": list(masks)}}
    )


def is_stored(fleet):
    return any(PICTURE[:99] in file.read_bytes() for file in fleet.path.glob("records.db*"))


def test_a_new_mask_in_the_fleet_file_deletes_the_picture_with_no_server_running(fleet_with):
    records = Records((fleet := fleet_with(DOOR)).records_file)
    records.add("north", report(picture=PICTURE, masks=[DOOR]))
    fleet_with(DOOR)
    assert (list(shared_pictures(fleet, records)), is_stored(fleet)) == (["north"], True)
    fleet_with(DOOR, WINDOW)
    assert not is_stored(fleet)


def test_a_new_mask_on_the_board_deletes_the_picture(fleet_with):
    records = Records((fleet := fleet_with()).records_file)
    records.add("north", report(picture=PICTURE))
    records.add("north", report(masks=[WINDOW]))
    assert not is_stored(fleet)


@pytest.mark.parametrize(
    ("on_the_board", "is_kept"), [([], False), ([DOOR], False), ([DOOR, WINDOW], True)]
)
def test_no_picture_is_kept_until_the_board_has_every_mask(fleet_with, on_the_board, is_kept):
    settings = fleet_with(WINDOW).settings().cameras["north"]
    assert may_keep_picture(settings, report(masks=on_the_board)) == is_kept
