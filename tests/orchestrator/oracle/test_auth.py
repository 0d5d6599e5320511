import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
from starlette.applications import Starlette

from parkfed.config.loading import changed
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import encode_jpeg
from parkfed.orchestrator.deployment.enrolment import init_fleet, revoke, revoke_oracle
from parkfed.orchestrator.deployment.web import serve_web
from parkfed.orchestrator.oracle.auth import OracleAuth
from parkfed.orchestrator.oracle.server import OracleService, serve
from parkfed.protocol.addresses import free_port
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.oracle.client import OracleAwayError, OracleClient, connect
from parkfed.protocol.reports import SERVER_INFO_PATH
from parkfed.protocol.signed_requests import ServerClient
from parkfed.protocol.version import RefusedError
from tests.fleet.harness import wait_for


def frame(width):
    return encode_jpeg(np.zeros((8, width, 3), np.uint8))


class Teacher:
    """Notes the width of each frame, and holds it until it is let go."""

    def __init__(self):
        self.seen, self.go = [], threading.Event()

    def label(self, pixels, view, single_pass):
        self.seen.append(pixels.shape[1])
        assert self.go.wait(60)
        return Detections.of([[0, 0, 4, 4]])


@pytest.fixture
def fleet(make_fleet):
    return make_fleet()


@contextmanager
def oracle_of(fleet, frames_an_hour=100, teacher=None, credentials=None):
    recipe = fleet.manifest().recipe
    service = OracleService(recipe.oracle, recipe.classes)
    service.load = lambda: teacher
    auth = OracleAuth(
        credentials or fleet.credentials, lambda: fleet.manifest().roster, frames_an_hour
    )
    with serve(service, auth=auth) as address:
        yield changed(recipe, {"oracle.address": address})


def test_a_caller_with_no_certificate_gets_nowhere(fleet):
    with oracle_of(fleet) as recipe:
        with pytest.raises(ParkfedError), connect(recipe):
            pass
        trusting = grpc.ssl_channel_credentials(fleet.credentials.authority_file.read_bytes())
        with (
            grpc.secure_channel(recipe.oracle.address, trusting) as channel,
            pytest.raises(ParkfedError),
        ):
            OracleClient(channel, "", 5, "")
        with connect(recipe, fleet.bundle("north")) as enrolled:
            assert enrolled.fingerprint


def test_another_fleet_s_certificate_is_refused(fleet, tmp_path):
    stranger = init_fleet(tmp_path / "cameras.yaml", tmp_path / "other").bundle("north")
    refusal = pytest.raises(RefusedError, match="do not trust each other")
    with oracle_of(fleet) as recipe, refusal, connect(recipe, stranger):
        pass


def test_a_revocation_holds_on_an_open_connection(fleet):
    with oracle_of(fleet) as recipe, connect(recipe, fleet.bundle("north")) as oracle:
        revoke(fleet, "north")
        with pytest.raises(RefusedError, match="was revoked"):
            oracle.label(frame(8))


def test_a_camera_refuses_a_revoked_oracle_whose_certificate_is_still_valid(make_fleet, tmp_path):
    fleet = make_fleet(oracle={"host": "127.0.0.1"})
    stolen = Bundle(shutil.copytree(fleet.oracle_bundle.folder, tmp_path / "stolen"))
    north = fleet.bundle("north")
    with oracle_of(fleet, credentials=stolen) as recipe:
        with connect(recipe, north) as oracle:
            assert oracle.fingerprint
        revoke_oracle(fleet)
        make_fleet(oracle={"host": "127.0.0.1"})
        with pytest.raises(RefusedError, match="do not trust each other"), connect(recipe, north):
            pass
    with oracle_of(fleet, credentials=fleet.oracle_bundle) as recipe, connect(recipe, north) as new:
        assert new.fingerprint


def test_an_oracle_s_bundle_cannot_pose_as_the_server_on_the_same_host(make_fleet):
    fleet = make_fleet(port=(port := free_port()), oracle={"host": "127.0.0.1"})
    with (
        serve_web(Starlette(), "127.0.0.1", port, fleet.oracle_bundle),
        pytest.raises(RefusedError, match="does not hold the key of this fleet's server"),
    ):
        ServerClient(fleet.bundle("north")).post(SERVER_INFO_PATH)


def test_another_protocol_is_refused(fleet, monkeypatch):
    monkeypatch.setattr("parkfed.protocol.oracle.client._METADATA", [("parkfed-protocol", "0")])
    refusal = pytest.raises(RefusedError, match="north speaks protocol '0'")
    with oracle_of(fleet) as recipe, refusal, connect(recipe, fleet.bundle("north")):
        pass


def test_each_camera_has_its_own_hourly_limit(fleet):
    (teacher := Teacher()).go.set()
    with (
        oracle_of(fleet, 1, teacher) as recipe,
        connect(recipe, fleet.bundle("north")) as north,
        connect(recipe, fleet.bundle("south")) as south,
    ):
        north.label(frame(8))
        with pytest.raises(OracleAwayError, match="has had its 1 frames"):
            north.label(frame(8))
        assert len(south.label(frame(8))) == 1


def test_slots_have_an_hourly_limit_of_their_own(fleet, monkeypatch):
    (teacher := Teacher()).go.set()
    monkeypatch.setattr(
        OracleService,
        "LabelSlots",
        lambda _, __, context: context.abort(grpc.StatusCode.INVALID_ARGUMENT, "It was let in."),
    )
    outlines = [np.float32([[0, 0], [4, 0], [4, 4]])]
    with oracle_of(fleet, 1, teacher) as recipe, connect(recipe, fleet.bundle("north")) as north:
        north.label(frame(8))
        with pytest.raises(ParkfedError, match="It was let in"):
            north.label_slots(frame(8), outlines)
        with pytest.raises(OracleAwayError, match="has had its 1 frames"):
            north.label_slots(frame(8), outlines)


def test_a_camera_does_not_wait_behind_another_s_backlog(fleet):
    with (
        oracle_of(fleet, teacher=(teacher := Teacher())) as recipe,
        connect(recipe, fleet.bundle("north")) as north,
        connect(recipe, fleet.bundle("south")) as south,
        ThreadPoolExecutor(8) as callers,
    ):
        flood = [callers.submit(north.label, frame(8)) for _ in range(7)]
        wait_for(lambda: sum(call.done() for call in flood) == 3 and teacher.seen)
        callers.submit(south.label, frame(16))
        wait_for(lambda: len(teacher.seen) == 2)
        assert teacher.seen == [8, 16]
        teacher.go.set()
        assert sum(isinstance(call.exception(), OracleAwayError) for call in flood) == 3
