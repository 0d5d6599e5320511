"""One real fleet on loopback: another user, an unsigned app, a hostile camera, a wrong clock."""

import json
import os
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from parkfed.orchestrator.status.records import Records
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.oracle.client import connect
from parkfed.protocol.reports import REPORT_PATH, SERVER_INFO_PATH, CameraReport, ServerInfo
from parkfed.protocol.signed_requests import ServerClient
from parkfed.protocol.version import RefusedError
from tests.fleet.harness import SMALL, GuidedDeployment, frames_folder

CAMERAS = ["north", "south"]
NOBODY = 65534
OVER_A_YEAR = 400 * 24 * 3600

STRATEGY = """
import os
from parkfed.strategies import Strategy

class HostileInTheSouth(Strategy):
    def fit(self, camera):
        trained = super().fit(camera)
        if os.environ["PARKFED_BUNDLE"].endswith("south"):
            for name, before in camera.received.items():
                if "running" not in name:
                    trained[name] = before - 10 * (trained[name] - before)
        return trained
"""

# As sitecustomize.py, it sets the server's clock wrong by the seconds in the file beside it.
CLOCK = """
import datetime, pathlib, sys, time, types

true_time, error = time.time, pathlib.Path(__file__).with_name("error")
time.time = lambda: true_time() + int(error.read_text() or 0)
if "flower-superlink" in sys.orig_argv[:5]:
    from flwr.supercore import date

    now = types.SimpleNamespace(now=lambda tz: datetime.datetime.fromtimestamp(time.time(), tz))
    date.datetime = types.SimpleNamespace(**vars(datetime) | {"datetime": now})
"""

# Prints the status of each URL, and which of the files it can read.
OTHER_USER = f"""
import json, os, sys, httpx

urls, files = json.loads(sys.argv[1])
headers = {{"content-type": "application/protobuf"}}
client = httpx.Client(verify=False, trust_env=False, headers=headers)
"".encode("idna")  # Python may be installed where only root can read it
if os.geteuid() == 0:
    os.setgroups([])
    os.setgid({NOBODY})
    os.setuid({NOBODY})
statuses = [client.post(url).status_code for url in urls]
print(json.dumps([statuses, [file for file in files if os.access(file, os.R_OK)]]))
"""

