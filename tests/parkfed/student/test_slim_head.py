import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from parkfed.config.recipe import StudentConfig
from parkfed.student.checkpoints import load_network
from parkfed.student.network import build_network, get_weights, set_weights, write_students
from parkfed.student.starting import starting_student

STORED = Path(__file__).parents[2] / "stored"
IMAGES = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
TRAIN_WITHOUT_PARKFED = """
import sys
sys.modules["parkfed"] = None
import torch
from ultralytics import YOLO

model = YOLO("student.pt")
keep = lambda trainer: torch.save(trainer.model.state_dict(), "at_the_start.pt")
model.add_callback("on_train_start", keep)
model.train(data="data.yaml", epochs=2, batch=2, nbs=2, imgsz=64, amp=False, plots=False,
            workers=0, device="cpu", project=sys.argv[1], name="trained", mosaic=0)
"""


def start(**values):
    return starting_student(StudentConfig(**{"image_size": 64} | values), ["vehicle"], 0)


def saved_student(file, architecture, head_width):
    """Its BatchNorm statistics are real, so that every layer shows in its output."""
    spec, weights = start(weights=None, architecture=architecture, head_width=head_width)
    network = build_network(spec)
    set_weights(network, weights)
    for module in network.modules():
        module.momentum = 1
    network.train()(IMAGES)
    write_students(spec, get_weights(network), {file: {}})
    return network.eval()


@pytest.mark.parametrize(
    ("architecture", "head_width"),
    [("yolov5n", 32), ("yolov5n", 8), ("yolo11n", 64), ("yolo26n", 32), ("yolov10n", 32)],
)
def test_a_saved_student_is_the_same_to_ultralytics_trainer_and_to_parkfed(
    tmp_path, architecture, head_width
):
    file = tmp_path / "student.pt"
    original = saved_student(file, f"{architecture}.yaml", head_width)
    saved = YOLO(file).model
    with torch.no_grad():
        torch.testing.assert_close(saved(IMAGES)[0], original(IMAGES)[0], atol=1e-3, rtol=1e-3)

    rebuilt = DetectionModel(saved.yaml, nc=1, verbose=False)  # as `YOLO.train` does
    rebuilt.load(saved, verbose=False)
    np.testing.assert_equal(get_weights(rebuilt), get_weights(saved))

    np.testing.assert_equal(get_weights(load_network(str(file), "")), get_weights(original))
    _, weights = start(weights=str(file), head_width=head_width)
    np.testing.assert_equal(weights, get_weights(original))


def test_a_student_of_the_first_release_is_taken_up_whole():
    file = STORED / "v1/run/students/camera1.pt"
    _, weights = start(weights=str(file), head_width=8)
    np.testing.assert_equal(weights, get_weights(YOLO(file).model))


@pytest.mark.slow
def test_plain_ultralytics_trains_on_from_every_weight(tmp_path):
    saved_student(tmp_path / "student.pt", str(STORED / "tiny.yaml"), head_width=8)
    for folder in ("images", "labels", "settings/Ultralytics"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "settings/Ultralytics/Arial.ttf").touch()  # or it would be downloaded
    for index, image in enumerate(IMAGES):
        pixels = (image.permute(1, 2, 0) * 255).byte().numpy()
        Image.fromarray(pixels).save(tmp_path / f"images/{index}.png")
        (tmp_path / f"labels/{index}.txt").write_text("0 0.5 0.5 0.4 0.4")
    (tmp_path / "data.yaml").write_text(
        f"{{path: {tmp_path}, train: images, val: images, names: [vehicle]}}"
    )
    subprocess.run(
        [sys.executable, "-c", TRAIN_WITHOUT_PARKFED, tmp_path],
        cwd=tmp_path,
        env=os.environ | {"YOLO_CONFIG_DIR": str(tmp_path / "settings")},
        check=True,
    )

    saved = YOLO(tmp_path / "student.pt").model.state_dict()
    torch.testing.assert_close(torch.load(tmp_path / "at_the_start.pt"), saved, atol=0, rtol=0)
    last = tmp_path / "trained/weights/last.pt"
    trained = get_weights(YOLO(last).model)
    assert trained["model.4.cv2.0.2.weight"][:, 8:].any()  # the added channels learn too
    np.testing.assert_equal(get_weights(load_network(str(last), "")), trained)
