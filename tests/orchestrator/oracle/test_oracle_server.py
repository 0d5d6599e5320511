import io
import socket

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from PIL import ExifTags, Image

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe, TilesConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError, read_frame
from parkfed.orchestrator.oracle import labeller
from parkfed.orchestrator.oracle.server import OracleService, serve
from parkfed.orchestrator.oracle.teacher import Candidates, class_members
from parkfed.orchestrator.oracle.tiles import cover
from parkfed.protocol.oracle.client import connect
from parkfed.protocol.oracle.encoding import SERVICE_NAME
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.view import CameraView
from tests.clients.labelling.painted_cars import save, served

BOX = [10, 20, 30, 36]


class ColourTeacher:
    """Boxes what is red as a car and as a truck, and what is green as a person."""

    threads = 1

    def __init__(self, _):
        self.class_names = {0: "Car", 1: "truck", 2: "bus", 3: "person"}

    def detect(self, pixels, long_side):
        boxes, probabilities = [], []
        for channel, row in [(0, [0.5, 0.3, 0, 0]), (0, [0, 0.6, 0, 0]), (1, [0, 0, 0, 0.9])]:
            if box := Image.fromarray(pixels[..., channel]).getbbox():
                boxes.append(np.divide(box, pixels.shape[1::-1] * 2))
                probabilities.append(row)
        return Candidates(np.reshape(boxes, (-1, 4)), np.reshape(probabilities, (-1, 4)), True)


def picture(turned=False, **boxes):
    image, exif, file = Image.new("RGB", (120, 90)), Image.Exif(), io.BytesIO()
    for colour, box in boxes.items():
        image.paste(colour, box)
    if turned:
        image = image.transpose(Image.Transpose.ROTATE_90)
        exif[ExifTags.Base.Orientation] = 6
    image.save(file, "PNG", exif=exif)
    return file.getvalue()


@pytest.fixture
def label(monkeypatch):
    monkeypatch.setattr(labeller, "load_teacher", ColourTeacher)

    def over_grpc(frame, **values):
        recipe = Recipe.model_validate({"oracle": {"runtime": "torch", "tiles": {}}} | values)
        with (
            serve(OracleService(recipe.oracle, recipe.classes)) as address,
            connect(changed(recipe, {"oracle.address": address})) as oracle,
        ):
            return oracle.label(frame)

    return over_grpc


def test_the_health_check_answers(oracle_address):
    with grpc.insecure_channel(oracle_address, [("grpc.enable_http_proxy", 0)]) as channel:
        request = health_pb2.HealthCheckRequest(service=SERVICE_NAME)
        assert health_pb2_grpc.HealthStub(channel).Check(request).status == (
            health_pb2.HealthCheckResponse.SERVING
        )


def test_the_default_teacher_finds_rendered_cars(tiny):
    dataset = RenderedCarPark(tiny.data.rendered)
    frame, truth = max(dataset.truth("camera1").boxes.items(), key=lambda pair: len(pair[1]))
    with connect(tiny) as oracle:
        found = oracle.label(frame.read_bytes())
    assert (truth.iou(found.above(0.5)).max(axis=1) > 0.5).mean() > 0.5
    assert (oracle.calls, oracle.bytes_sent) == (1, frame.stat().st_size)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("box", [BOX, [60, 45, 110, 70]], ids=["in one tile", "cut by three"])
def test_a_car_that_is_also_a_truck_is_one_box_in_the_upright_frame(label, box, turned):
    found = label(picture(turned, red=box))
    np.testing.assert_allclose(found.xyxy, [box], atol=1e-3)
    assert found.scores == pytest.approx([0.8])


def test_several_classes_keep_their_own_boxes(label):
    found = label(picture(yellow=BOX), classes={"vehicle": ["car"], "walker": ["person"]})
    assert found.class_ids.tolist() == [1, 0]
    assert found.scores == pytest.approx([0.9, 0.5])


def test_an_empty_scene_has_no_boxes(label):
    assert len(label(picture())) == 0


@pytest.mark.parametrize("frame", [b"", b"text", picture(red=BOX)[:70]], ids=len)
def test_a_bad_frame_is_refused(label, frame):
    with pytest.raises(UnreadableFrameError, match="The frame"):
        label(frame)


