import json

import av
import numpy as np
import pytest

from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.annotation import SLOT_COLOURS, annotate
from parkfed.clients.watching.observation import Observation
from parkfed.clients.watching.outputs import Outputs, PictureFolder, VideoFile
from parkfed.clients.watching.watcher import Watcher
from parkfed.config.watch import WatchConfig
from parkfed.errors import ParkfedError
from tests.clients.watching.scenes import LEFTS, scene, slots_named, student


def sizes_in(video):
    with av.open(video) as container:
        return [(frame.width, frame.height) for frame in container.decode(video=0)]


def test_slots_are_drawn_in_their_colours_at_the_frames_scale():
    pixels, states = scene("A", (640, 480)), {"A": "taken", "B": "free", "C": "unknown"}
    drawn = annotate(pixels, Observation(0, "ok", 1, states), slots_named())
    for name, state in states.items():
        assert tuple(drawn[200, 2 * LEFTS[name] + 40]) == SLOT_COLOURS[state]
    assert np.array_equal(pixels, scene("A", (640, 480)))


def test_every_output_goes_on_through_gaps_and_other_sizes(tmp_path, capsys):
    watcher = Watcher(WatchConfig(), student(slots_named()))
    odd, wide = scene("A", (321, 241)), scene("A", (640, 360))
    with Outputs() as outputs:
        outputs.add_video(tmp_path / "new/a.mp4")
        outputs.add_pictures(tmp_path / "pictures", "rtsp://camera/live")
        for item in (Gap(0, "Away."), Frame(odd, 1, "a.jpg"), Gap(2, "Away."), Frame(wide, 3)):
            outputs.send(item, watcher.see(item), watcher.slots)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["free"] for line in lines] == [None, 2, None, None]
    assert (lines[0]["fault"], lines[1]["frame"], len(lines[1]["boxes"])) == ("Away.", "a.jpg", 1)
    assert sizes_in(tmp_path / "new/a.mp4") == [(322, 242)] * 3
    assert len(list((tmp_path / "pictures").iterdir())) == 3


def test_a_video_plays_before_it_is_closed(tmp_path):
    with VideoFile(tmp_path / "a.mp4") as video:
        for _ in range(60):
            video.write(scene())
        assert len(sizes_in(tmp_path / "a.mp4")) >= 50


def test_a_video_of_nothing_leaves_no_file(tmp_path):
    with VideoFile(tmp_path / "a.mp4"):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "message"), [("mine.mp4", "exists"), ("a.gif", "with .mp4")])
def test_a_video_overwrites_nothing(tmp_path, name, message):
    (tmp_path / "mine.mp4").write_text("mine")
    with pytest.raises(ParkfedError, match=message):
        VideoFile(tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_pictures_overwrite_nothing(tmp_path):
    (tmp_path / "00000007.jpg").write_text("mine")
    folder = PictureFolder(tmp_path, "rtsp://camera/live")
    (tmp_path / "00000008.jpg").write_text("mine")
    folder.write(scene())
    kept = {file.name: file.read_bytes() == b"mine" for file in tmp_path.iterdir()}
    assert kept == {"00000007.jpg": True, "00000008.jpg": True, "00000009.jpg": False}


@pytest.mark.parametrize("inside", [".", "drawn"])
def test_pictures_stay_out_of_the_source(tmp_path, inside):
    with pytest.raises(ParkfedError, match="outside the source"):
        PictureFolder(tmp_path / inside, str(tmp_path))
