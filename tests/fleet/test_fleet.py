"""Two cameras and a server, as real processes with TLS. The server is killed after round 1."""

import json
import shutil
import ssl
import time
from base64 import b64encode

import httpx
import psutil
import pytest

from benchmarks.rtsp_camera import RtspCamera
from parkfed.clients.board.board import Board
from parkfed.media.frames import read_frame
from parkfed.orchestrator.deployment.enrolment import init_fleet
from parkfed.protocol import signed_requests
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import create_key, public_pem
from parkfed.protocol.oracle.client import connect
from parkfed.protocol.reports import ORACLE_SERVER_INFO_PATH, SERVER_INFO_PATH
from parkfed.protocol.signed_requests import ServerClient
from parkfed.protocol.version import RefusedError
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.slots.files import read_slots, write_slots
from tests.fleet.harness import CAR_PARK, RECIPE, GuidedDeployment, frames_folder
from tests.programs import needs_mediamtx

pytestmark = needs_mediamtx

PASSWORD = "Gate@4#se!cret"
CAMERAS = ["north", "south"]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, car_park = tmp_path_factory.mktemp("fleet"), RenderedCarPark(CAR_PARK)
    write_slots(folder / "south.json", car_park.truth("camera2").slots)
    frames = [read_frame(frame) for frame in car_park.cameras["camera2"].train]
    with RtspCamera(frames, rate=1, password=PASSWORD) as stream:
        south = {"source": stream.url, "slots": "south.json", "share_pictures": True}
        description = {
            "recipe": RECIPE,
            "quorum": 2,
            "defaults": {"store": {"interval": 1}, "watch": {"settle": 0}},
            "cameras": {"north": frames_folder(folder / "frames", 0), "south": south},
        }
        with GuidedDeployment(folder, description) as fleet:
            fleet.start_server()
            for camera in CAMERAS:
                fleet.start_camera(camera)
            fleet.wait_for(lambda: len(fleet.rounds()) >= 1)
            fleet.wait_for(lambda: "Round 1 of 3: loss" in fleet.log("server"))
            fleet.before_the_kill, processes = fleet.rounds()[0], fleet.processes("server")
            processes[0].kill()
            fleet.wait_for(lambda: not any(map(is_alive, processes)))
            fleet.start_server()
            fleet.wait_for(fleet.finished_runs)
            yield fleet


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def gateway(fleet):
    trust = ssl.create_default_context(cafile=fleet.server.credentials.authority_file)
    address = f"https://127.0.0.1:{fleet.description['port']}"
    with httpx.Client(base_url=address, verify=trust, trust_env=False, timeout=60) as client:
        yield client


def copy_of(fleet, camera, folder):
    ignored = shutil.ignore_patterns("state")
    return Bundle(shutil.copytree(fleet.board(camera), folder / "copy", ignore=ignored))


def test_a_killed_server_resumes_from_the_last_finished_round(fleet):
    assert len(fleet.server.runs()) == 1
    assert fleet.rounds()[0] == fleet.before_the_kill
    assert [list(record.losses) for record in fleet.rounds()] == [CAMERAS] * 3


def test_each_camera_puts_its_student_to_work(fleet):
    fleet.wait_for(lambda: (south := fleet.reports().get("south")) and south.count)
    assert {"free", "taken"} & set(fleet.reports()["south"].slots.values())
    assert [fleet.students(camera).running.version.number for camera in CAMERAS] == [1, 1]


def test_no_held_out_frame_was_trained_on(fleet):
    for camera in CAMERAS:
        (plan,) = fleet.board(camera).glob("state/runs/*/plan.json")
        trained = {
            name.rpartition("/")[2] for name in json.loads(plan.read_text())["oracle_labels"]
        }
        held_out = {frame.name for frame in Board(fleet.board(camera)).store.frames("held-out")}
        assert (len(trained), len(held_out) >= 4, trained & held_out) == (4, True, set())


def test_a_board_finds_its_own_slots_and_the_run_has_the_given_ones(fleet):
    found = fleet.run("slots", fleet.board("north"))
    assert found.returncode == 0, found.stderr
    fleet.wait_for(lambda: (north := fleet.reports().get("north")) and north.running_version)
    assert read_slots(Bundle(fleet.board("north")).slots_file).outlines
    assert fleet.server.runs()[0].slots_file("south").exists()


def test_status_shows_each_camera(fleet):
    fleet.wait_for(lambda: len(fleet.reports()) == 2)
    lines = [line.split()[:3] for line in fleet.run("status", "fleet").stdout.splitlines()]
    assert ["north", "online", "3"] in lines
    assert ["south", "online", "3"] in lines
    page = httpx.get(f"http://127.0.0.1:{fleet.description['status']['port']}", trust_env=False)
    assert "south" in page.text


def test_the_doctor_finds_a_sound_board_well_and_says_how_to_mend_another(fleet, tmp_path):
    sound = fleet.run("doctor", fleet.board("south"))
    assert (sound.returncode, sound.stdout.count("ok ")) == (0, 7), sound.stdout
    broken = copy_of(fleet, "north", tmp_path)
    broken.settings_file.write_text("source: /nowhere\nstore: {max_megabytes: 1e+12}")
    broken.key_file.chmod(0o644)
    result = fleet.run("doctor", broken.folder)
    faults = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAULT")]
    assert (result.returncode, faults) == (1, ["source", "certificates", "disk"])
    assert "chmod 600" in result.stdout


