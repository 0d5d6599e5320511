"""Small pictures and videos, numbered by their brightness."""

import os

import av
import numpy as np

from parkfed.media.frames import encode_jpeg

LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


def numbered(number, size_wh=(64, 48)):
    return np.full((size_wh[1], size_wh[0], 3), 20 + 10 * number, np.uint8)


def number_of(frame):
    return round((frame.pixels[:, -8:].mean() - 20) / 10)


def jpeg(number, size_wh=(64, 48)):
    return encode_jpeg(numbered(number, size_wh))


def write_picture(path, number=0, mtime=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(number))
    if mtime is not None:
        os.utime(path, (mtime, mtime))


def write_video(path, rotation=0, size_wh=(64, 48)):
    """Twelve frames, four a second."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 4, {"crf": "10"})
        stream.width, stream.height = size_wh
        if rotation:
            stream.set_display_rotation(rotation)
        for number in range(12):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number, size_wh))))
        container.mux(stream.encode())
    return path


def has_only_its_left_half_black(frame):
    middle = frame.pixels.shape[1] // 2
    return not frame.pixels[:, :middle].any() and frame.pixels[:, middle + 1 :].all()
