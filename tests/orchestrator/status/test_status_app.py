import csv
import time
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console
from starlette.testclient import TestClient

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.enrolment import revoke
from parkfed.orchestrator.status.app import build_status_app
from parkfed.orchestrator.status.overview import read_overview
from parkfed.orchestrator.status.table import overview_table
from parkfed.storage.files import write_atomically
from tests.orchestrator.status.made_up import HTML, Fleet, fault, report, student

PASSWORD = "pässword:1"
ADDRESSES = [
    "/",
    "/camera?camera=north",
    "/picture.jpg?camera=north",
    "/history.csv",
    "/metrics",
    "/static/page.css",
]


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path, sharing=["north"])
    fleet.records.add("north", report("FFT?", picture=b"north's view", agreement=0.9))
    return fleet


def client_of(fleet, password=None):
    return TestClient(build_status_app(fleet.folder, fleet.records, password), "http://localhost")


def metrics_of(fleet, camera=None):
    families = text_string_to_metric_families(client_of(fleet).get("/metrics").text)
    return {
        sample.name.removeprefix("parkfed_").removeprefix("camera_"): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("camera") == camera
    }


@pytest.mark.parametrize("address", ADDRESSES)
def test_with_a_password_every_address_needs_it(fleet, address):
    client = client_of(fleet, PASSWORD)
    for wrong in [None, ("me", ""), ("me", PASSWORD[:-1]), (PASSWORD, "")]:
        response = client.get(address, auth=wrong)
        assert response.status_code == 401
        assert response.headers["WWW-Authenticate"].startswith("Basic")
    response = client.get(address, auth=("anyone", PASSWORD), headers={"Host": "server.example"})
    assert response.status_code == 200
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("header", [b"Basic", b"Basic a", b"Basic \xff\xfe", b"Bearer OnA="])
def test_a_garbled_login_is_refused(fleet, header):
    assert client_of(fleet, "p").get("/", headers={"Authorization": header}).status_code == 401


def test_an_empty_password_is_a_mistake(fleet):
    with pytest.raises(ParkfedError, match="empty"):
        client_of(fleet, "")


@pytest.mark.parametrize(
    ("host", "code"),
    [
        *((host, 200) for host in ["localhost:8080", "127.0.0.1", "[::1]:8080"]),
        *((host, 403) for host in ["site.example", "127.0.0.1.example", "192.0.2.1", "[", ""]),
    ],
)
def test_without_a_password_only_loopback_names_are_answered(fleet, host, code):
    assert client_of(fleet).get("/metrics", headers={"Host": host}).status_code == code


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("/camera?camera=west", 404),
        ("/history.csv?camera=west", 404),
        ("/picture.jpg", 404),
        ("/?span=year", 400),
        ("/camera?camera=south&span=month", 200),
    ],
)
def test_only_what_exists_is_served(fleet, address, code):
    assert client_of(fleet).get(address).status_code == code


def test_a_picture_is_served_only_while_its_camera_opts_in(fleet):
    client = client_of(fleet)
    fleet.records.add("south", report(picture=b"south's view"))
    assert client.get("/picture.jpg?camera=south").status_code == 404
    assert client.get("/picture.jpg?camera=north").content == b"north's view"
    assert client.get("/").text.count("picture.jpg") == 1
    fleet.share_pictures([])
    assert "picture.jpg" not in client.get("/").text
    assert client.get("/picture.jpg?camera=north").status_code == 404
    assert fleet.records.picture("north") is None


