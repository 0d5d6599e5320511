import av
import numpy as np
import pytest
from PIL import Image

from parkfed.config.recipe import DataConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_frame
from parkfed.simulations.datasets.loading import load_dataset

CLASSES = {"vehicle": ("car",)}
SLOTS_CSV = "SlotId,X,Y,W,H\nA1,0,0,9,9\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "data"


def load(folder, files=(), **changes):
    """`files` lists names, or maps them to their text. A picture's name gets a picture."""
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.lower().endswith((".jpg", ".png")):
            Image.new("RGB", (20, 10)).save(folder / name)
        else:
            (folder / name).write_text(files[name] if isinstance(files, dict) else "")
    return load_dataset(DataConfig(path=str(folder), **changes), CLASSES)


def write_video(path, frames=12, rotation=0):
    """Four frames a second, each brighter than the last, with a white top left corner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=4, width=64, height=32)
        stream.set_display_rotation(rotation)
        for index in range(frames):
            pixels = np.full((32, 64, 3), 10 * index, np.uint8)
            pixels[:8, :8] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())


def test_names_are_in_natural_order_and_litter_is_ignored(folder):
    frames = ["cam 2/frame1.png", "cam 2/Frame2.JPG", "cam 2/frame10.jpg"]
    others = ["cam 10/1.jpg", "entre\u0301e/1.jpg"]
    litter = [".DS_Store", "Thumbs.db", "__MACOSX/a/1.jpg", "cam 2/._1.jpg", "labels/notes.txt"]
    cameras = load(folder, frames + others + litter, held_out=0).cameras
    assert list(cameras) == ["cam 2", "cam 10", "entrée"]
    assert cameras["cam 2"].train == [folder / name for name in frames]


@pytest.mark.parametrize(
    ("frames", "held_out", "trained"),
    [(10, 0.2, 8), (10, 0, 10), (1, 0.2, 1), (2, 0.2, 1), (3, 0.99, 1), (7, 0.3, 5)],
)
def test_the_last_frames_are_held_out(folder, frames, held_out, trained):
    names = [f"a/{index}.jpg" for index in range(frames)]
    split = load(folder, names, held_out=held_out).cameras["a"]
    paths = [folder / name for name in names]
    assert (split.train, split.test) == (paths[:trained], paths[trained:])


def test_the_latest_frames_are_held_out_however_their_dates_are_spelt(folder):
    names = ["a/30-01-2026_10.00.jpg", "a/31-01-2026_10.00.jpg", "a/01-02-2026_10.00.jpg"]
    assert load(folder, names).cameras["a"].test == [folder / names[-1]]


@pytest.mark.parametrize("names", [["1.jpg", "2.jpg"], ["2026-01-31/1.jpg", "2026-02-01/1.jpg"]])
def test_one_folder_of_frames_is_one_camera(folder, names):
    dataset = load(folder, dict.fromkeys([*names, "slots.jpg"]) | {"slots.csv": SLOTS_CSV})
    split = dataset.cameras["data"]
    assert [*split.train, *split.test] == [folder / name for name in names]
    assert list(dataset.truth("data").slots.outlines) == ["A1"]


def test_one_video_is_one_camera(folder):
    write_video(folder / "lot.mp4")
    (folder / "slots.csv").write_text(SLOTS_CSV)
    dataset = load(folder / "lot.mp4")
    assert [(name, len(s.train), len(s.test)) for name, s in dataset.cameras.items()] == [
        ("lot", 2, 1)
    ]
    assert list(dataset.truth("lot").slots.outlines) == ["A1"]
    write_video(folder / "roof.mp4")
    assert load(folder / "lot.mp4").truth("lot").slots is None


def test_labels_and_slots(folder):
    files = {
        **dict.fromkeys(["a/1.jpg", "a/2.jpg", "b/1.jpg"]),
        "classes.txt": "car\nperson",
        "a/1.txt": "0 0.5 0.5 1 1",
        "b/1.txt": "1 0.5 0.5 1 1",
        "a/Slots.CSV": SLOTS_CSV,
    }
    dataset = load(folder, files)
    a, b = dataset.truth("a"), dataset.truth("b")
    assert {frame: len(boxes) for frame, boxes in a.boxes.items()} == {folder / "a/1.jpg": 1}
    assert {frame: len(boxes) for frame, boxes in b.boxes.items()} == {folder / "b/1.jpg": 0}
    assert (list(a.slots.outlines), b.slots) == (["A1"], None)


def test_a_camera_may_be_a_link(folder, tmp_path):
    load(tmp_path / "elsewhere", ["a/1.jpg", "a/1.txt"])
    folder.mkdir()
    (folder / "gate").symlink_to(tmp_path / "elsewhere/a")
    assert list(load(folder).truth("gate").boxes) == [folder / "gate/1.jpg"]


def test_listing_cameras_opens_no_ground_truth(folder):
    assert load(folder, {"a/1.jpg": None, "a/1.txt": "broken", "a/slots.json": "{"}).cameras


def test_a_camera_is_chosen_however_its_accent_is_typed(folder):
    assert list(load(folder, ["é/1.jpg", "e/1.jpg"], cameras=["e\u0301"]).cameras) == ["é"]


def test_too_many_cameras_are_refused_before_any_is_rendered():
    with pytest.raises(ParkfedError, match=r"up to 1,000 cameras.*data\.rendered\.cameras"):
        load_dataset(DataConfig(kind="rendered", rendered={"cameras": 10**9}), CLASSES)


def test_cameras_that_are_left_out_are_not_read(folder):
    dataset = load(folder, ["1/1.jpg", "2.mp4", "3/1.jpg"], cameras=[3, 1])
    assert list(dataset.cameras) == ["1", "3"]


@pytest.mark.parametrize(
    ("files", "changes", "cause"),
    [
        ([], {}, "does not exist"),
        (["notes.txt"], {}, "holds no camera"),
        (["a/1.jpg", "b/notes.txt"], {}, "b holds no picture"),
        (["a/1.jpg", "1.jpg"], {}, "outside any camera's folder"),
        (["gate/1.jpg", "Gate.mp4"], {}, "letter case"),
        (["a/1.mp4", "a/2.mp4"], {}, "other footage"),
        (["a/1.mp4", "a/1.jpg"], {}, "other footage"),
        (["entr\udc82e/1.jpg"], {}, r"entr\?e/1\.jpg is not UTF-8"),
        (["a.mp4"], {}, r"a\.mp4 cannot be decoded"),
        (["a/1.jpg", "a/slots.csv", "a/slots.json"], {}, "Keep one"),
        (["a/1.jpg", "b/1.jpg"], {"cameras": ["c"]}, "'c'.*\nChoose from: a, b"),
        (["a/1.jpg"], {"cameras": []}, "is empty"),
    ],
)
def test_mistakes(folder, files, changes, cause):
    with pytest.raises(ParkfedError, match=cause):
        load(folder, files, **changes).truth("a")


@pytest.mark.parametrize(
    ("name", "interval", "indices"),
    [("a.mp4", 1, [0, 4, 8]), ("a/clip.MKV", 1.25, [0, 5, 10]), ("a.avi", 0.01, list(range(12)))],
)
def test_a_video_gives_a_frame_each_interval(folder, name, interval, indices):
    write_video(folder / name)
    frames = load(folder, video_interval=interval, held_out=0).cameras["a"].train
    assert [round(read_frame(frame)[16:].mean() / 10) for frame in frames] == indices


@pytest.mark.parametrize(
    ("rotation", "shape", "white_yx"),
    [
        (0, (32, 64), (2, 2)),
        (90, (64, 32), (-2, 2)),
        (-90, (64, 32), (2, -2)),
        (180, (32, 64), (-2, -2)),
    ],
)
def test_a_video_is_turned_upright(folder, rotation, shape, white_yx):
    write_video(folder / "a.mp4", rotation=rotation)
    pixels = read_frame(load(folder).cameras["a"].train[0])
    assert pixels.shape[:2] == shape
    assert pixels[white_yx].min() > 200


def test_a_video_is_extracted_again_only_after_a_change(folder):
    def first_frame(**changes):
        frame = load(folder, **changes).cameras["a"].train[0]
        return frame, frame.stat().st_mtime_ns

    write_video(folder / "a.mp4")
    before = first_frame()
    assert first_frame() == before != first_frame(video_interval=2)
    write_video(folder / "a.mp4", frames=8)
    assert first_frame() != before
