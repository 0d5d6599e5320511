import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from threading import Event, Timer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from parkfed.clients.sources import live, logins
from parkfed.clients.sources.opening import open_source
from tests.certificates import self_signed

DEADLINE = 60


class Reader:
    """Reads a live source, and fails rather than hangs when the awaited thing never comes."""

    def __init__(self, source):
        self.source, self.stop, self.seen = source, Event(), []
        self.items = source.frames(self.stop)
        self._watchdog = Timer(DEADLINE, self.stop.set)
        self._watchdog.start()

    def next(self, kind, where=lambda item: True):
        for item in self.items:
            self.seen.append(item)
            if isinstance(item, kind) and where(item):
                return item
        pytest.fail(f"No such {kind.__name__} came. The last was {self.seen[-1:]}")

    def wait_until(self, condition):
        while not condition():
            assert not self.stop.is_set()
            time.sleep(0.01)

    def close(self):
        self._watchdog.cancel()
        self.items.close()


@pytest.fixture
def read(monkeypatch):
    monkeypatch.setattr(live, "GAP_PERIOD", 0.05)
    monkeypatch.setattr(live, "_FIRST_PAUSE", 0.05)
    monkeypatch.setattr(live, "_LONGEST_PAUSE", 0.2)
    monkeypatch.setattr(live, "_PATIENCE", DEADLINE)  # a busy machine is no silent camera
    monkeypatch.setattr(logins, "_refusals", {})
    monkeypatch.delenv("http_proxy", raising=False)  # FFmpeg would send rtsps:// through it
    with ExitStack() as readers:

        def start(address, interval=0, **options):
            source = open_source(str(address), interval=interval, **options)
            return readers.enter_context(closing(Reader(source)))

        yield start


@pytest.fixture
def certificate(tmp_path):
    """The paths of a certificate and of its key."""
    return (self_signed(tmp_path / "camera.pem"),) * 2


@pytest.fixture
def factory_certificate(tmp_path):
    """The same for one that names another host and has expired, and its fingerprint."""
    file = self_signed(tmp_path / "factory.pem", "192.0.2.64", datetime(2001, 1, 1, tzinfo=UTC))
    fingerprint = x509.load_pem_x509_certificate(file.read_bytes()).fingerprint(hashes.SHA256())
    return (file, file), fingerprint.hex()
