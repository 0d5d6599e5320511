"""The stored fleet of release 0.1, upgraded as the guide says in the middle of a run."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from parkfed.orchestrator.deployment.authority import Authority
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.protocol.addresses import free_port
from parkfed.protocol.keys import create_key
from parkfed.storage.tensor_files import read_tensors, write_tensors
from tests.fleet.harness import GuidedDeployment

STORED = Path(__file__).parents[1] / "stored"
STORED_IN = "/srv/parkfed"


def restore(folder):
    """The samples, moved to `folder` and given the private keys that they lack."""
    shutil.copytree(STORED / "v1", folder, copy_function=shutil.copyfile)
    shutil.copy(STORED / "tiny.yaml", folder)
    (folder / "frames").mkdir()
    (folder / "boards").mkdir()
    (folder / "board").rename(folder / "boards/north")
    for file in [*folder.rglob("*.yaml"), *folder.rglob("*.json")]:
        file.write_bytes(file.read_bytes().replace(STORED_IN.encode(), bytes(folder)))
    fleet = FleetFolder(folder / "fleet")
    weights, note = read_tensors(fleet.start_file)
    write_tensors(fleet.start_file, weights, note.replace(STORED_IN, str(folder)))

    create_key(fleet.credentials.key_file)
    Authority.create(fleet.credentials)
    manifest = json.loads(fleet.manifest_file.read_bytes())
    north, _revoked = manifest["roster"]["cameras"]
    key = create_key(fleet.bundle("north").key_file)
    north["pem"] = Authority(fleet.credentials).certify(key, "north")
    fleet.manifest_file.write_text(json.dumps(manifest))

    description = yaml.safe_load((folder / "cameras.yaml").read_bytes())
    del description["cameras"]["south"]
    ports = {"port": free_port(), "oracle": {"port": free_port()}, "status": {"port": free_port()}}
    return description | ports


@pytest.mark.parametrize("resumes", [True, False], ids=["old defaults", "new defaults"])
def test_the_board_watches_with_its_student_and_learns_another(tmp_path, resumes):
    folder = tmp_path / "site"
    description = restore(folder)
    if resumes:
        description["recipe"]["labels"]["min_score"] = 0.7
        description["recipe"]["student"] |= {"slot_classifier": False, "slot_frames": 32}
    with GuidedDeployment(folder, description) as fleet:
        first_round = fleet.rounds()[0]
        frames = {frame.name for frame in fleet.board("north").glob("state/frames/*/*.jpg")}
        shutil.copy(folder / "frame.jpg", folder / "frames")
        fleet.start_server()
        # On one thread, since two that wait for each other crawl on a busy machine.
        fleet.start("north", "camera", fleet.board("north"), threads=1)
        fleet.wait_for(lambda: fleet.finished_runs() == 2)

        finished = [run.is_finished for run in fleet.server.runs()]
        assert finished == ([True, True] if resumes else [True, False, True])
        assert fleet.rounds(1)[0] == first_round
        assert [list(record.losses) for record in fleet.rounds()] == [["north"]] * 2
        assert [version.number for version in fleet.students("north").versions] == [1, 2]
        assert frames <= {frame.name for frame in fleet.board("north").glob("state/frames/*/*.jpg")}
        shutil.copy(folder / "frame.jpg", folder / "frames/later.jpg")
        fleet.wait_for(lambda: (north := fleet.reports().get("north")) and north.count)
        assert len(fleet.reports()["north"].slots) == 14
