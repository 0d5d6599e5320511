"""The cameras that speak HTTP: a snapshot for each request, or an endless MJPEG answer."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from email.message import Message
from functools import partial
from threading import Event

import httpx

from parkfed.clients.sources import live
from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.clients.sources.certificates import certificate_fault, tls_context
from parkfed.clients.sources.logins import LoginRefusedError
from parkfed.errors import ParkfedError, first_line
from parkfed.media.frames import UnreadableFrameError, read_frame
from parkfed.passwords import redact

MAX_BYTES = 32_000_000
_MAX_REDIRECTS = 5


def web_pictures(url: CameraUrl, wanted: Event) -> Generator[live.Picture]:
    client = httpx.Client(
        headers={"Accept-Encoding": "identity"},  # a cap on bytes means little after unzipping
        timeout=live.TIMEOUT,
        trust_env=False,
        verify=tls_context(url.fingerprint),
    )
    try:
        with client:
            camera = _Camera(client, url)
            while True:
                with closing(camera.get()) as response:
                    body, boundary = Body(response.iter_raw()), _boundary(response)
                    if boundary is not None:
                        yield from map(_picture, body.parts(boundary))
                        return
                    snapshot = body.whole()
                if url.has_password_in_path:
                    _check_is_no_refusal(response, snapshot)
                yield _picture(snapshot)
                wanted.wait()
    except httpx.TimeoutException:
        raise ParkfedError("It does not answer.") from None
    except httpx.HTTPError as error:
        tried = error.request.url  # a redirect may have led from http:// to https://
        url = replace(url, scheme=tried.scheme, host=tried.netloc.decode())
        fault = url.is_secure and certificate_fault(url)
        raise ParkfedError(fault or f"{first_line(error).rstrip('.')}.") from None


class _Camera:
    """Logs in when it is asked to, and follows redirects that stay on the camera's host."""

    def __init__(self, client: httpx.Client, url: CameraUrl) -> None:
        self._client, self._login = client, url.login
        self._address = httpx.URL(url.without_login())
        self._auth: httpx.Auth | None = None

    def get(self) -> httpx.Response:
        address = self._address
        for _ in range(_MAX_REDIRECTS + 1):
            response = self._ask(address)
            if response.is_success:
                return response
            response.close()
            if not response.next_request:
                raise self._failure(response, address)
            address = response.next_request.url.copy_with(userinfo=b"")
            self._check_redirect(address)
        raise ParkfedError("It redirects without end. Check the address.")

    def _ask(self, address: httpx.URL) -> httpx.Response:
        def send(auth: httpx.Auth | None) -> httpx.Response:
            request = self._client.build_request("GET", address)
            return self._client.send(request, auth=auth, stream=True)

        if not self._may_log_in(address):
            return send(None)
        response = send(self._auth)
        if response.status_code != httpx.codes.UNAUTHORIZED or not self._login or self._auth:
            return response
        response.close()
        # Basic sends the password as it is, so it waits until the camera has offered no Digest.
        offers = response.headers.get_list("www-authenticate")
        has_digest = any(offer.lower().startswith("digest ") for offer in offers)
        self._auth = (httpx.DigestAuth if has_digest else httpx.BasicAuth)(*self._login)
        return send(self._auth)

    def _may_log_in(self, address: httpx.URL) -> bool:
        """Another port may be another machine behind one router, unless it is the move to TLS."""
        given = self._address
        is_upgrade = (given.scheme, address.scheme) == ("http", "https")
        return is_upgrade or (address.scheme, address.port) == (given.scheme, given.port)

    def _check_redirect(self, address: httpx.URL) -> None:
        given = self._address
        if address.host != given.host or address.scheme not in (given.scheme, "https"):
            raise _redirected_away(address)

    def _failure(self, response: httpx.Response, address: httpx.URL) -> ParkfedError:
        status = response.status_code
        answer = f"It answered {status} {httpx.codes.get_reason_phrase(status)}."
        if status not in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return ParkfedError(f"{answer} Check the address.")
        if not self._may_log_in(address):
            return _redirected_away(address)
        return LoginRefusedError(f"{answer} Check the user and the password.")


def _redirected_away(address: httpx.URL) -> ParkfedError:
    place = f"{address.scheme}://{address.netloc.decode()}"
    return ParkfedError(f"It redirects to {place}. If you trust that, give its address instead.")


def _check_is_no_refusal(response: httpx.Response, content: bytes) -> None:
    """Some cameras refuse a login with "200 OK" and a page, and some mislabel their pictures."""
    if not response.headers.get("content-type", "").startswith(("text/", "application/json")):
        return
    try:
        read_frame(content)
    except UnreadableFrameError:
        raise LoginRefusedError(
            "It sent text in place of a picture. Check the address, the user and the password."
        ) from None


def _picture(content: bytes) -> live.Picture:
    return live.Picture(partial(read_frame, content))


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
