"""Cameras' certificates. A factory's names no address, so it is trusted by its fingerprint."""

import hashlib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from select import select
from threading import Thread

from parkfed.clients.sources import live
from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.protocol.addresses import LOOPBACK

_CHUNK_BYTES = 1 << 16  # more than a TLS record, so none is left where `select` cannot see it


def tls_context(fingerprint: str | None) -> ssl.SSLContext:
    """Trusts that one certificate, or else the system's authorities, which users can add to."""
    context = ssl.create_default_context()
    if fingerprint:

        class PinnedSocket(ssl.SSLSocket):
            def do_handshake(self, block: bool = False) -> None:
                super().do_handshake(block)
                if _fingerprint_of(self.getpeercert(binary_form=True) or b"") != fingerprint:
                    raise ssl.SSLCertVerificationError("The certificate is not the pinned one.")

        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.sslsocket_class = PinnedSocket
    return context


def certificate_fault(url: CameraUrl) -> str | None:
    """After a failed connection: whether the certificate is the cause. No login is sent."""
    with suppress(OSError):
        try:
            _connect(url).close()
        except ssl.SSLCertVerificationError:
            pem = ssl.get_server_certificate(url.host_and_port(), timeout=live.TIMEOUT)
            pin = f"#sha256={_fingerprint_of(ssl.PEM_cert_to_DER_cert(pem))}"
            fault = "has changed" if url.fingerprint else "is not trusted"
            return (
                f"Its certificate {fault}. If it is your camera's, "
                f"end the {url.scheme}:// address with {pin}"
            )
    return None


@contextmanager
def pinned_tunnel(url: CameraUrl) -> Iterator[CameraUrl]:
    """A plain address on loopback for one connection to `url`, since FFmpeg cannot pin."""
    with _connect(url) as camera, socket.create_server((LOOPBACK, 0)) as listener:
        host = f"{LOOPBACK}:{listener.getsockname()[1]}"
        listener.settimeout(live.TIMEOUT)
        relay = Thread(target=_relay, args=[listener, camera], daemon=True)
        relay.start()
        try:
            yield replace(url, scheme="rtsp", host=host, fingerprint=None)
        finally:
            relay.join(live.TIMEOUT)


def _connect(url: CameraUrl) -> ssl.SSLSocket:
    host, port = url.host_and_port()
    with socket.create_connection((host, port), live.TIMEOUT) as plain:
        return tls_context(url.fingerprint).wrap_socket(plain, server_hostname=host)


def _relay(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    """Until either side hangs up."""
    with suppress(OSError), listener.accept()[0] as player:
        listener.close()
        camera.setblocking(False)  # a TLS record may bring no data
        other_end: dict[socket.socket, socket.socket] = {player: camera, camera: player}
        while True:
            for end in select(list(other_end), [], [])[0]:
                with suppress(ssl.SSLWantReadError):
                    if not (data := end.recv(_CHUNK_BYTES)):
                        return
                    other_end[end].sendall(data)


def _fingerprint_of(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()
