import numpy as np
import pytest
import ultralytics  # noqa: F401  (it patches how Pillow opens files)
from PIL import ExifTags, Image

from parkfed.media import frames
from parkfed.media.frames import UnreadableFrameError, read_frame, read_size_wh, read_thumbnail

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
JPEG = frames.encode_jpeg(PIXELS)


def test_pictures_are_found_and_litter_is_not(tmp_path):
    pictures = ["a.JPG", "b.jpeg", "c.webp", "cc.avif", "cd.TIF", "day/d.png"]
    others = ["@eaDir/a.jpg", "#recycle/a.jpg", "lastsnap.jpg", "slots.jpg", "a.mpg", "a.pdf"]
    for name in [*pictures, *others, ".DS_Store", "._a.jpg", "Thumbs.db", "__MACOSX/a.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "latest.jpg").symlink_to("day/d.png")
    assert frames.find_frames(tmp_path) == [tmp_path / name for name in pictures]


def test_a_link_to_a_picture_elsewhere_is_a_frame(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen/a.jpg").symlink_to("../a.jpg")
    assert frames.find_frames(tmp_path / "chosen") == [tmp_path / "chosen/a.jpg"]


@pytest.mark.parametrize("kind", ["TIFF", "AVIF", "GIF", "PPM", "JPEG2000"])
def test_a_picture_is_read_by_its_content(tmp_path, kind):
    Image.new("RGB", (16, 8), (200, 100, 0)).save(tmp_path / "frame.jpg", kind)
    np.testing.assert_allclose(read_frame(tmp_path / "frame.jpg")[4, 8], (200, 100, 0), atol=4)


def test_postscript_is_not_run(tmp_path):
    Image.new("RGB", (16, 8)).save(tmp_path / "frame.jpg", "EPS")
    with pytest.raises(UnreadableFrameError, match="not a picture"):
        read_frame(tmp_path / "frame.jpg")


@pytest.mark.parametrize("read", [read_frame, lambda path: read_thumbnail(path, (8, 6))])
@pytest.mark.parametrize("content", [None, b"", b"text", JPEG[:100], JPEG[:-500]], ids=range(5))
def test_a_missing_or_broken_frame_is_named(tmp_path, content, read):
    if content is not None:
        (tmp_path / "frame.jpg").write_bytes(content)
    with pytest.raises(UnreadableFrameError, match=r"frame\.jpg"):
        read(tmp_path / "frame.jpg")


def test_a_huge_frame_is_refused(monkeypatch):
    monkeypatch.setattr(frames, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableFrameError, match="over 1,000 pixels"):
        read_frame(JPEG)


@pytest.mark.parametrize(
    ("mode", "colour"), [("L", 90), ("I;16", 90 * 257), ("LA", (90, 255)), ("RGBA", (90,) * 4)]
)
def test_every_mode_becomes_rgb(tmp_path, mode, colour):
    Image.new(mode, (4, 2), colour).save(tmp_path / "frame.png")
    expected = np.full((2, 4, 3), 90, np.uint8)
    np.testing.assert_array_equal(read_frame(tmp_path / "frame.png"), expected, strict=True)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_rotation_is_applied_to_pixels_and_size(tmp_path, orientation, turns):
    path, exif = tmp_path / "frame.jpg", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PIXELS).save(path, quality=90, exif=exif)
    upright = np.rot90(read_frame(JPEG), turns)
    np.testing.assert_array_equal(read_frame(path), upright)
    assert read_size_wh(path) == frames.size_wh_of(upright)
