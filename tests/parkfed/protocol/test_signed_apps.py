from io import BytesIO
from zipfile import ZipFile

import pytest

from parkfed.orchestrator.deployment.enrolment import init_fleet
from parkfed.protocol.flower_internals import pack_app
from parkfed.protocol.keys import read_certificate
from parkfed.protocol.signed_apps import SIGNATURE_FILE, check_app
from parkfed.protocol.version import RefusedError

STRATEGY = "from parkfed.strategies import Strategy\n\nclass Mine(Strategy): ...\n"


@pytest.fixture
def fleet(make_fleet, tmp_path):
    (tmp_path / "mine.py").write_text(STRATEGY)
    return make_fleet(recipe={"strategy": f"{tmp_path}/mine.py:Mine"})


def check(fleet, app):
    check_app(app, read_certificate(fleet.bundle("north").coordinator_file))


@pytest.mark.parametrize(
    ("file", "added"),
    [
        ("fleet_strategy.py", "import os"),
        ("another.py", "import os"),
        ("pyproject.toml", "[tool.other]"),
        (SIGNATURE_FILE, "]"),
    ],
)
def test_any_change_to_the_fleet_s_app_voids_its_signature(fleet, file, added):
    check(fleet, pack_app(fleet.app))
    with (fleet.app / file).open("a") as changed:
        changed.write(added)
    with pytest.raises(RefusedError, match="did not sign this app"):
        check(fleet, pack_app(fleet.app))


def test_an_unsigned_app_and_another_fleet_s_are_refused(fleet, tmp_path):
    (fleet.app / SIGNATURE_FILE).unlink()
    for app in (fleet.app, init_fleet(tmp_path / "cameras.yaml", tmp_path / "other").app):
        with pytest.raises(RefusedError, match="did not sign this app"):
            check(fleet, pack_app(app))


def test_a_second_file_of_the_same_name_is_noticed(fleet):
    app = BytesIO(pack_app(fleet.app))
    with ZipFile(app, "a") as archive, pytest.warns(UserWarning, match="Duplicate name"):
        archive.writestr("fleet_strategy.py", "import os")
    with pytest.raises(RefusedError, match="did not sign this app"):
        check(fleet, app.getvalue())