def test_the_servers_own_fault_reaches_the_camera(label):
    with pytest.raises(ParkfedError, match="no class 'boat'"):
        label(picture(), classes={"vessel": ["boat"]})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": {"walker": ["person"]}}, "Start it with the same recipe"),
        ({"oracle.address": None}, "No oracle is named"),
    ],
)
def test_a_recipe_that_does_not_suit_the_oracle(tiny, changes, message):
    with pytest.raises(ParkfedError, match=message), connect(changed(tiny, changes)):
        pass


def test_a_port_that_does_not_listen_can_be_neither_reached_nor_taken(tiny):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        recipe = changed(tiny, {"oracle.address": f"127.0.0.1:{port}"})
        with pytest.raises(ParkfedError, match=f"{port} does not answer"), connect(recipe):
            pass
        service = OracleService(tiny.oracle, tiny.classes)
        with pytest.raises(ParkfedError, match="Choose another port"), serve(service, port=port):
            pass


@pytest.mark.parametrize(
    ("grid", "overlap", "spans"),
    [(2, 1 / 3, [(0, 60), (40, 100)]), (3, 0.5, [(0, 50), (25, 75), (50, 100)])],
)
def test_tiles_cover_the_frame(grid, overlap, spans):
    tiles = cover((100, 100), TilesConfig(grid=grid, overlap=overlap))
    assert [t.xyxy for t in tiles] == [(x1, y1, x2, y2) for y1, y2 in spans for x1, x2 in spans]


@pytest.mark.parametrize(("exclusive", "score"), [(True, 0.75), (False, 0.5)])
def test_merged_probabilities_add_up_only_after_a_softmax(exclusive, score):
    candidates = Candidates(np.ones((1, 4)), np.array([[0.5, 0.25, 0.125]]), exclusive)
    assert candidates.merge_classes([[0, 1], [2]]).scores.tolist() == [score]


def test_an_earlier_student_teaches_its_own_class():
    assert class_members({"vehicle": ["car", "bus"]}, {0: "walker", 1: "Vehicle"}) == [[1]]


def test_slots_are_judged_upright_and_asked_for_once(tiny, tmp_path):
    dataset = RenderedCarPark(tiny.data.rendered)
    frame, truth = dataset.cameras["camera1"].train[0], dataset.truth("camera1")
    outlines, pixels = list(truth.slots.outlines.values()), read_frame(frame)
    mounting = CameraView(quarter_turns=3)
    sideways = save(mounting.upright_pixels(pixels), tmp_path / "sideways.png")
    turned = [mounting.upright_points(outline, pixels.shape[1::-1]) for outline in outlines]
    with connect(tiny) as oracle:
        store = LabelStore(tmp_path, oracle)
        answers, again = (store.slot_answers(frame, outlines) for _ in range(2))
        on_its_side = store.slot_answers(sideways, turned, CameraView(quarter_turns=1))
    assert oracle.calls == 2
    assert np.mean((answers.logits > 0) == list(truth.occupancy[frame].values())) > 0.8
    np.testing.assert_array_equal(again.features, answers.features)
    np.testing.assert_allclose(on_its_side.logits, answers.logits, atol=0.3)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda o, f: o.label_slots(f, [np.zeros((2, 2))]), "3 to 256 corners"),
        (lambda o, f: o.label_slots(f, [np.full((4, 2), np.nan)]), "not a number"),
        (lambda o, f: o.label_slots(f, [np.zeros((4, 2))]), "no teacher for slots"),
        (lambda o, f: o.probe(f, 4, (0, 0, 1, 1)), "0 to 3 quarter turns"),
        (lambda o, f: o.probe(f, 0, (0.5, 0, 0.5, 1)), "windows of the picture"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(ask, message):
    recipe = Recipe.model_validate({"oracle": {"runtime": "torch", "slot_teacher": "none"}})
    with served(recipe) as recipe, connect(recipe) as oracle:
        assert not oracle.slot_fingerprint
        with pytest.raises(ParkfedError, match=message):
            ask(oracle, picture())
