import base64
import hashlib
import logging
import ssl
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from queue import Queue
from threading import Event, Thread
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from parkfed.clients.sources import live, logins
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.sources.web_cameras import Body
from parkfed.media.frames import read_frame
from tests.clients.sources.footage import LEFT_HALF, has_only_its_left_half_black, jpeg, number_of

PASSWORD = "p@s:s/w#rd"
MJPEG = "multipart/x-mixed-replace; boundary=frame"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        with suppress(OSError):
            self.server.answer(self)

    def reply(self, body=b"", kind="image/jpeg", status=200, headers=()):
        self.send_response(status)
        for name, value in [("Content-Type", kind), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(answer, tls=None):
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*tls)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            server.answer, server.requests, server.ended = answer, [], Event()
            scheme = "https" if tls else "http"
            server.url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{server.server_port}/picture"
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            servers.callback(server.shutdown)
            servers.callback(server.ended.set)
            return server

        yield start


def part(picture):
    return b"--frame\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)


def snapshot(request):
    request.reply(jpeg(len(request.server.requests) % 20))


def stall(request):
    request.reply(part(jpeg(1)), MJPEG)
    request.server.ended.wait()


def basic(request):
    login = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
    if request.headers["Authorization"] == f"Basic {login}":
        return snapshot(request)
    return request.reply(status=401, headers=[("WWW-Authenticate", 'Basic realm="cam"')])


def digest(request):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    scheme, _, fields = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Digest":
        sent = parse_keqv_list(parse_http_list(fields))
        secret, asked = md5("admin", "cam", PASSWORD), md5("GET", request.path)
        if sent["response"] == md5(secret, "n", sent["nc"], sent["cnonce"], "auth", asked):
            return snapshot(request)
    offers = ['Basic realm="cam"', 'Digest realm="cam", nonce="n", qop="auth"']
    return request.reply(status=401, headers=[("WWW-Authenticate", offer) for offer in offers])


def test_a_snapshot_is_fetched_only_when_it_is_wanted(serve, read):
    reader = read(serve(snapshot).url, interval=0.2, masks=[LEFT_HALF])
    frames = [reader.next(Frame) for _ in range(3)]
    assert list(map(number_of, frames)) == [1, 2, 3]
    assert all(later.time - earlier.time >= 0.2 for earlier, later in pairwise(frames))
    assert all(map(has_only_its_left_half_black, frames))
    reader.stop.set()
    assert list(reader.items) == []


@pytest.mark.parametrize(("answer", "scheme"), [(basic, "Basic"), (digest, "Digest")])
def test_it_logs_in_the_safest_way_that_the_camera_offers(serve, read, answer, scheme):
    server = serve(answer)
    reader = read(server.url)
    reader.next(Frame)
    reader.next(Frame)
    sent = [headers["Authorization"] for headers in server.requests]
    assert {login.split()[0] for login in sent if login} == {scheme}
    gap = read(server.url.replace(PASSWORD, "wrong")).next(Gap)
    assert "401 Unauthorized. Check the user and the password" in gap.reason


def test_no_password_shows_in_a_gap_or_a_log(serve, read):
    lines, logger = [], logging.getLogger("httpx")
    handler, level = logging.Handler(), logger.level
    handler.emit = lambda record: lines.append(record.getMessage())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        server = serve(lambda request: request.reply(status=500))
        lines.append(read(f"{server.url}?pwd=hunter2").next(Gap).reason)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    assert "/picture?pwd=***" in lines[0]
    assert [line for line in lines if "hunter2" in line or PASSWORD in line] == []


def redirect_to(location, otherwise=snapshot):
    def answer(request):
        if request.path != "/picture":
            return otherwise(request)
        return request.reply(status=302, headers=[("Location", location)])

    return answer


@pytest.mark.parametrize("login", [basic, digest])
def test_a_redirect_on_the_same_host_is_followed_with_the_login(serve, read, login):
    reader = read(serve(redirect_to("/latest.jpg?n=1", login)).url)
    assert [type(reader.next((Frame, Gap))) for _ in range(3)] == [Frame] * 3


