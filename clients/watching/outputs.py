"""Where `parkfed watch` sends its sightings."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from clients.sources.source import Gap, Shot
from clients.watching.annotation import annotate
from clients.watching.mqtt import MqttPublisher
from clients.watching.picture_folder import PictureFolder
from clients.watching.sighting import Sighting
from clients.watching.video_file import VideoFile
from parkfed.frames import Pixels
from parkfed.slots import Slots


class Outputs(ExitStack):
    """Standard output, and whichever others were added. Leaving it closes them."""

    def __init__(self) -> None:
        super().__init__()
        self._publishers: list[MqttPublisher] = []
        self._writers: list[VideoFile | PictureFolder] = []
        self._latest: Pixels | None = None

    def add_mqtt(self, url: str, camera: str) -> None:
        self._publishers.append(self.enter_context(MqttPublisher(url, camera)))

    def add_video(self, path: Path) -> None:
        self._writers.append(self.enter_context(VideoFile(path)))

    def add_pictures(self, folder: Path, source: str) -> None:
        self._writers.append(PictureFolder(folder, source))

    def send(self, item: Shot | Gap, sighting: Sighting, slots: Slots | None) -> None:
        for publisher in self._publishers:
            publisher.publish(sighting)
        if isinstance(item, Shot):
            self._latest = item.pixels
        if self._writers and self._latest is not None:
            pixels = self._latest if isinstance(item, Shot) else np.zeros_like(self._latest)
            picture = annotate(pixels, sighting, slots)
            for writer in self._writers:
                writer.write(picture)
        print(json.dumps(sighting.to_json()), flush=True)
