import traceback

import pytest

from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.clients.sources.opening import open_source
from parkfed.errors import ParkfedError

SECRET = "hunter2"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("", "is empty"),
        (f"ftp://a:{SECRET}@cam/1", "ftp:// is not a kind of source"),
        (f"rtsp:/a:{SECRET}@cam/1", "does not exist"),
        (f"a:{SECRET}@cam/1", "does not exist"),
        (f"cam/snapshot?pwd={SECRET}", "does not exist"),
        (f"rtsp://a:{SECRET}", "cannot be read"),
        (f"rtsp://a:{SECRET}@cam:99999/1", "cannot be read"),
        (f"rtsps://a:{SECRET}@cam/1#sha256=abc", "64 hexadecimal digits"),
        (f"rtsp://a:{SECRET}@cam/1#sha256={'0' * 64}", "https:// or rtsps://"),
        ("http://", "cannot be read"),
        ("/dev/video99", "does not exist"),
        ("missing.mp4", "does not exist"),
        ("broken.mp4", "cannot be decoded"),
        ("notes.txt", "neither a video nor named like a picture"),
        ("empty", "holds no picture"),
    ],
)
def test_a_bad_address_fails_at_once_and_shows_no_password(tmp_path, monkeypatch, address, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("broken.mp4", "notes.txt"):
        (tmp_path / name).write_text("no footage")
    with pytest.raises(ParkfedError, match=message) as raised:
        open_source(address, interval=1)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("address", "login", "host", "path"),
    [
        ("rtsp://cam", None, "cam", ""),
        ("RTSP://a:b@[::1]:554/1", ("a", "b"), "[::1]:554", "/1"),
        ("rtsp://a@cam/1", ("a", ""), "cam", "/1"),
        ("rtsp://a:p@s:s/w#o?rd@cam/1", ("a", "p@s:s/w#o?rd"), "cam", "/1"),
        ("rtsp://a:12/34@cam/1", ("a", "12/34"), "cam", "/1"),
        ("rtsp://a:ab/cd==@cam/1", ("a", "ab/cd=="), "cam", "/1"),
        ("rtsp://a:p%40ss 5%@cam/1", ("a", "p@ss 5%"), "cam", "/1"),
        ("rtsp://me@home.example:b@cam/1", ("me@home.example", "b"), "cam", "/1"),
        ("http://cam:81/s?user=me@home.example", None, "cam:81", "/s?user=me@home.example"),
        ("http://a:b@cam/s?pwd=c@d", ("a", "b"), "cam", "/s?pwd=c@d"),
    ],
)
def test_an_address_is_read_as_it_was_meant(address, login, host, path):
    url = CameraUrl.parse(address)
    assert (url.login, url.host, url.path) == (login, host, path)
    assert CameraUrl.parse(url.with_login()) == url


def test_a_source_can_be_printed():
    source = open_source(f"http://a:{SECRET}@127.0.0.1/s?pwd={SECRET}", interval=1)
    assert SECRET not in repr(source)
