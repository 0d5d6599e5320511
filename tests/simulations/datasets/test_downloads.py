import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from parkfed.errors import ParkfedError
from parkfed.simulations.datasets.downloads import check_zip, download, unpack_tar, unpack_zip

CONTENT = b"frame"


def zipped(name="a/1.jpg"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, CONTENT)
    return buffer.getvalue()


def tarred(name="a/1.jpg", link_to=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        if link_to:
            link = tarfile.TarInfo("a")
            link.type, link.linkname = tarfile.SYMTYPE, link_to
            archive.addfile(link)
        member = tarfile.TarInfo(name)
        member.size = len(CONTENT)
        archive.addfile(member, io.BytesIO(CONTENT))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, length = self.server.replies.pop(0)
        if self.headers["User-Agent"] != "parkfed":  # Zenodo refuses a library's
            status = 403
        self.send_response(status)
        if length:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Queues one reply on a loopback server, and gives its URL."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def queue(body, status=200, length=None):
            server.replies.append((status, body, length))
            return f"http://127.0.0.1:{server.server_port}/set.archive"

        yield queue
        server.shutdown()


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return [path.relative_to(folder).as_posix() for path in files]


@pytest.mark.parametrize(
    ("body", "accept", "kept"),
    [
        (zipped(), check_zip, "set.archive"),
        (zipped(), unpack_zip, "a/1.jpg"),
        (tarred(), unpack_tar, "a/1.jpg"),
        (tarred(link_to=".."), unpack_tar, "a/1.jpg"),
    ],
    ids=["kept zip", "zip", "tar", "tar with a link"],
)
def test_a_file_is_fetched_once(serve, tmp_path, capsys, body, accept, kept):
    url = serve(body, length=len(body))
    assert download(url, accept) == download(url, accept) == tmp_path / "parkfed/datasets/set"
    assert files_in(tmp_path) == [f"parkfed/datasets/set/{kept}"]
    printed = capsys.readouterr()
    assert not printed.out
    assert "Downloading set.archive" in printed.err


BROKEN = {
    "not found": ({"body": b"", "status": 404}, unpack_zip, "404"),
    "short of its length": ({"body": zipped(), "length": 9999}, unpack_zip, "broken|cut off"),
    "error page for a zip": ({"body": b"<html>Try later</html>"}, check_zip, "not a zip"),
    "error page for a tar": ({"body": b"<html>Try later</html>"}, unpack_tar, "not be opened"),
    "damaged zip": ({"body": zipped().replace(CONTENT, b"FRAME")}, check_zip, "damaged"),
    "cut-off zip": ({"body": zipped()[:60]}, unpack_zip, "not a zip"),
    "tar cut in a member": ({"body": tarred()[:514]}, unpack_tar, "end of data"),
    "tar cut after a member": ({"body": tarred()[:1024]}, unpack_tar, "cut off"),
    "zip that climbs out": ({"body": zipped("../1.jpg")}, unpack_zip, "outside its folder"),
    "absolute path": ({"body": tarred("/dev/null/1.jpg")}, unpack_tar, "outside its folder"),
    "tar that climbs out": ({"body": tarred("../1.jpg")}, unpack_tar, "outside its folder"),
}


@pytest.mark.parametrize(("reply", "accept", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_download_leaves_nothing_and_can_be_retried(serve, tmp_path, reply, accept, cause):
    with pytest.raises(ParkfedError, match=cause) as caught:
        download(serve(**reply), accept)
    assert len(str(caught.value).splitlines()) == 2
    assert files_in(tmp_path) == []
    assert files_in(download(serve(zipped()), unpack_zip)) == ["a/1.jpg"]
