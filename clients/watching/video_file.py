"""Frames written to a video that plays however the program ends."""

from pathlib import Path
from typing import Self

import av
import numpy as np
from PIL import Image, ImageOps

from parkfed.errors import ParkfedError
from parkfed.frames import Pixels, size_wh_of

_FRAMES_A_SECOND = 10
# Fragments need no index at the end, which would grow in memory and be lost in a crash.
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
_ENCODER = {"preset": "veryfast", "tune": "zerolatency", "g": "50"}


class VideoFile:
    """An MP4 of the first frame's size. Later frames are fitted into that."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".mp4":
            raise ParkfedError(f"{path} is not an MP4 file's name. End it with .mp4.")
        if path.exists():
            raise ParkfedError(f"{path} exists, and is not overwritten. Choose another --video.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._file = path.open("xb", buffering=0)
        self._container = av.open(self._file, "w", "mp4", options=_FRAGMENTED)
        self._stream: av.VideoStream | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, self._container:
            if self._stream:
                self._container.mux(self._stream.encode(None))
        if self._stream is None:
            self._path.unlink()

    def write(self, pixels: Pixels) -> None:
        if self._stream is None:
            self._stream = self._container.add_stream("h264", _FRAMES_A_SECOND, _ENCODER)
            # H.264's colour planes are half the size, so the sides must be even.
            self._stream.width, self._stream.height = (n + n % 2 for n in size_wh_of(pixels))
        if size_wh_of(pixels) != (size_wh := (self._stream.width, self._stream.height)):
            pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), size_wh))
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
