"""A live camera on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self


class MjpegCamera(ThreadingHTTPServer):
    """It sends whatever `jpeg` holds at the time."""

    def __init__(self, jpeg: bytes, frames_a_second: float) -> None:
        super().__init__(("127.0.0.1", 0), _Stream)
        self.jpeg, self.period, self.frames_sent = jpeg, 1 / frames_a_second, 0
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Stream(BaseHTTPRequestHandler):
    server: MjpegCamera

    def do_GET(self) -> None:
        self.send_response_only(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while True:
                jpeg = self.server.jpeg
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                self.server.frames_sent += 1
                time.sleep(self.server.period)
