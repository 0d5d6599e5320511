import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import parkfed
from parkfed.config import loading as recipes

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/stored/v1"
GUIDE = (ROOT / "docs/running.md").read_text().partition("## From Python")[2]


def test_the_guide_s_example(tiny_recipe_file, tmp_path, monkeypatch, capsys):
    """As it is written, with a smaller recipe under the name `demo`."""
    monkeypatch.setattr(recipes, "shipped_recipes", lambda: {"demo": tiny_recipe_file})
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "frame.jpg", ".")
    names = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], names)
    assert (names["summary"].strategy, len(names["summary"].rounds)) == ("local", 3)
    assert isinstance(names["result"], parkfed.FrameResult)
    assert "A1" in names["result"].slots
    assert "camera3 " in capsys.readouterr().out


@pytest.mark.parametrize("name", parkfed.__all__)
def test_each_name_exists_and_is_in_the_guide(name):
    assert getattr(parkfed, name).__name__ == name
    assert f"| `{name}" in GUIDE


def test_importing_is_light_and_a_misspelt_name_fails():
    script = "import sys, parkfed; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "flwr", "numpy", "pydantic"} & set(loaded)
    assert not hasattr(parkfed, "simulat")


def test_an_unreadable_frame_is_an_error_in_its_place():
    camera = parkfed.TrainedCamera(str(STORED / "run"), "camera1", runtime="torch")
    missing, found = camera.predict(["gone.jpg", str(STORED / "frame.jpg")])
    assert isinstance(missing, parkfed.ParkfedError)
    assert "gone.jpg" in str(missing)
    assert len(found.boxes) > 0


def test_only_a_finished_run_has_results(tmp_path):
    with pytest.raises(parkfed.ParkfedError, match="is not a run"):
        parkfed.read_summary(tmp_path)
    shutil.copy(STORED / "run/run.json", tmp_path)
    with pytest.raises(parkfed.ParkfedError, match="has not finished"):
        parkfed.read_summary(tmp_path)
