"""`parkfed showcase`, as a visitor sees it."""

import re
import signal
import subprocess
import time

import httpx
import psutil

from parkfed.protocol.addresses import free_port
from parkfed.simulations.loopback_deployment import PARKFED

SECONDS_TO_WAIT = 800


def read_page(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}", trust_env=False, timeout=30).text
    except httpx.TransportError:  # the server is still starting
        return ""


def shows_students_and_slots(page):
    """A student for each of the two cameras, and slots of both kinds."""
    states = set(re.findall(r'title="[^":]+: (\w+)', page))
    return len(re.findall(r"<td>v\d+", page)) == 2 and {"free", "taken"} <= states


def test_its_page_comes_to_show_students_and_slots_and_it_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    port, deadline = free_port(), time.monotonic() + SECONDS_TO_WAIT
    with subprocess.Popen([PARKFED, "showcase", "--port", str(port)]) as showcase:
        try:
            while not shows_students_and_slots(page := read_page(port)):
                logs = [log.read_text()[-3000:] for log in tmp_path.glob("parkfed-*/*.log")]
                assert showcase.poll() is None
                assert time.monotonic() < deadline, "\n".join([page, *logs])
                time.sleep(1)
            started = psutil.Process(showcase.pid).children()
        finally:
            showcase.send_signal(signal.SIGINT)
    assert showcase.returncode == 0
    assert not [process for process in started if process.is_running()]
    assert not list(tmp_path.glob("parkfed-*"))
