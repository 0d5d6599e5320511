"""Cutting an HTTP answer into pictures, with limits on each one's bytes and time."""

import time
from collections.abc import Iterator
from contextlib import suppress

from clients.sources import live
from parkfed.errors import ParkfedError

MAX_BYTES = 32_000_000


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
