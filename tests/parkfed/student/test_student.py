from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.downloads import safe_download

from parkfed.clients.training.distillation import Optimiser
from parkfed.config.recipe import StudentConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.student import checkpoints
from parkfed.student.checkpoints import load_network, save_network
from parkfed.student.network import build_network, get_weights, set_weights, to_batch
from parkfed.student.split import SplitStudent
from parkfed.student.starting import starting_student

CPU = torch.device("cpu")
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)
TARGETS = [Detections.of([0.2, 0.2, 0.7, 0.8]), Detections.of()]


def start(seed=0, **values):
    config = StudentConfig(**{"weights": None, "image_size": 96, "head_width": 8} | values)
    return starting_student(config, ["vehicle"], seed)


def train(student, targets, steps):
    optimiser, features, losses = (
        Optimiser(student.parameters(), 0, {}),
        student.features(IMAGES),
        [],
    )
    for _ in range(steps):
        loss = student.loss(features, targets)
        loss.backward()
        optimiser.step(1e-3)
        losses.append(loss.item())
    return losses


@pytest.fixture(scope="module", params=["yolov5n", "yolov8n", "yolo11n", "yolo26n"])
def scratch(request):
    return start(architecture=f"{request.param}.yaml")


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    """A checkpoint as Ultralytics publishes them, with 80 classes."""
    path = tmp_path_factory.mktemp("checkpoints") / "coco.pt"
    save_network(DetectionModel("yolov8n.yaml", verbose=False), 640, path)
    return path


@pytest.mark.parametrize("frozen", [False, True])
def test_a_student_learns_and_is_the_same_split_whole_and_saved(scratch, frozen, tmp_path):
    spec, weights = scratch
    spec = spec.model_copy(update={"frozen_layers": frozen * spec.body_layers})
    student = SplitStudent(spec, weights, CPU)
    losses = train(student, TARGETS, 6)
    assert losses[-1] < losses[0]
    trained = student.trained_weights()
    assert ("model.0.conv.weight" in trained) != frozen

    network = build_network(spec).eval()
    set_weights(network, weights | trained)
    save_network(network, 96, tmp_path / "student.pt")
    plain = YOLO(tmp_path / "student.pt")
    with torch.no_grad():
        whole = plain.model(to_batch(IMAGES[:1], CPU))[0][0]
    assert whole.shape == (4 + 1, 8 * 12 + 4 * 6 + 2 * 3)
    np.testing.assert_allclose(student.rows(student.features(IMAGES[:1])), whole, 1e-3, 1e-4)
    (result,) = plain.predict(IMAGES[0], conf=1e-4, verbose=False)
    assert result.names == {0: "vehicle"}
    assert len(result.boxes)


def test_a_fresh_head_starts_with_boxes_of_a_few_cells(scratch):
    student = SplitStudent(*scratch, CPU)
    first_cell_wh = student.rows(student.features(IMAGES))[2:4, 0]
    assert first_cell_wh / 8 == pytest.approx([5, 5], abs=1.5)


def test_a_copy_trains_on_empty_frames_and_leaves_the_original_alone():
    original = SplitStudent(*start(), CPU)
    before = original.trained_weights()
    losses = train(original.with_weights({}), [Detections.of()] * 2, 3)
    assert losses[-1] < losses[0]
    np.testing.assert_equal(original.trained_weights(), before)


def test_the_seed_decides_the_start_and_nothing_is_frozen_from_scratch():
    (spec, first), (_, again), (_, other) = start(1), start(1), start(2)
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["model.0.conv.weight"], other["model.0.conv.weight"])
    assert spec.frozen_layers == 0


