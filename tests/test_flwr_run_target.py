"""`make flwr-run`, with a stand-in for Flower's command, since the real one starts Ray."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("status", ["finished:completed", "finished:failed", "finished:stopped"])
def test_it_succeeds_only_if_the_newest_run_did(tmp_path, status):
    listing = json.dumps({"runs": [{"status": status}, {"status": "finished:completed"}]})
    (programs := tmp_path / "bin").mkdir()
    scripts = {
        "python": f'exec "{sys.executable}" "$@"',
        "flwr": f"[ \"$1\" = run ] || echo '{listing}'",
    }
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    command = ["make", "flwr-run", f"VENV={tmp_path}", f"--old-file={tmp_path}/.installed-ray"]
    made = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    has_failed = status != "finished:completed"
    assert (made.returncode != 0, f"The run is {status}." in made.stderr) == (has_failed,) * 2
