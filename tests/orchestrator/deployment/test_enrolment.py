import re
import shutil
import time
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment import systemd_units
from parkfed.orchestrator.deployment.enrolment import renew, renew_if_due, revoke, revoke_oracle
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import public_pem, read_certificate
from parkfed.protocol.version import RefusedError
from tests.fleet.harness import GUIDE

YEAR = 365 * 24 * 3600
EXAMPLE = re.search(r"```yaml\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]


def key_of(fleet, camera):
    return public_pem(fleet.bundle(camera).key())


def test_the_guide_s_fleet_file(make_fleet):
    fleet = make_fleet(EXAMPLE)
    south = Bundle.open(fleet.bundle("south").folder)
    assert south.identity().server == "parking.example.org:8443"
    assert len(south.settings().masks[0]) == 4
    assert fleet.manifest().recipe.oracle.address == "parking.example.org:50051"
    assert "secret" not in "".join(file.read_text() for file in south.folder.iterdir())


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("\n", "  \n\n").replace("parking.", "Parking.").encode(),
    ],
)
def test_a_fleet_file_as_windows_saves_it(make_fleet, saved):
    assert make_fleet(saved).settings() == make_fleet(EXAMPLE).settings()


def test_names_stay_text(make_fleet):
    fleet = make_fleet("server: a.b\ncameras: {01: /a, no: /b, 'Porte été 100%n $x': /c}")
    assert fleet.cameras() == ["01", "Porte été 100%n $x", "no"]
    unit = fleet.bundle("Porte été 100%n $x").folder / "parkfed-camera.service"
    assert "Description=parkfed camera Porte été 100%%n $x\n" in unit.read_text()


def test_a_path_stays_one_argument_in_the_server_s_unit(tmp_path):
    assert f' serve "{tmp_path}/a \\"b\\" 5%% $$HOME"\n' in systemd_units.server_unit(
        tmp_path / 'a "b" 5% $HOME'
    )


def test_defaults_reach_into_each_camera_s_sections(make_fleet):
    cameras = {"a": "/a", "b": {"source": "/b", "store": {"max_days": 2}}}
    fleet = make_fleet(defaults={"store": {"interval": 7}}, cameras=cameras)
    stores = [fleet.bundle(name).settings().store for name in cameras]
    assert [(store.interval, store.max_days) for store in stores] == [(7, 30), (7, 2)]


def test_a_camera_s_masks_add_to_the_defaults(make_fleet):
    common, own = ((0, 0), (0.5, 0), (0, 0.5)), ((1, 1), (0.5, 1), (1, 0.5))
    fleet = make_fleet(
        "server: a.b\n"
        "defaults: {masks: [[[0, 0], [0.5, 0], [0, 0.5]]]}\n"
        "cameras:\n"
        "  a: /a\n"
        "  b: {source: /b, masks: [[[1, 1], [0.5, 1], [1, 0.5]]]}\n"
        "  c: {source: /c, masks: []}\n"
    )
    masks = [fleet.bundle(name).settings().masks for name in "abc"]
    assert masks == [(common,), (common, own), (common,)]