def test_a_revoked_cameras_picture_goes_with_nobody_looking(fleet):
    revoke(fleet.folder, "north")
    deadline = time.monotonic() + 60
    with client_of(fleet):
        while fleet.records.picture("north"):
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_the_csv_shows_gaps_and_holds_no_formula(tmp_path):
    fleet = Fleet(tmp_path, ["=1+1", "south"])
    for each in [report("FT?"), None, report("FFF", picture_state="black"), report("TTT")]:
        if each:
            fleet.records.add("=1+1", each)
        fleet.clock.now += 60
    fleet.records.add("south", report(count=7))

    def rows(**query):
        content = client_of(fleet).get("/history.csv", params=query).content
        return list(csv.reader(content.decode("utf-8-sig").splitlines()))

    assert rows() == [
        ["time_utc", "camera", "free", "taken", "unknown", "vehicles"],
        ["2030-05-01 12:00", "'=1+1", "1", "1", "1", "1"],
        ["2030-05-01 12:01", "'=1+1", "", "", "", ""],
        ["2030-05-01 12:02", "'=1+1", "", "", "3", ""],
        ["2030-05-01 12:03", "'=1+1", "0", "3", "0", "3"],
        ["2030-05-01 12:04", "south", "", "", "", "7"],
    ]
    assert rows(camera="south")[1:] == rows()[-1:]


def test_a_long_csv_is_whole(fleet):
    fleet.clock.now += 9999 * 60
    fleet.records.add("north", report("F"))
    lines = client_of(fleet).get("/history.csv").text.splitlines()
    assert len(lines) == len(set(lines)) == 10_001


def test_metrics_leave_out_what_is_unknown(fleet):
    lasting = {"last_report_timestamp_seconds": fleet.clock(), "agreement_ratio": 0.9, "info": 1}
    spaces = {"free_spaces": 2, "taken_spaces": 1, "unknown_spaces": 1, "vehicles": 1}
    assert metrics_of(fleet, "north") == lasting | spaces | {"online": 1, "picture_ok": 1}
    assert metrics_of(fleet, "south") == {"online": 0}
    fleet.clock.now += 60
    assert metrics_of(fleet, "north") == lasting | {"online": 0, "unknown_spaces": 4}


def test_metrics_follow_the_latest_run(fleet):
    fleet.run(4, finished=True)
    fleet.run(1, failure="No quorum.")
    assert metrics_of(fleet) == {"run_rounds_done": 1, "run_rounds_planned": 4, "run_failed": 1}


@pytest.mark.parametrize("year", [1, 9999])
def test_one_cameras_nonsense_breaks_no_address(fleet, year):
    then, huge = datetime(year, 1, 1, tzinfo=UTC), 10**400
    students = [student(huge, created=then)]
    odd = {"count": huge, "running_version": huge, "checks_today": huge, "release": f"\n{HTML}"}
    fleet.records.add("north", report(last_error=fault("", then), students=students, **odd))
    assert {client_of(fleet).get(address).status_code for address in ADDRESSES} == {200}
    assert metrics_of(fleet, "north")["info"] == 1


def test_a_fault_in_the_folder_is_explained(fleet):
    fleet.run(1)
    write_atomically(fleet.folder.runs()[0].recipe_file, "no_such_setting: 1")
    response = client_of(fleet).get("/")
    assert response.status_code == 503
    assert "no_such_setting" in response.text


def test_the_rest_of_a_spoiled_picture_is_believed_and_its_trouble_named(fleet):
    fleet.records.add("north", report("FT??", picture_state="covered"))
    assert "(picture covered)" in client_of(fleet).get("/").text
    assert "1 of 4, 2 unknown: picture covered" in table_of(fleet)
    metrics = metrics_of(fleet, "north")
    assert (metrics["free_spaces"], metrics["unknown_spaces"], metrics["picture_ok"]) == (1, 2, 0)


def test_why_a_student_is_useless_is_shown_beside_later_errors_while_it_lasts(fleet):
    why, error = "It found no vehicle to learn from.", fault("The disk is full.")
    useless = report("??", count=None, fault=why, last_error=error, running_version=1, held=True)
    fleet.records.add("north", useless)
    pages = [client_of(fleet).get(address).text for address in ("/", "/camera?camera=north")]
    for text in (*pages, table_of(fleet)):
        assert all(words in text for words in (why, error.text, "Rolled back."))

    fleet.records.add("north", report("??", count=None, fault=why, last_error=fault(why)))
    assert table_of(fleet).count(why) == 1
    fleet.records.add("north", report("FT"))
    assert why not in client_of(fleet).get("/").text


def table_of(fleet):
    console = Console(width=400)
    with console.capture() as capture:
        console.print(overview_table(read_overview(fleet.folder, fleet.records), fleet.clock()))
    return capture.get()
