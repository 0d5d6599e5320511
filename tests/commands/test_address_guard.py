import pytest
from typer.testing import CliRunner

from parkfed.commands.main import app
from parkfed.config.loading import load_recipe
from parkfed.errors import ParkfedError

ADDRESS = "rtsp://admin:hunter2@camera.invalid/1"


@pytest.mark.parametrize(
    "line",
    [
        "URL",
        "simulate URL",
        "simulate demo URL",
        "simulate --data URL",
        "simulate --out=URL",
        "simulate --seed URL",
        "simulate --set URL",
        "simulate --set data.path=URL",
        "simulate --set student.weights=URL",
        "simulate --set oracle.address=URL",
        "simulate --strategy URL",
        "compare --data URL",
        "predict URL --camera a frame.jpg",
        "init URL --out fleet",
    ],
)
def test_an_address_in_the_wrong_place_shows_and_stores_no_password(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, line.replace("URL", ADDRESS).split())
    assert isinstance(result.exception, ParkfedError) or result.exit_code == 2
    assert "hunter2" not in f"{result.output} {result.exception}"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["data: {path: 'URL'}", "extends: URL", "oracle: {teacher: URL}"])
def test_a_recipe_holds_no_password(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text.replace("URL", ADDRESS))
    with pytest.raises(ParkfedError) as caught:
        load_recipe(tmp_path / "mine.yaml")
    assert "hunter2" not in str(caught.value)
