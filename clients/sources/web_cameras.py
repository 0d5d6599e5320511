"""The cameras that speak HTTP: a snapshot for each request, or an endless MJPEG answer."""

import logging
import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from email.message import Message
from functools import partial
from threading import Event

import httpx

from parkfed.clients.sources import live
from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.errors import ParkfedError, first_line
from parkfed.media.frames import read_frame
from parkfed.passwords import redact

MAX_BYTES = 32_000_000


def web_pictures(url: CameraUrl, wanted: Event) -> Generator[live.Picture]:
    client = httpx.Client(
        headers={"Accept-Encoding": "identity"},  # a cap on bytes means little after unzipping
        timeout=live.TIMEOUT,
        trust_env=False,
        verify=ssl.create_default_context(),  # the system's authorities, which users can add to
    )
    try:
        with client:
            while True:
                with closing(_get(client, url)) as response:
                    body, boundary = Body(response.iter_raw()), _boundary(response)
                    if boundary is not None:
                        yield from map(_picture, body.parts(boundary))
                        return
                    snapshot = body.whole()
                yield _picture(snapshot)
                wanted.wait()
    except httpx.TimeoutException:
        raise ParkfedError("It does not answer.") from None
    except httpx.HTTPError as error:
        raise ParkfedError(f"{first_line(error).rstrip('.')}.") from None


def _picture(content: bytes) -> live.Picture:
    return live.Picture(partial(read_frame, content))


def _get(client: httpx.Client, url: CameraUrl) -> httpx.Response:
    request = partial(client.build_request, "GET", url.without_login())
    response = client.send(request(), stream=True)
    if response.status_code == httpx.codes.UNAUTHORIZED and url.login:
        # Basic sends the password as it is, so it waits until the camera has offered no Digest.
        offers = response.headers.get_list("www-authenticate")
        has_digest = any(offer.lower().startswith("digest ") for offer in offers)
        client.auth = (httpx.DigestAuth if has_digest else httpx.BasicAuth)(*url.login)
        response.close()
        response = client.send(request(), stream=True)
    if not response.is_success:
        response.close()
        status = response.status_code
        suspect = "the user and the password" if status in (401, 403) else "the address"
        phrase = httpx.codes.get_reason_phrase(status)
        raise ParkfedError(f"It answered {status} {phrase}. Check {suspect}.")
    return response


def _boundary(response: httpx.Response) -> bytes | None:
    header = Message()
    header["content-type"] = response.headers.get("content-type", "")
    if header.get_content_maintype() != "multipart":
        return None
    # Cameras disagree on whether the header's boundary includes the two dashes.
    return b"--" + header.get_boundary("").lstrip("-").encode()


def _hide_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


logging.getLogger("httpx").addFilter(_hide_passwords)  # it logs each URL, parameters included


class Body:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = bytearray()
        self._start_picture()

    def whole(self) -> bytes:
        with suppress(EOFError):
            while True:
                self._read_more()
        return bytes(self._buffer)

    def parts(self, boundary: bytes) -> Iterator[bytes]:
        """The pictures of a multipart answer. One that is cut short is dropped."""
        with suppress(EOFError):
            while True:
                self._take(self._find(boundary))
                length = self._read_headers()
                yield self._take(length or self._find(boundary))
                self._start_picture()

    def _start_picture(self) -> None:
        self._bytes_left = MAX_BYTES
        self._deadline = time.monotonic() + live.PICTURE_TIMEOUT

    def _read_headers(self) -> int | None:
        """Returns the part's length, which spares the wait for the next boundary."""
        length = None
        while line := self._take(self._find(b"\n") + 1).strip():
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length" and value.strip().isdigit():
                length = int(value)
        return length

    def _find(self, marker: bytes) -> int:
        searched = 0
        while (position := self._buffer.find(marker, searched)) < 0:
            searched = max(0, len(self._buffer) - len(marker))
            self._read_more()
        return position

    def _take(self, count: int) -> bytes:
        while len(self._buffer) < count:
            self._read_more()
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken

    def _read_more(self) -> None:
        chunk = next(self._chunks, None)
        if chunk is None:
            raise EOFError
        self._buffer += chunk
        self._bytes_left -= len(chunk)
        if self._bytes_left < 0:
            raise ParkfedError(
                f"It sent over {MAX_BYTES:,} bytes for one picture. "
                "Give the address of a snapshot or of an MJPEG stream."
            )
        if time.monotonic() > self._deadline:
            raise ParkfedError("It sends too slowly. Check the network, or lower its resolution.")
