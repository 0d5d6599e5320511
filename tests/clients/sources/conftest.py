import ipaddress
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from threading import Event, Timer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from clients.sources import live
from clients.sources.opening import open_source

DEADLINE = 60


class Reader:
    """Reads a live source, and fails rather than hangs when the awaited thing never comes."""

    def __init__(self, source):
        self.source, self.stop, self.seen = source, Event(), []
        self.items = source.shots(self.stop)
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
    monkeypatch.delenv("http_proxy", raising=False)  # FFmpeg would send rtsps:// through it
    with ExitStack() as readers:

        def start(address, interval=0, **options):
            source = open_source(str(address), interval=interval, **options)
            return readers.enter_context(closing(Reader(source)))

        yield start


@pytest.fixture
def certificate(tmp_path):
    """The paths of a self-signed one for 127.0.0.1 and of its key, as a camera makes them."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=camera"), datetime.now(UTC)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, paths = serialization.Encoding.PEM, (tmp_path / "camera.crt", tmp_path / "camera.key")
    paths[0].write_bytes(signed.public_bytes(pem))
    paths[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return paths
