import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file
from typer.testing import CliRunner

from parkfed.commands.main import app
from parkfed.config.loading import changed, load_recipe
from parkfed.config.recipe import StudentConfig
from parkfed.errors import ParkfedError
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.fine_tuning import FineTuning, fine_tune, read_training_sets
from parkfed.student.checkpoints import load_network
from parkfed.student.network import get_weights
from parkfed.student.starting import starting_student

CLASSES = {"vehicle": ("car",)}
SHORT = ["--set=oracle.image_size=100", "--set=training.crop_size=64", "--epochs=4"]


def yolo_set(folder, *parts):
    for part in parts:
        (folder / part).mkdir(parents=True)
        Image.effect_noise((96, 64), 60).save(folder / part / "a.jpg")
        (folder / part / "a.txt").write_text("0 0.5 0.5 0.4 0.4")
    return folder


@pytest.mark.parametrize(
    ("parts", "read"),
    [
        (["train/images", "valid/images", "test/images", "extra"], ["train/images"]),
        (["images/train2017", "images/val2017"], ["images/train2017"]),
        (["north", "south", "Test"], ["north", "south"]),
    ],
)
def test_only_training_splits_are_read(tmp_path, parts, read):
    folder = yolo_set(tmp_path / "test", *parts)  # the set's own name says nothing
    assert list(read_training_sets([folder], CLASSES)) == [folder / p / "a.jpg" for p in read]


@pytest.mark.parametrize(("name", "cause"), [(".", "no training picture"), ("x", "not a folder")])
def test_a_set_with_nothing_to_train_on_is_an_error(tmp_path, name, cause):
    with pytest.raises(ParkfedError, match=cause):
        read_training_sets([yolo_set(tmp_path, "valid") / name], CLASSES)


def test_the_command_trains_all_but_the_backbone_and_serves_the_result(tmp_path, monkeypatch):
    spec, start = starting_student(StudentConfig(weights=None, head_width=None), ["x"], 1)
    save_file(start, tmp_path / "start.safetensors")
    sets = [f"--fine-tune={yolo_set(tmp_path / name, 'train')}" for name in "ab"]
    file, answers = tmp_path / "teacher.pt", []

    def ask_and_stop(message):
        address = message.split()[-1]
        with connect(changed(load_recipe("folders"), {"oracle.address": address})) as oracle:
            answers.append(oracle.label((tmp_path / "a/train/a.jpg").read_bytes()))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(
            "parkfed.progress.console.print",
            lambda message, **style: None if style else ask_and_stop(message),
        )
        options = [f"--save={file}", f"--teacher-start={tmp_path}/start.safetensors", "--port=0"]
        CliRunner().invoke(
            app,
            ["oracle", *sets, *options, *SHORT, "--set=oracle.tiles=none"],
            catch_exceptions=False,
        )

    teacher = load_network(str(file), "")
    weights = get_weights(teacher)
    moved = {spec.part_of(n) for n in start if not np.array_equal(start[n], weights[n])}
    assert (moved, teacher.names, len(answers)) == ({"neck", "head"}, {0: "vehicle"}, 1)

    again = ["oracle", sets[0], f"--set=oracle.teacher={file}", f"--save={tmp_path}/again.pt"]
    assert CliRunner().invoke(app, [*again, *SHORT, "--no-serve"]).exit_code == 0


@pytest.mark.parametrize(
    ("start", "name", "message"),
    [
        ("none", "kept.pt", "exists"),
        ("none", "new.bin", "with .pt"),
        (None, "new.pt", "Only an Ultralytics teacher"),
        ("missing.pt", "new.pt", "Correct --teacher-start"),
    ],
)
def test_mistakes(tmp_path, start, name, message):
    (tmp_path / "kept.pt").write_text("kept")
    with pytest.raises(ParkfedError, match=message):
        fine_tune(load_recipe("folders"), FineTuning(start), {}, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize("architecture", ["absent.yaml", "yolov8n-seg.yaml"])
def test_a_cure_names_the_teacher_s_option(tmp_path, architecture):
    with pytest.raises(ParkfedError, match="--teacher-architecture"):
        fine_tune(load_recipe("folders"), FineTuning("none", architecture), {}, tmp_path / "a.pt")


@pytest.mark.parametrize("option", ["--fine-tune=set", "--save=new.pt", "--no-serve"])
def test_fine_tuning_needs_a_set_and_a_file(option):
    assert "needs both" in str(CliRunner().invoke(app, ["oracle", option]).exception)
