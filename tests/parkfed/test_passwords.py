import pytest
from hypothesis import given
from hypothesis import strategies as st

from parkfed.passwords import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:secret@cam:554/1", "rtsp://admin:***@cam:554/1"),
        ("rtsp://admin:p@s:s/w#o?rd@cam/1", "rtsp://admin:***@cam/1"),
        ("rtsp://admin:123/45@cam/1", "rtsp://admin:***@cam/1"),
        ("rtsp://admin:two words@cam/1 failed", "rtsp://admin:***@cam/1 failed"),
        ("rtsp://me@home.example:secret@cam/1", "rtsp://me@home.example:***@cam/1"),
        ("mqtt://:secret@[::1]:1883", "mqtt://:***@[::1]:1883"),
        ("/home/rtsp:/admin:secret@cam/1 is gone", "/home/rtsp:/admin:***@cam/1 is gone"),
        ("rtsp:\\admin:secret@cam\\1", "rtsp:\\admin:***@cam\\1"),
        ("https://token@cam/1", "https://***@cam/1"),
        ("Refused: 'rtsp://a:b@cam/1'", "Refused: 'rtsp://a:***@cam/1'"),
        ("rtsp://a:b@one and\nhttp://c:d@two", "rtsp://a:***@one and\nhttp://c:***@two"),
        ("http://cam/s?user=a&PWD=b&size=2", "http://cam/s?user=a&PWD=***&size=2"),
        ("http://cam:80/s?password=a@b&c#d e", "http://cam:80/s?password=*** e"),
        ("http://cam/s?loginuse=a&loginpas=b", "http://cam/s?loginuse=a&loginpas=***"),
        ('{"url": "http://cam/s?access_token=b"}', '{"url": "http://cam/s?access_token=***"}'),
        ("rtsp://cam/user=a_password=b_channel=1", "rtsp://cam/user=a_password=***"),
    ],
)
def test_passwords_are_hidden(text, shown):
    assert redact(text) == shown == redact(shown)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://cam:554/stream?channel=1",
        "http://cam:8080/s failed; write to me@home.example",
        "http://[::1]:80/s failed; write to me@home.example",
        "/footage/08:00/frame@2x.jpg",
    ],
)
def test_other_text_is_left(text):
    assert redact(text) == text


@given(st.text("ab1@:/#?&%!$'\"[]", min_size=1))
def test_nothing_is_left_of_a_raw_password(password):
    assert redact(f"At rtsp://admin:{password}@cam/1.") == "At rtsp://admin:***@cam/1."
