import subprocess
import sys

import pytest

from parkfed.storage import cache
from parkfed.storage.files import cache_dir

PROGRAM = """
import sys
from pathlib import Path
from parkfed.storage.cache import cached, keep_while_exists

def use(name, source=None):
    cached("videos", name, lambda draft: (draft / "frame").write_bytes(bytes(100)), source)
"""


@pytest.fixture(autouse=True)
def room_for_two(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(cache.MAX_BYTES, "videos", 250)


def in_another_process(code):
    subprocess.run([sys.executable, "-c", PROGRAM + code], check=True)


def entries_after(name):
    cache.cached("videos", name, lambda draft: (draft / "frame").write_bytes(bytes(100)))
    return sorted(entry.name for entry in (cache_dir() / "videos").iterdir() if entry.is_dir())


def test_the_least_recently_used_go_first():
    in_another_process("import time\nfor name in 'abca': use(name); time.sleep(0.02)")
    (cache_dir() / "videos/.killed.draft").mkdir()
    assert entries_after("d") == ["a", "d"]


def test_what_a_running_process_uses_stays():
    program = PROGRAM + "use('a'); use('b'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as other:
        other.stdout.readline()
        assert entries_after("c") == ["a", "b", "c"]
    assert entries_after("d") == ["c", "d"]


def test_a_changed_video_s_frames_go_unless_a_run_may_be_resumed(tmp_path, monkeypatch):
    monkeypatch.setitem(cache.MAX_BYTES, "videos", 10**6)
    (tmp_path / "state").mkdir()
    (tmp_path / "lot.mp4").write_text("one")
    in_another_process("use('a', Path('lot.mp4')); keep_while_exists(Path('state'))")
    (tmp_path / "lot.mp4").write_text("another")
    assert entries_after("b") == ["a", "b"]
    (tmp_path / "state").rmdir()
    assert entries_after("c") == ["b", "c"]
