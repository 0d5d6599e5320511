import pytest

from parkfed.clients.sources.masks import checked_masks, mask_region
from parkfed.errors import ParkfedError
from tests.clients.sources.footage import LEFT_HALF


@pytest.mark.parametrize("size_wh", [(64, 48), (333, 777)])
def test_a_mask_reaches_the_edges_at_any_size(size_wh):
    region = mask_region([[(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)]], size_wh)
    x, y = size_wh[0] // 2, size_wh[1] // 2
    assert region[y:, x:].all()
    assert not region[:y].any()
    assert not region[:, :x].any()


@pytest.mark.parametrize(
    ("masks", "share"),
    [
        ([LEFT_HALF, [(0, 0), (1, 0), (1, 0.5), (0, 0.5)]], 0.75),  # overlapping
        ([[(0, 0), (1, 0), (0, 0.5), (1, 0.5)]], 0.5),  # in reading order
        ([[(0, 0), (0, 0.5), (1, 0), (1, 0.5)]], 0.5),  # column by column
        ([[(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1), (0, 0)]], 0.75),  # an L
        ([[(0, 0), (1, 0), (0.25, 0.25), (0, 1)]], 0.25),  # a dart
    ],
)
def test_what_masks_cover(masks, share):
    assert mask_region(masks, (400, 400)).mean() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        ([(0, 0), (640, 0), (640, 480)], "in pixels. Divide"),
        ([(0, 0), (1.1, 0), (1, 1)], "outside the frame"),
        ([(0, 0), (1, 0), (1, float("nan"))], "outside the frame"),
        ([(0, 0), (1, 1)], "covers nothing"),
        ([(0, 0), (0.5, 0.5), (1, 1)], "covers nothing"),
        ([], "covers nothing"),
    ],
)
def test_a_mask_that_would_not_hide_what_was_meant_is_refused(polygon, message):
    with pytest.raises(ParkfedError, match=f"Mask 2 .*{message}"):
        checked_masks([LEFT_HALF, polygon])