def test_a_board_s_unit_outlives_a_process_that_runs_out_of_memory():
    assert "\nOOMPolicy=continue\n" in systemd_units.camera_unit("north")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cameras": {"../up": "/a"}}, "no slash"),
        ({"cameras": {"a\nExecStart=x": "/a"}}, "A camera's name"),
        ({"cameras": {"Gate": "/a", "gate": "/b"}}, "nearly the same name"),
        (
            {"cameras": {"a": {"source": "/a", "mask": []}}},
            r"cameras\.a\.mask\. Did you mean masks",
        ),
        ({"cameras": {"a": None}}, r"cameras\.a\.source is missing"),
        (
            {"cameras": {"a": {"source": "/a", "masks": [[[0, 0], [640, 0], [9, 9]]]}}},
            "seems to be in pixels",
        ),
        ({"cameras": {"a": {"source": "/a", "slots": "none.json"}}}, r"Cannot read .*none\.json"),
        ({"cameras": {f"c{n}": "/a" for n in range(1001)}}, "at most 1000"),
        (
            {"defaults": {"masks": "window"}, "cameras": {"a": {"source": "/a", "masks": []}}},
            "masks",
        ),
        ({"server": "host:8443"}, "with no port"),
        ({"quorum": 3}, "more than the number of cameras"),
        ({"recipe": {"strategy": "pooled"}}, "pooled is for simulations"),
        ({"recipe": {"training": {"alpha": 0.5}}}, "is for simulations"),
        ({"recipe": {"strategy": "fedavgg"}}, "Did you mean fedavg"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(make_fleet, tmp_path, changes, message):
    with pytest.raises(ParkfedError, match=message):
        make_fleet(**changes)
    assert not (tmp_path / "fleet").exists()


def test_a_mistake_does_not_show_a_password(make_fleet):
    with pytest.raises(ParkfedError) as refusal:
        make_fleet(cameras=[f"rtsp://me:hush{'h' * 80}@host"])
    assert "hush" not in str(refusal.value)


def test_another_folder_is_never_taken_over(make_fleet, tmp_path):
    (tmp_path / "fleet").mkdir()
    (tmp_path / "fleet" / "notes.txt").touch()
    with pytest.raises(ParkfedError, match="is not a fleet"):
        make_fleet()


def test_init_again_adds_cameras_and_keeps_keys(make_fleet):
    fleet = make_fleet()
    north, authority = key_of(fleet, "north"), fleet.credentials.authority_file.read_text()
    shutil.rmtree(fleet.bundle("north").folder)
    make_fleet(cameras={"north": "/moved", "east": "/east"})
    assert fleet.cameras() == ["east", "north", "south"]
    assert fleet.manifest().roster.admit(north).name == "north"
    assert fleet.bundle("north").settings().source == "/moved"
    assert fleet.bundle("east").authority_file.read_text() == authority


def test_a_revoked_key_stays_out_when_its_camera_gets_another(make_fleet):
    fleet = make_fleet()
    stolen = key_of(fleet, "north")
    revoke(fleet, "north")
    assert fleet.cameras() == ["south"]
    with pytest.raises(ParkfedError, match="not enrolled"):
        revoke(fleet, "north")
    make_fleet()
    renew(fleet)
    assert fleet.manifest().roster.admit(key_of(fleet, "north")).name == "north"
    with pytest.raises(RefusedError, match="was revoked"):
        fleet.manifest().roster.admit(stolen)


@pytest.mark.parametrize("name", ["key.pem", "ca.pem", "ca-key.pem"])
def test_a_lost_key_of_the_server_is_never_replaced(make_fleet, name):
    (make_fleet().credentials.folder / name).unlink()
    with pytest.raises(ParkfedError, match=f"Cannot read .*keys/{name}"):
        make_fleet()


def test_a_camera_s_certificate_cannot_serve(make_fleet):
    extensions = make_fleet().bundle("north").certificate().extensions
    purposes = extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(purposes) == [ExtendedKeyUsageOID.CLIENT_AUTH]


def test_a_revoked_oracle_gets_another_key(make_fleet):
    with pytest.raises(ParkfedError, match="no bundle to revoke"):
        revoke_oracle(make_fleet())
    fleet = make_fleet(oracle={"host": "gpu.example.org"})
    stolen = fleet.oracle_name()
    revoke_oracle(fleet)
    renew(fleet)
    assert fleet.oracle_name() == ""
    make_fleet(oracle={"host": "gpu.example.org"})
    assert fleet.bundle("north").oracle_name() == fleet.oracle_name() != stolen


def certificates(fleet):
    members = fleet.manifest().roster.cameras
    return [fleet.credentials.certificate(), *(member.certificate for member in members)]


def assert_valid_now(*certificates):
    for each in certificates:
        assert each.not_valid_before_utc < datetime.now(UTC) < each.not_valid_after_utc


@pytest.mark.parametrize(("years", "is_due"), [(0.9, False), (1.1, True), (-50, False)])
def test_certificates_are_renewed_a_year_before_they_expire(make_fleet, monkeypatch, years, is_due):
    fleet, now = make_fleet(), time.time()
    before = certificates(fleet)
    monkeypatch.setattr(time, "time", lambda: now + years * YEAR)
    renew_if_due(fleet)
    assert (certificates(fleet) != before) == is_due


@pytest.mark.parametrize("wrong", [0, time.time() + 1.1 * YEAR], ids=["1970", "ahead"])
def test_certificates_renewed_by_a_wrong_clock_are_valid(make_fleet, monkeypatch, wrong):
    fleet = make_fleet()
    monkeypatch.setattr(time, "time", lambda: wrong)
    renew(fleet)
    assert_valid_now(*certificates(fleet))


@pytest.mark.parametrize("wrong", [0, time.time() + 1.1 * YEAR], ids=["1970", "ahead"])
def test_a_fleet_made_by_a_wrong_clock_can_be_served(make_fleet, monkeypatch, wrong):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: wrong)
        fleet = make_fleet()
    renew_if_due(fleet)
    assert_valid_now(read_certificate(fleet.credentials.authority_file), *certificates(fleet))
