"""Frames that show a camera's whole view squeezed into another shape, as sub-streams do."""

from collections.abc import Callable

from parkfed.media.frames import Pixels, resize, size_wh_of

_ASPECT_TOLERANCE = 0.02
# Recorders' CIF, 2CIF, D1, 960H and "lite" sizes. Their pixels are not square by definition.
_SQUEEZED_SIZES = frozenset(
    {(width, height) for width in (352, 704, 720, 928, 960) for height in (240, 288, 480, 576)}
    | {(944, 1080), (960, 1080), (640, 720), (1280, 1440), (1296, 1944), (1920, 2160)}
)


def has_same_shape(size_wh: tuple[int, int], other_wh: tuple[int, int]) -> bool:
    return abs(size_wh[0] * other_wh[1] / (size_wh[1] * other_wh[0]) - 1) <= _ASPECT_TOLERANCE


def is_squeezed_size(size_wh: tuple[int, int]) -> bool:
    """Also for a camera on its side."""
    return size_wh in _SQUEEZED_SIZES or size_wh[::-1] in _SQUEEZED_SIZES


def in_shape_of(
    pixels: Pixels, shape_wh: tuple[int, int], is_same_view: Callable[[Pixels], bool] | None
) -> Pixels:
    """The frame stretched to that aspect ratio if it is that view squeezed, and else as it is.

    A crop has another shape too. Without `is_same_view`, only a standard size tells them apart.
    """
    width, height = size_wh = size_wh_of(pixels)
    if has_same_shape(size_wh, shape_wh):
        return pixels
    aspect = shape_wh[0] / shape_wh[1]
    stretched = resize(
        pixels, (max(width, round(height * aspect)), max(height, round(width / aspect)))
    )
    if is_same_view:
        return stretched if is_same_view(stretched) else pixels
    return stretched if is_squeezed_size(size_wh) and not is_squeezed_size(shape_wh) else pixels
