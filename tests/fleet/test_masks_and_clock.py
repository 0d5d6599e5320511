"""One real camera is turned, and its clock is set a year ahead and back."""

import os
from itertools import count

import pytest

from parkfed.clients.board.board import Board
from parkfed.media.frames import encode_jpeg, read_frame
from parkfed.orchestrator.status.records import Records
from parkfed.storage.files import digest, write_atomically
from tests.clients.sources.turning import WINDOW, black_share, view, window_pixels
from tests.fleet.harness import GuidedDeployment

pytestmark = pytest.mark.slow

YEAR = 365 * 86400
RECIPE = {
    "oracle": {"runtime": "torch", "image_size": 320, "tiles": None},
    "labels": {"frames": 2},
    "student": {"weights": None, "image_size": 128, "head_width": 8},
    "training": {"steps": 1, "batch_size": 2, "crop_size": 64},
    "federation": {"rounds": 1},
}
SHIFTED_CLOCK = """
import pathlib, time
offset, true_time = pathlib.Path(__file__).with_name("offset"), time.time
time.time = lambda: true_time() + float(offset.read_text())
"""


def test_no_masked_pixel_is_stored_or_sent_and_a_wrong_clock_loses_nothing(tmp_path, monkeypatch):
    source, clock, numbers = tmp_path / "source", tmp_path / "clock", count()

    def show(pixels, clock_offset=0):
        write_atomically(draft := tmp_path / "draft", encode_jpeg(pixels, 95))
        os.utime(draft, (taken := draft.stat().st_mtime + clock_offset, taken))
        draft.rename(source / f"{next(numbers)}.jpg")

    def stored_once_there_are(wanted):
        fleet.wait_for(lambda: store.count() >= wanted)
        return [frame.name for frame in store.all_frames()]

    source.mkdir()
    for right in (0, 0.02, 0.2, 0.21, -0.1, -0.11):
        show(view(right, right / 2))
    show(view(site=1))
    masks = [[list(corner) for corner in WINDOW]]
    north = {"source": str(source), "masks": masks, "share_pictures": True}
    with GuidedDeployment(tmp_path, {"recipe": RECIPE, "cameras": {"north": north}}) as fleet:
        store, records = Board(fleet.board("north")).store, Records(fleet.server.records_file)
        fleet.start_server()
        fleet.start_camera("north")
        fleet.wait_for(lambda: "masks cannot be placed" in fleet.log("north"))
        fleet.wait_for(lambda: any(store.label_folder.glob("*/*.json")))
        fleet.stop("north")
        before, labels = stored_once_there_are(6), list(store.label_folder.glob("*/*.json"))
        assert len(before) == 6

        write_atomically(clock / "sitecustomize.py", SHIFTED_CLOCK)
        write_atomically(clock / "offset", str(YEAR))
        monkeypatch.setenv("PYTHONPATH", str(clock), prepend=os.pathsep)
        show(view(-0.25, 0.1, 5), YEAR)
        earlier_picture = records.picture("north")
        fleet.start_camera("north")
        ahead = stored_once_there_are(7)
        write_atomically(clock / "offset", "0")
        show(view(0.15, -0.1, -5))
        back = stored_once_there_are(8)
        assert (ahead[:6], back[:7]) == (before, ahead)
        assert all(label.exists() for label in labels)

        fleet.wait_for(lambda: records.picture("north") not in (None, earlier_picture))
        fleet.stop("north")
        for picture in [
            *store.all_frames(),
            *filter(None, [earlier_picture, records.picture("north")]),
        ]:
            pixels = read_frame(picture)
            assert (window_pixels(pixels), black_share(pixels) < 0.3) == (0, True)
        # A label is named by the bytes that the oracle was sent.
        sent = {label.name.partition(".")[0] for label in store.label_folder.glob("*/*")}
        assert sent <= set(map(digest, store.all_frames()))