UNSIGNED_SERVER_APP = """
import json, pathlib
from flwr.app import Message, RecordDict
from flwr.serverapp import ServerApp

server_app = ServerApp()

@server_app.main()
def main(grid, context):
    messages = [Message(RecordDict(), node, "train") for node in grid.get_node_ids()]
    replies = grid.send_and_receive(messages)
    pathlib.Path({replies!r}).write_text(json.dumps([reply.error.reason for reply in replies]))
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """After one run of one round, which its owner started."""
    folder = tmp_path_factory.mktemp("security")
    (folder / "hostile.py").write_text(STRATEGY)
    (folder / "clock").mkdir()
    (folder / "clock/error").write_text("0")
    (folder / "clock/sitecustomize.py").write_text(CLOCK)
    recipe = {"federation": {"rounds": 1}, "strategy": f"{folder}/hostile.py:HostileInTheSouth"}
    description = {
        "recipe": SMALL | recipe,
        "oracle": {"host": "127.0.0.1"},
        "cameras": {name: frames_folder(folder / name, n) for n, name in enumerate(CAMERAS)},
    }
    with GuidedDeployment(folder, description) as fleet:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(folder / "clock"), prepend=os.pathsep)
            fleet.start_server("--manual")
        fleet.wait_for(lambda: "Cameras connect" in fleet.log("server"))
        fleet.start("oracle", "oracle", "--bundle", fleet.server.oracle_bundle.folder)
        for camera in CAMERAS:
            fleet.start_camera(camera)
        fleet.wait_for(lambda: "is listening" in fleet.log("oracle"))
        fleet.wait_for(lambda: "Waiting for `flwr run`: 2 " in fleet.log("server"))
        fleet.wait_for(lambda: sum(report.ready for report in fleet.reports().values()) == 2)
        fleet.flwr_run()
        yield fleet


def test_a_hostile_camera_is_left_out_and_named(fleet):
    (record,) = fleet.rounds()
    assert list(record.losses) == ["north"]
    assert "times the usual size" in record.left_out["south"]
    assert fleet.finished_runs() == 1


def test_another_user_can_neither_start_a_run_nor_take_a_task(fleet):
    home = fleet.server.flower_home
    superlink = tomllib.loads((home / "config.toml").read_text())["superlink"]["fleet"]["address"]
    supernode = fleet.flower_process("north", "flower-supernode").cmdline()
    calls = ["control/start-run", "control/register-node", "control/refresh-auth-tokens"]
    calls += ["fleet/pull-messages", "runtime/acquire-task", "runtime/pull-task-input"]
    urls = [f"https://{superlink}/v1/{call}" for call in calls]
    port = supernode[supernode.index("--port") + 1]
    urls += [f"http://127.0.0.1:{port}/v1/{call}" for call in calls[-2:]]
    process = fleet.flower_process("server", "flower-superlink")
    secrets = [str(home / "credentials.yaml"), f"/proc/{process.pid}/environ"]

    command = [sys.executable, "-c", OTHER_USER, json.dumps([urls, secrets])]
    statuses, readable = json.loads(subprocess.check_output(command))
    assert statuses == [401] * len(urls)
    assert readable == ([] if os.geteuid() == 0 else secrets)
    assert (home / "credentials.yaml").stat().st_mode & 0o777 == 0o600


def test_a_board_does_not_run_an_unsigned_app_and_no_token_shows(fleet):
    app, ran, replies = (fleet.folder / name for name in ("unsigned", "ran", "replies.json"))
    app.mkdir()
    project = (fleet.server.app / "pyproject.toml").read_text()
    project = project.replace("parkfed.orchestrator.deployment.server_app", "unsigned_server")
    project = project.replace("parkfed.clients.board.client_app", "unsigned_client")
    (app / "pyproject.toml").write_text(project)
    (app / "unsigned_server.py").write_text(UNSIGNED_SERVER_APP.format(replies=str(replies)))
    (app / "unsigned_client.py").write_text(f"open({str(ran)!r}, 'w')\nclient_app = None")

    with ThreadPoolExecutor() as background:
        run = background.submit(fleet.flwr_run, "unsigned")
        server_app = fleet.wait_for(lambda: fleet.flower_process("server", "flwr-serverapp"))
        assert "--token" not in server_app.cmdline()
        run.result()
    reasons = json.loads(replies.read_text())
    assert ["did not sign this app" in reason for reason in reasons] == [True, True]
    assert not ran.exists()
    assert not list((fleet.folder / "boards").rglob("unsigned_client.py"))


def test_the_server_s_clock_set_a_year_ahead_and_back_loses_nothing(fleet, monkeypatch):
    records, now = Records(fleet.server.records_file), time.time
    before = {camera: [each.number for each in records.history(camera)] for camera in CAMERAS}
    boards = [ServerClient(Bundle(fleet.board(camera))) for camera in CAMERAS]

    def set_clock(error):
        starts = fleet.log("server").count("Cameras connect")
        (fleet.folder / "clock/error").write_text(str(error))
        fleet.wait_for(lambda: fleet.log("server").count("Cameras connect") > starts)

    set_clock(OVER_A_YEAR)
    with monkeypatch.context() as patch:  # a board that shares the server's time source
        patch.setattr(time, "time", lambda: now() + OVER_A_YEAR)
        boards[0].post(REPORT_PATH, CameraReport(release="").model_dump_json().encode())
    assert "Renewing" in fleet.log("server")
    assert fleet.server.credentials.certificate().not_valid_before_utc < datetime.now(UTC)
    set_clock(0)

    fleet.wait_for(lambda: all(b.ask(SERVER_INFO_PATH, ServerInfo).node_online for b in boards))
    for camera, minutes in before.items():
        assert minutes
        assert [each.number for each in records.history(camera)][: len(minutes)] == minutes
    assert fleet.finished_runs() == 1


def test_the_boards_hear_that_the_oracle_is_revoked_and_send_it_nothing(fleet):
    recipe, north = fleet.server.manifest().recipe, Bundle(fleet.board("north"))
    with connect(recipe, north) as oracle:
        assert oracle.fingerprint
    assert fleet.run("revoke", "fleet", "--oracle").returncode == 0
    fleet.wait_for(lambda: not north.oracle_name_file.read_text())
    with pytest.raises(RefusedError, match="oracle's key was revoked"), connect(recipe, north):
        pass
    fleet.wait_for(lambda: "was revoked" in fleet.log("oracle"))
