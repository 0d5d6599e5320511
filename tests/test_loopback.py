"""With cached models, the commands contact only the oracle that they start.

They run in a network namespace that has nothing but loopback, so no attempt gets out, and strace
records every address that any of their processes tries, name servers included.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from parkfed.config.recipe import Recipe
from parkfed.library_switches import SWITCHES
from parkfed.orchestrator.oracle.slot_teacher import SlotTeacher
from parkfed.orchestrator.oracle.transformers_teacher import load_pretrained
from tests.conftest import TINY

PARKFED = Path(sys.executable).with_name("parkfed")
STORED = Path(__file__).parent / "stored/v1"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]
TRACED = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"]
ADDRESS = re.compile(r'(\w+)\(\d+, .*sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"')


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    probe = [*ISOLATED, *TRACED, "true"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("It needs unshare, ip and strace, and the right to make a network namespace.")


def contacts(folder, *arguments):
    """The (host, port) pairs that the command tried. It inherits none of parkfed's switches."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in SWITCHES and not re.search(r"(?i)_proxy$|_offline$|^CI$|^PYTEST", name)
    }
    command = [*ISOLATED, *TRACED, "-o", "trace", PARKFED, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    calls = ADDRESS.findall((folder / "trace").read_text())
    return {(host.removeprefix("::ffff:"), int(port)) for c, port, host in calls if c != "bind"}


def test_simulate(tmp_path, monkeypatch):
    load_pretrained(Recipe().oracle.teacher)  # these download the teachers, the first time
    SlotTeacher(Recipe().oracle)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # no stored label spares the teacher
    checkpoint = tmp_path / "parkfed/checkpoints/yolov5nu/yolov5nu.pt"
    checkpoint.parent.mkdir(parents=True)
    shutil.copy(STORED / "run/students/camera1.pt", checkpoint)
    changes = {
        "data": {"kind": "rendered", "rendered": {"cameras": 1, "train_frames": 1}},
        "student": TINY["student"] | {"weights": checkpoint.name},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(TINY | changes))

    ((host, port),) = contacts(tmp_path, "simulate", "recipe.yaml", "--out", "run")
    assert host == "127.0.0.1"
    assert port >= 1024  # the oracle's, and no local name server's or web server's


def test_predict(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # so that the student is converted too
    arguments = [STORED / "run", "--camera", "camera1", STORED / "frame.jpg"]
    assert contacts(tmp_path, "predict", *arguments) == set()
