import pytest

from parkfed.clients.sources.masks import Masks
from parkfed.errors import ParkfedError
from tests.clients.sources.footage import LEFT_HALF, numbered


@pytest.mark.parametrize("size_wh", [(64, 48), (333, 777)])
def test_a_mask_reaches_the_edges_at_any_size(size_wh):
    pixels = numbered(1, size_wh)
    masked = Masks([[(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)]]).black_out(pixels)
    x, y = size_wh[0] // 2, size_wh[1] // 2
    assert not masked[y:, x:].any()
    assert masked[:y].all()
    assert masked[:, :x].all()
    assert pixels.all()


def test_where_masks_overlap_is_black_too():
    masked = Masks([LEFT_HALF, [(0, 0), (1, 0), (1, 0.5), (0, 0.5)]]).black_out(numbered(1))
    assert not masked[:24, :32].any()


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        ([(0, 0), (640, 0), (640, 480)], "outside the frame"),
        ([(0, 0), (1, 0), (1, float("nan"))], "outside the frame"),
        ([(0, 0), (1, 1)], "covers nothing"),
        ([(0, 0), (0.5, 0.5), (1, 1)], "covers nothing"),
        ([], "covers nothing"),
    ],
)
def test_a_mask_that_would_not_hide_what_was_meant_is_refused(polygon, message):
    with pytest.raises(ParkfedError, match=f"Mask 2 .*{message}"):
        Masks([LEFT_HALF, polygon])