def test_no_password_shows_and_no_key_is_readable_by_others(fleet):
    processes = [each for name in ["server", *CAMERAS] for each in fleet.processes(name)]
    commands = [" ".join(each.as_dict(["cmdline"])["cmdline"] or []) for each in processes]
    shown = [fleet.log(name) for name in ["server", *CAMERAS]] + commands + [str(fleet.status())]
    assert not [text for text in shown if "se!cret" in text]
    busy = {".jpg", ".draft", ".db-wal", ".db-shm"}  # these come and go while the fleet runs
    files = [file for file in fleet.folder.rglob("*") if file.is_file() and file.suffix not in busy]
    secrets = [f for f in files if b"PRIVATE KEY" in f.read_bytes() or b"se!cret" in f.read_bytes()]
    secrets.remove(fleet.folder / "cameras.yaml")  # the operator's own
    assert len(secrets) > 8
    assert {file.stat().st_mode & 0o777 for file in secrets} == {0o600}


def test_only_the_gateway_and_the_oracle_would_face_the_network(fleet):
    """Flower's ports are on loopback by their own options, whatever the server's address."""
    for name, program in [("server", "flower-superlink"), ("north", "flower-supernode")]:
        command = fleet.flower_process(name, program).cmdline()
        assert command[command.index("--host") + 1] == "127.0.0.1"


@pytest.mark.parametrize(
    "path",
    [
        "/v1/control/start-run",
        "/v1/control/register-node",
        "/v1/fleet/register-node",
        "/v1/fleet/unregister-node",
        "/v1/fleet/get-run/%2e%2e/%2e%2e/control/start-run",
        "/v1/runtime/acquire-task",
    ],
)
def test_even_an_enrolled_key_reaches_only_what_a_node_needs(fleet, gateway, path):
    key = b64encode(public_pem(Bundle(fleet.board("north")).key()).encode()).decode()
    assert gateway.post(path, headers={"flwr-public-key": key}).status_code == 404
    unsigned = gateway.post("/v1/fleet/pull-messages", headers={"flwr-public-key": key})
    assert unsigned.status_code in (401, 415)  # the SuperLink's own answer


def test_a_missing_key_is_refused(fleet, gateway):
    for path in (SERVER_INFO_PATH, "/v1/fleet/activate-node"):
        assert (gateway.post(path).status_code, gateway.post(path).text) == (
            401,
            "The request names no key.",
        )
    assert "names no key" in fleet.log("server")


def test_a_wrong_key_is_refused(fleet, tmp_path):
    forged = copy_of(fleet, "north", tmp_path)
    create_key(forged.key_file)
    with pytest.raises(RefusedError, match="not enrolled"):
        ServerClient(forged).post(SERVER_INFO_PATH)
    assert "not enrolled" in fleet.log("server")


def test_a_camera_cannot_report_as_another_or_as_the_oracle(fleet, monkeypatch):
    north, south = (Bundle(fleet.board(camera)) for camera in CAMERAS)
    with pytest.raises(RefusedError, match="not the oracle's"):
        ServerClient(north).post(ORACLE_SERVER_INFO_PATH)
    monkeypatch.setattr(signed_requests, "public_pem", lambda _: public_pem(south.key()))
    with pytest.raises(RefusedError, match="not signed with the key that it names"):
        ServerClient(north).post(SERVER_INFO_PATH)


def test_a_bundle_of_another_fleet_is_told_so(fleet, tmp_path):
    other = init_fleet(fleet.folder / "cameras.yaml", tmp_path / "other")
    with pytest.raises(RefusedError, match="that the bundle is from that fleet"):
        ServerClient(other.bundle("north")).post(SERVER_INFO_PATH)


def test_another_protocol_and_a_wrong_clock_are_refused(fleet, monkeypatch):
    client, now = ServerClient(Bundle(fleet.board("north"))), time.time
    with monkeypatch.context() as patch:
        patch.setattr(signed_requests, "PROTOCOL", 99)
        with pytest.raises(RefusedError, match="north speaks protocol '99', and the server speaks"):
            client.post(SERVER_INFO_PATH)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + 120)
        with pytest.raises(RefusedError, match=r"clock of north is 1\d\d s ahead"):
            client.post(SERVER_INFO_PATH)
    assert "speaks protocol '99'" in fleet.log("server")
    assert "s ahead of the server's" in fleet.log("server")


def test_renewed_certificates_reach_the_boards_and_the_running_server(fleet):
    north, address = Bundle(fleet.board("north")), ("127.0.0.1", fleet.description["port"])
    before = north.certificate()
    assert fleet.run("renew", "fleet").returncode == 0
    fleet.wait_for(lambda: north.certificate() != before)
    renewed = fleet.server.credentials.certificate_file.read_text()
    fleet.wait_for(lambda: ssl.get_server_certificate(address) == renewed)
    with connect(fleet.server.manifest().recipe, north) as oracle:
        assert oracle.class_names == ["vehicle"]


def test_a_revoked_camera_is_shut_out_and_told_why(fleet):
    assert fleet.run("revoke", "fleet", "north").returncode == 0
    fleet.wait_for(lambda: "was revoked" in fleet.log("north"))
    fleet.wait_for(lambda: not fleet.flower_process("north", "flower-supernode"))
    assert "key of north was revoked" in fleet.log("server")
    recipe, bundle = fleet.server.manifest().recipe, Bundle(fleet.board("north"))
    with pytest.raises(RefusedError, match="was revoked"), connect(recipe, bundle):
        pass
    assert "south" in fleet.reports()