@pytest.mark.parametrize(("frozen", "count"), [("body", 22), ("backbone", 10), (3, 3)])
def test_a_checkpoint_of_80_classes_gives_all_but_its_class_branch(coco, frozen, count):
    spec, weights = start(weights=str(coco), head_width=None, frozen_layers=frozen)
    given = get_weights(load_network(str(coco), "student.weights"))
    assert spec.frozen_layers == count
    assert weights["model.22.cv3.0.2.bias"].shape == (1,)
    assert all(np.array_equal(weights[n], given[n]) for n in weights if ".22.cv3." not in n)


def test_an_earlier_student_is_taken_up_whole(tmp_path):
    spec, weights = start(seed=5)
    save_network(build_network(spec, 5), 96, tmp_path / "earlier.pt")
    save_file(weights, tmp_path / "earlier.safetensors")
    for file in ("earlier.pt", "earlier.safetensors"):
        np.testing.assert_equal(start(weights=str(tmp_path / file))[1], weights)


@pytest.fixture(scope="module")
def faulty_files(coco):
    folder = coco.parent
    save_file({"encoder.weight": np.ones(1, np.float32)}, folder / "other.safetensors")
    torch.save({"weight": torch.ones(1)}, folder / "tensors.pt")
    (folder / "cut.pt").write_bytes(coco.read_bytes()[:5000])
    (folder / "empty.pt").touch()
    for name in ("text.pt", "text.safetensors", "text.onnx", "text.yaml"):
        (folder / name).write_text("names: [car]")
    return folder


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            {"weights": "coco.pt", "architecture": "yolov5n.yaml"},
            r"model.0.conv.weight is \(16, 3, 3, 3\) there and \(16, 3, 6, 6\) here",
        ),
        ({"weights": "coco.pt", "frozen_layers": 23}, "22 or less"),
        ({"weights": "other.safetensors"}, "model.0.conv.weight is missing there"),
        ({"weights": "text.safetensors"}, "Cannot read student.weights"),
        ({"weights": "absent.pt"}, "neither a file nor"),
        *[
            ({"weights": name}, "not an Ultralytics checkpoint")
            for name in ("tensors.pt", "cut.pt", "empty.pt", "text.pt", "text.onnx")
        ],
        ({"architecture": "absent.yaml"}, "Cannot read student.architecture"),
        ({"architecture": "text.yaml"}, "Cannot read student.architecture"),
        ({"architecture": "yolov8n-seg.yaml"}, "needs a YOLO detection head, not Segment"),
    ],
)
def test_a_start_that_cannot_work_is_explained(faulty_files, monkeypatch, values, message):
    monkeypatch.chdir(faulty_files)
    with pytest.raises(ParkfedError, match=message):
        start(**values)


@pytest.mark.parametrize("name", ["yolov5n.pt", "o'brien.pt", "CAPITALS.PT"])
def test_a_local_file_of_any_name_is_loaded_with_no_download(coco, tmp_path, monkeypatch, name):
    for downloader in ("safe_download", "get_github_assets"):
        monkeypatch.delattr(f"ultralytics.utils.downloads.{downloader}")
    (tmp_path / name).write_bytes(coco.read_bytes())
    assert len(load_network(str(tmp_path / name), "student.weights").names) == 80


def test_a_failed_download_names_its_cause_and_only_a_whole_one_is_kept(
    coco, tmp_path, monkeypatch, capfd
):
    whole = coco.read_bytes()
    answers = [(403, b""), (200, whole[:5000]), (200, whole)]

    class Releases(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    def download(path, **options):
        safe_download(f"http://127.0.0.1:{server.server_port}/{path.name}", path, **options)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(checkpoints, "attempt_download_asset", download)
    with HTTPServer(("127.0.0.1", 0), Releases) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for cause in ("403 Client Error: Forbidden", "what came is no checkpoint"):
            with pytest.raises(ParkfedError, match=rf"{cause}.*\n.*student.weights to its path"):
                load_network("yolov8n.pt", "student.weights")
        for _ in range(2):
            assert len(load_network("yolov8n.pt", "student.weights").names) == 80
        server.shutdown()
    assert capfd.readouterr().out == ""
