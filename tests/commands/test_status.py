import json
import re
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from parkfed.commands.main import app
from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.enrolment import revoke
from tests.orchestrator.status.made_up import Fleet, fault, report

ESCAPES = "\x1b]0;title\x07\x9b2J\r\n[red]\u202e"


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    fleet = Fleet(tmp_path, ["camera10", "camera2", "camera1"])
    monkeypatch.setattr(time, "time", fleet.clock)
    return fleet


def status(fleet, *options):
    arguments = ["status", str(fleet.path), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def rows(fleet):
    lines = [line.strip() for line in status(fleet).splitlines()]
    return [re.split(r" {2,}", line) for line in lines if line.startswith("camera")]


def test_each_camera_has_its_row(fleet):
    fleet.records.add("camera2", report("FF", last_error=fault("No picture.")))
    fleet.clock.now += 7200
    fleet.records.add("camera1", report("FT?", agreement=0.93))
    fleet.run(3, left_out={"camera10": "too slow"})
    assert rows(fleet) == [
        ["camera1", "online", "3", "93%", "1 of 3, 1 unknown", "-"],
        ["camera2", "offline, seen 2 h ago", "3", "-", "unknown", "No picture. (2 h ago)"],
        ["camera10", "never seen", "2", "-", "unknown", "Left out of the latest round: too slow"],
    ]
    assert "00001 (fedavg), unfinished, with 3 of 4 rounds done" in status(fleet)


def test_a_last_round_in_an_earlier_run_names_that_run(fleet):
    fleet.run(4, finished=True)
    assert "finished, with 4 of 4" in status(fleet)
    fleet.run(0, failure="No quorum.")
    assert rows(fleet)[0][2] == "4 in run 00001"
    assert "failed, with 0 of 4 rounds done.\nNo quorum." in status(fleet)


def test_refusals_show_with_their_reason(fleet):
    revoke(fleet.folder, "camera10")
    fleet.records.refuse("camera1", "Another protocol.")
    fleet.records.refuse("camera10", "It was revoked.")
    refused, _, revoked = rows(fleet)
    assert (refused[1], refused[-1]) == ("refused", "Another protocol. (0 s ago)")
    assert (revoked[1], revoked[-1]) == ("revoked", "It was revoked. (0 s ago)")


def test_json_never_calls_an_offline_cameras_spaces_free(fleet):
    fleet.records.add("camera1", report("FT", picture=b"private"))
    fleet.clock.now += 60
    fleet.run(2)
    printed = json.loads(status(fleet, "--json"))
    camera = printed["cameras"][0]
    assert (camera["state"], camera["spaces"]) == ("offline", {"free": 0, "taken": 0, "unknown": 2})
    assert camera["report"]["slots"] == {"1": "unknown", "2": "unknown"}
    assert not camera["report"].get("picture")
    assert camera["last_round"] == {"run": "00001", "number": 2}
    assert (printed["run"]["state"], printed["run"]["rounds_done"]) == ("unfinished", 2)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_escape_codes_are_harmless(fleet, options):
    fleet.records.add("camera1", report(last_error=fault(ESCAPES)))
    fleet.run(1, left_out={"camera2": ESCAPES}, failure=ESCAPES)
    printed = status(fleet, *options)
    assert printed.replace("\n", "").isprintable()
    assert printed.count("[red]") >= 3


def test_a_fleet_never_served_is_read_without_torch_and_left_alone(fleet):
    for file in fleet.path.glob("records.db*"):
        file.unlink()
    fleet.run(1)
    program = "from commands.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "status", fleet.path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count("never seen") == 3
    assert "parkfed.orchestrator.status.overview" in result.stderr
    assert not re.search(r"\| +torch$", result.stderr, re.MULTILINE)
    assert not fleet.folder.records_file.exists()


def test_another_folder_is_a_mistake(tmp_path):
    with pytest.raises(ParkfedError, match="is not a fleet"):
        CliRunner().invoke(app, ["status", str(tmp_path)], catch_exceptions=False)
