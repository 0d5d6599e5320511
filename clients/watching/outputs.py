"""Where `parkfed watch` sends its observations: standard output, MQTT, pictures and a video."""

import json
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Self

import av
import numpy as np
from PIL import Image, ImageOps

from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.annotation import annotate
from parkfed.clients.watching.mqtt import MqttPublisher
from parkfed.clients.watching.observation import Observation
from parkfed.config.watch import DISCOVERY_PREFIX
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, encode_jpeg, size_wh_of
from parkfed.progress import print_line
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically

_FRAMES_A_SECOND = 10
# Fragments need no index at the end, which would grow in memory and be lost in a crash.
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
_ENCODER = {"preset": "veryfast", "tune": "zerolatency", "g": "50"}


class PictureFolder:
    """The numbers go on from those that are there, so nothing is overwritten."""

    def __init__(self, folder: Path, source: str) -> None:
        if folder.resolve().is_relative_to(Path(source).expanduser().resolve()):
            raise ParkfedError(
                f"Pictures in {folder} would be read as the source's frames. "
                "Choose --pictures outside the source."
            )
        folder.mkdir(parents=True, exist_ok=True)
        taken = (int(file.stem) for file in folder.iterdir() if file.stem.isdecimal())
        self._files = (folder / f"{number:08}.jpg" for number in count(max(taken, default=0) + 1))

    def write(self, pixels: Pixels) -> None:
        file = next(file for file in self._files if not file.exists())
        write_atomically(file, encode_jpeg(pixels))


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


class Outputs(ExitStack):
    """Standard output, and whichever others were added. Leaving it closes them."""

    def __init__(self) -> None:
        super().__init__()
        self._publishers: list[MqttPublisher] = []
        self._writers: list[VideoFile | PictureFolder] = []
        self._latest: Pixels | None = None

    def add_mqtt(self, url: str, camera: str, discovery_prefix: str = DISCOVERY_PREFIX) -> None:
        self._publishers.append(self.enter_context(MqttPublisher(url, camera, discovery_prefix)))

    def add_video(self, path: Path) -> None:
        self._writers.append(self.enter_context(VideoFile(path)))

    def add_pictures(self, folder: Path, source: str) -> None:
        self._writers.append(PictureFolder(folder, source))

    def send(self, item: Frame | Gap, observation: Observation, slots: Slots | None) -> None:
        for publisher in self._publishers:
            publisher.publish(observation)
        if isinstance(item, Frame):
            self._latest = item.pixels
        if self._writers and self._latest is not None:
            pixels = self._latest if isinstance(item, Frame) else np.zeros_like(self._latest)
            picture = annotate(pixels, observation, slots)
            for writer in self._writers:
                writer.write(picture)
        print_line(json.dumps(observation.to_json()))
