"""Past each limit, the real command refuses clearly, under a cap on its memory and CPU time."""

import io
import resource
import shutil
import ssl
import struct
import subprocess
import sys
import zlib
from base64 import b64encode
from pathlib import Path

import httpx
import pytest
import yaml
from PIL import Image

from parkfed.config import loading as recipes
from parkfed.config.deployment import MAX_CAMERAS
from parkfed.media.frames import MAX_PIXELS
from parkfed.orchestrator.deployment.gateway import MAX_CALL_BYTES
from parkfed.protocol.addresses import free_port
from parkfed.protocol.flower_internals import NODE_KEY_HEADER
from parkfed.protocol.keys import public_pem
from parkfed.protocol.oracle.encoding import MAX_FRAME_BYTES
from parkfed.protocol.reports import MAX_REPORT_BYTES, REPORT_PATH
from parkfed.protocol.signed_requests import KEY_HEADER
from parkfed.storage import yaml_files

PARKFED = Path(sys.executable).with_name("parkfed")
STORED = Path(__file__).parent / "stored"
LIGHT, WITH_TORCH = {"gigabytes": 1, "seconds": 20}, {"gigabytes": 3, "seconds": 90}
TINY_STUDENT = ["--set=student.weights=none", f"--set=student.architecture={STORED}/tiny.yaml"]
ALIAS_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 10)}]}}\n" for n in range(1, 12)
)

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="The caps need Linux.")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # each thread's memory counts
        monkeypatch.setenv(pool, "1")


def start(*arguments, gigabytes, seconds):
    process = subprocess.Popen([PARKFED, *arguments], stderr=subprocess.PIPE, text=True)
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (gigabytes << 30,) * 2)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds,) * 2)
    return process


def refusal(*arguments, **caps):
    with start(*arguments, **caps) as process:
        messages = process.stderr.read()
    assert process.returncode == 1, messages
    assert "Traceback" not in messages
    assert "Warning" not in messages
    return messages


def png_that_claims(side):
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def camera_folder(name="north"):
    (folder := Path("data", name)).mkdir(parents=True)
    return Path(shutil.copy(STORED / "v1/frame.jpg", folder))


def test_the_guide_states_each_limit():
    table = (STORED.parents[1] / "docs/data.md").read_text().partition("## Limits")[2]
    for row in [
        f"| Pixels in a picture or a video's frame | {MAX_PIXELS // 10**6} million |",
        f"| A frame sent to the oracle | {MAX_FRAME_BYTES >> 20} MB |",
        f"| A YAML file | {yaml_files.MAX_BYTES >> 20} MB |",
        f"| Its nesting | {yaml_files.MAX_DEPTH} deep |",
        f"| Its values, with aliases expanded | {yaml_files.MAX_VALUES:,} |",
        f"| A chain of `extends` | {recipes.MAX_EXTENDS} recipes |",
        f"| Cameras in a simulation or a fleet | {MAX_CAMERAS:,} |",
        f"| One of Flower's calls to the server | {MAX_CALL_BYTES >> 20} MB |",
        f"| A camera's report | {MAX_REPORT_BYTES >> 20} MB |",
    ]:
        assert row in table


RECIPES = {
    "size": ("#" * (yaml_files.MAX_BYTES + 1), "is over 1 MB"),
    "nesting": ("a: " + "[" * 33 + "]" * 33, "nested over 32 deep"),
    "endless nesting": ("a: " + "[" * 500_000, "nested over 32 deep"),
    "alias bomb": (ALIAS_BOMB, "expands to over 100,000 values"),
    "alias loop": ("a: &a [*a]", "nested over 32 deep"),
    "extends": ("extends: mine.yaml", "more than 8 other recipes"),
}


@pytest.mark.parametrize(("text", "message"), RECIPES.values(), ids=RECIPES)
def test_recipes(text, message):
    Path("mine.yaml").write_text(text)
    assert message in refusal("simulate", "mine.yaml", **LIGHT)


def test_an_alias_bomb_among_labels():
    camera_folder().with_suffix(".txt").write_text("0 0.5 0.5 0.1 0.1")
    Path("data/data.yaml").write_text(ALIAS_BOMB)
    assert "expands to over" in refusal("simulate", "--data=data", *TINY_STUDENT, **WITH_TORCH)


def test_pixels():
    sides = [8001, 10_000, 2**31 - 1]  # Pillow itself is silent, warns and refuses
    for side in sides:
        Path(f"{side}.png").write_bytes(png_that_claims(side))
    frames = [f"{side}.png" for side in sides]
    messages = refusal("predict", STORED / "v1/run", "--camera=camera1", *frames, **LIGHT)
    assert messages.count("has over 64,000,000 pixels. Shrink it.") == 3


def test_a_frame_s_bytes():
    with camera_folder().open("ab") as frame:
        frame.truncate(MAX_FRAME_BYTES + 1)
    messages = refusal("simulate", "--data=data", *TINY_STUDENT, **WITH_TORCH)
    assert "frame.jpg: The frame is over 64 MB" in messages


def test_cameras_in_a_simulation():
    for number in range(MAX_CAMERAS + 1):
        Path("data", str(number)).mkdir(parents=True)
    messages = refusal("simulate", "--data=data", *TINY_STUDENT, **WITH_TORCH)
    assert "up to 1,000 cameras, not 1,001" in messages


def test_cameras_in_a_fleet():
    cameras = {f"camera{number}": "/frames" for number in range(MAX_CAMERAS + 1)}
    Path("cameras.yaml").write_text(yaml.safe_dump({"server": "127.0.0.1", "cameras": cameras}))
    assert "at most 1000" in refusal("init", "cameras.yaml", "--out=fleet", **LIGHT)
    assert not Path("fleet").exists()


def test_calls_and_reports(make_fleet):
    port = free_port()
    fleet = make_fleet(port=port, status={"port": free_port()}, oracle={"host": "127.0.0.1"})
    key = b64encode(public_pem(fleet.bundle("north").key()).encode()).decode()
    trust = ssl.create_default_context(cafile=fleet.credentials.authority_file)
    headers = {KEY_HEADER: key, NODE_KEY_HEADER: key}
    limits = {REPORT_PATH: MAX_REPORT_BYTES, "/v1/fleet/push-object": MAX_CALL_BYTES}
    with (
        httpx.Client(verify=trust, headers=headers, trust_env=False, timeout=120) as client,
        start("serve", fleet.path, **WITH_TORCH) as server,
    ):
        try:
            next(line for line in server.stderr if "Cameras connect to" in line)
            for path, limit in limits.items():
                reply = client.post(f"https://127.0.0.1:{port}{path}", content=bytes(limit + 1))
                assert reply.is_client_error
                assert reply.text == f"The request is over {limit >> 20} MB."
        finally:
            server.terminate()
            server.communicate()