def test_a_redirect_to_tls_is_followed_with_the_login(serve, read, certificate, monkeypatch):
    secure = serve(basic, certificate)
    url = serve(redirect_to(f"https://127.0.0.1:{secure.server_port}/")).url
    assert "end the https:// address with #sha256=" in read(url).next((Frame, Gap)).reason
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    read(url).next(Frame)


def test_another_port_gets_no_login(serve, read):
    other = serve(basic)
    address = f"http://127.0.0.1:{other.server_port}"

    def redirect_once_logged_in(request):
        return (redirect_to(address) if request.headers["Authorization"] else basic)(request)

    reader = read(serve(redirect_once_logged_in).url)
    assert f"It redirects to {address}." in reader.next((Frame, Gap)).reason
    other.answer = snapshot
    reader.next(Frame)
    assert {headers["Authorization"] for headers in other.requests} == {None}


def test_it_contacts_no_proxy_no_other_host_and_does_not_leave_tls(
    serve, read, certificate, monkeypatch
):
    other = serve(snapshot)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{other.server_port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    for host, tls in [("localhost", None), ("127.0.0.1", certificate)]:
        address = f"http://{host}:{other.server_port}"
        gap = read(serve(redirect_to(address), tls).url).next((Frame, Gap))
        assert f"It redirects to {address}." in gap.reason
    assert other.requests == []


def test_a_redirect_to_itself_ends(serve, read):
    assert "without end" in read(serve(redirect_to("/picture")).url).next((Frame, Gap)).reason


def refuse_in_a_page(request):
    request.reply(b'[{"error": {"detail": "login failed"}}]', "text/html")


@pytest.mark.parametrize("answer", [basic, digest, refuse_in_a_page])
def test_a_refused_login_is_tried_ever_more_rarely(serve, read, monkeypatch, answer):
    server, clock = serve(answer), SimpleNamespace(now=0)
    monkeypatch.setattr(logins, "time", SimpleNamespace(monotonic=lambda: clock.now))
    url = server.url.replace(PASSWORD, "wrong") + "?password=wrong"
    attempts = []
    for minute in [0, 0.9, 1, 10, 11, 70, 71, 400]:
        clock.now, requests = 60 * minute, len(server.requests)
        with closing(read(url)) as reader:  # anew, as when a board's watch starts again
            assert "the user and the password" in reader.next(Gap).reason
        attempts += [minute] * (len(server.requests) > requests)
    assert attempts == [0, 1, 11, 71]
    assert sum("Authorization" in headers for headers in server.requests) <= len(attempts)
    server.answer, clock.now = snapshot, 24 * 3600
    read(url).next(Frame)


def test_a_factory_certificate_is_trusted_by_its_fingerprint_alone(
    serve, read, factory_certificate
):
    files, fingerprint = factory_certificate
    server = serve(basic, files)
    for pin, fault in [("", "is not trusted"), (f"#sha256={'0' * 64}", "has changed")]:
        reason = read(server.url + pin).next((Frame, Gap)).reason
        assert fault in reason
        assert reason.endswith(f"#sha256={fingerprint}")
    assert server.requests == []
    as_openssl_prints_it = bytes.fromhex(fingerprint).hex(":").upper()
    read(f"{server.url}#sha256={as_openssl_prints_it}").next(Frame)


def test_https_needs_a_trusted_certificate(serve, read, certificate, monkeypatch):
    url = serve(snapshot, certificate).url
    assert "certificate" in read(url).next((Frame, Gap)).reason
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    read(url).next(Frame)


def endless(request):
    request.reply()
    while True:
        request.wfile.write(bytes(10_000))


def trickle(request):
    request.reply()
    while not request.server.ended.wait(0.01):
        request.wfile.write(b"x")


@pytest.mark.parametrize(
    ("fault", "limits", "reason"),
    [
        (lambda request: request.reply(status=404), {}, "404 Not Found. Check the address"),
        (lambda request: request.reply(b"<p>Log in", "text/html"), {}, "is not a picture"),
        (lambda request: request.reply(jpeg(1)[:-30]), {}, "cannot be read"),
        (lambda request: None, {}, "disconnected"),
        (lambda request: request.reply(part(jpeg(1))[:-30], MJPEG), {}, "stream ended"),
        (endless, {"web_cameras.MAX_BYTES": 100_000}, "over 100,000 bytes"),
        (trickle, {"live.PICTURE_TIMEOUT": 0.3}, "too slowly"),
        (stall, {"live.TIMEOUT": 0.3}, "does not answer"),
    ],
)
def test_a_fault_gives_gaps_until_it_is_over(serve, read, monkeypatch, fault, limits, reason):
    for name, value in limits.items():
        monkeypatch.setattr(f"parkfed.clients.sources.{name}", value)
    server = serve(fault)
    reader = read(server.url)
    for _ in range(2):
        reader.next(Gap, lambda gap: reason in gap.reason)
    server.answer = lambda request: request.reply(jpeg(2, (96, 64)))
    assert reader.next(Frame, lambda frame: number_of(frame) == 2).pixels.shape == (64, 96, 3)


def test_a_stall_gives_gaps_before_the_connection_times_out(serve, read, monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE", 0.1)
    reader = read(serve(stall).url)
    reader.next(Frame)
    assert "is silent" in reader.next(Gap).reason


def test_a_reader_that_was_away_does_not_blame_the_camera(serve, read, monkeypatch):
    def slow_snapshot(request):
        time.sleep(0.3)
        snapshot(request)

    reader = read(serve(slow_snapshot).url)
    reader.next(Frame)
    an_hour_on = SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() + 3600)
    monkeypatch.setattr(live, "time", an_hour_on)
    assert isinstance(next(reader.items), Frame)


def test_the_pauses_between_attempts_grow(serve, read):
    times = []
    reader = read(serve(lambda request: times.append(time.monotonic())).url)
    reader.next(Gap, lambda _: len(times) >= 4)
    pauses = [later - earlier for earlier, later in pairwise(times)]
    assert all(pause >= least for pause, least in zip(pauses, [0.05, 0.1, 0.2], strict=False))


def test_a_slow_reader_gets_the_newest_frame_and_no_other_is_decoded(serve, read, monkeypatch):
    pictures, decoded = Queue(), []

    def stream(request):
        request.reply(kind=MJPEG)
        for picture in iter(pictures.get, None):
            request.wfile.write(part(picture))

    monkeypatch.setattr(
        "parkfed.clients.sources.web_cameras.read_frame",
        lambda picture: decoded.append(picture) or read_frame(picture),
    )
    server = serve(stream)
    reader = read(server.url)
    pictures.put(jpeg(0))
    reader.next(Frame)
    for picture in [*map(jpeg, range(1, 10)), None]:
        pictures.put(picture)
    reader.wait_until(lambda: len(server.requests) == 2)  # so it has read to the first one's end
    assert number_of(reader.next(Frame)) == 9
    assert decoded == [jpeg(0), jpeg(9)]
    pictures.put(None)


@pytest.mark.parametrize("chunk_size", [1, 7, 100_000])
@pytest.mark.parametrize(
    "layout",
    [
        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 9\r\n\r\n%b\r\n",
        b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n",
        b"\n\n----frame\ncontent-length:9\n\n%b",
        b"--frame\r\n\r\n%b",
    ],
)
def test_mjpeg_is_cut_into_pictures_in_any_dialect(layout, chunk_size):
    pictures = [b"\xff\r\n\r\none\xd9", b"\xff--\n\ntwo\xd9"]
    content = b"".join(layout % picture for picture in pictures) + b"--frame--\r\n"
    chunks = (content[start : start + chunk_size] for start in range(0, len(content), chunk_size))
    assert [found.strip() for found in Body(chunks).parts(b"--frame")] == pictures
