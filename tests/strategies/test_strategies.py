from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import strategy as flower
from hypothesis import given, settings
from hypothesis import strategies as st

from parkfed.config.recipe import PrivacyConfig, StrategyConfig
from parkfed.errors import ParkfedError
from parkfed.orchestrator.rounds.checkpoint import Checkpoint
from parkfed.orchestrator.rounds.history import History, Preparation
from parkfed.protocol.flower_internals import allow_messages
from parkfed.strategies.base import CameraRound, Round, Update, shared_tensors
from parkfed.strategies.privacy import with_privacy
from parkfed.strategies.registry import BUILT_IN, load_strategy
from parkfed.student.spec import StudentSpec
from parkfed.weights import flatten, parameters_of

BACKBONE, NECK, HEAD = "model.0.conv.weight", "model.1.conv.weight", "model.2.cv2.weight"
SCALE, VARIANCE = "model.1.bn.weight", "model.1.bn.running_var"
SHAPES = {BACKBONE: (4, 3), NECK: (5,), SCALE: (2,), VARIANCE: (2,), HEAD: (3,)}
ONES = {name: np.ones(shape, np.float32) for name, shape in SHAPES.items()}
STOCK = "flwr.serverapp.strategy:"
SEEDS = st.integers(0, 2**16)
few = settings(max_examples=8)


@pytest.fixture(scope="module", autouse=True)
def no_forced_garbage_collection():
    # Flower's QFedAvg forces one for each reply, which is slow once torch is imported.
    with patch("gc.collect"):
        yield


def load(name, **values):
    return load_strategy(StrategyConfig(name=name, **values))


def filled(value):
    return {name: tensor * np.float32(value) for name, tensor in ONES.items()}


def updates_of(models, sent=ONES):
    return [Update(f"camera{i}", i + 1, sent, model, loss=i + 1) for i, model in enumerate(models)]


def random_updates(seed, count):
    rng = np.random.default_rng(seed)
    return updates_of(
        {name: rng.random(shape, np.float32) for name, shape in SHAPES.items()}
        for _ in range(count)
    )


def aggregate(strategy, updates, number=3, before=ONES, state=None):
    models = {update.camera: before for update in updates}
    return strategy.aggregate(Round(number, models, updates, {} if state is None else state))


def camera_round(own, received, number=1, train=lambda start, penalty=None: start):
    return CameraRound(number, 6, own, received, train, state={})


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_allclose(found[name], tensor, rtol=1e-4, atol=1e-5, strict=True)


def through_a_checkpoint(path, model, state):
    history = History(
        preparation=Preparation(
            seconds=0,
            labelled_frames={},
            oracle_calls=0,
            oracle_bytes=0,
            bytes_down=0,
            skipped_frames=[],
        )
    )
    Checkpoint(history, {"all": model}, {}, state).save(path)
    loaded = Checkpoint.load(path)
    return loaded.models["all"], loaded.state


def run_in_flower(rule, number, before, updates):
    def record(weights):
        return ArrayRecord({name: Array(weights[name]) for name in before})

    allow_messages()
    grid = SimpleNamespace(get_node_ids=lambda: range(len(updates)))
    requests = rule.configure_train(number, record(before), ConfigRecord(), grid)
    replies = []
    for update, request in zip(updates, requests, strict=True):
        metrics = MetricRecord({"num-examples": update.examples, "train_loss": update.loss})
        content = RecordDict({"arrays": record(update.weights), "metrics": metrics})
        replies.append(Message(content, reply_to=request))
    arrays, _ = rule.aggregate_train(number, replies)
    return {name: array.numpy().astype(np.float32) for name, array in arrays.items()}


@pytest.mark.parametrize("name", BUILT_IN)
@few
@given(seed=SEEDS, order=st.permutations(range(5)))
def test_order_does_not_matter(name, seed, order):
    updates = random_updates(seed, 5)
    shuffled = aggregate(load(name), [updates[index] for index in order])
    for camera, model in aggregate(load(name), updates).items():
        assert_close(shuffled[camera], model)


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"fedadam"}))
@few
@given(seed=SEEDS)
def test_the_average_of_one_camera_is_that_camera(name, seed):
    (update,) = random_updates(seed, 1)
    assert_close(aggregate(load(name), [update])[update.camera], update.weights)


@pytest.mark.parametrize(
    ("name", "values", "rule", "arguments"),
    [
        ("fedavg", {}, flower.FedAvg, {}),
        ("strategies:Strategy", {}, flower.FedAvg, {}),
        ("fedavgm", {"momentum": 0.9}, flower.FedAvgM, {"server_momentum": 0.9}),
        ("fedadam", {"learning_rate": 0.2}, flower.FedAdam, {"eta": 0.2, "beta_1": 0.5}),
        ("median", {}, flower.FedMedian, {}),
        ("trimmed-mean", {"trim": 0.3}, flower.FedTrimmedAvg, {"beta": 0.3}),
        (STOCK + "FedYogi", {"eta": 0.1}, flower.FedYogi, {"eta": 0.1}),
        (STOCK + "FedAdagrad", {}, flower.FedAdagrad, {}),
        (
            STOCK + "QFedAvg",
            {"client_learning_rate": 0.1},
            flower.QFedAvg,
            {"client_learning_rate": 0.1},
        ),
    ],
)
@few
@given(seed=SEEDS)
def test_rounds_resumed_from_a_checkpoint_agree_with_flower(
    tmp_path_factory, name, values, rule, arguments, seed
):
    path, flowers_own = tmp_path_factory.getbasetemp() / "agreement", rule(**arguments)
    ours, theirs, state = ONES, parameters_of(ONES), {}
    for number in (1, 2, 3):
        updates = random_updates(seed + number, 5)
        ours = aggregate(load(name, **values), updates, number, ours, state)["camera0"]
        ours, state = through_a_checkpoint(path, ours, state)
        theirs = run_in_flower(flowers_own, number, theirs, updates)
        assert_close(parameters_of(ours), theirs)


@pytest.mark.parametrize("name", ["fedavgm", "fedadam"])
def test_a_step_that_overshoots_leaves_the_variances_alone(name):
    strategy, updates = load(name, learning_rate=5), updates_of([filled(0.01)] * 2)
    model = aggregate(strategy, updates)["camera0"]
    assert (model[NECK] < 0).all()
    assert model[VARIANCE] == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("name", "withstands"),
    [
        ("median", True),
        ("trimmed-mean", True),
        (STOCK + "Krum", True),
        ("fedavg", False),
    ],
)
def test_an_outlier_among_nine(name, withstands):
    updates = [*random_updates(0, 8), Update("hostile", 5, ONES, filled(1000))]
    assert (flatten(aggregate(load(name), updates)["camera0"]).max() <= 1) == withstands


@pytest.mark.parametrize(("amount", "twin"), [(0, "local"), (1, "fedavg")])
@few
@given(seed=SEEDS)
def test_the_ends_of_blend_are_exact(amount, twin, seed):
    own, average = (update.weights for update in random_updates(seed, 2))
    blended = load("blend", amount=amount).fit(camera_round(own, average))
    expected = load(twin).fit(camera_round(own, {} if twin == "local" else average))
    np.testing.assert_equal(blended, expected)


def test_blend_moves_only_what_is_shared():
    student = load("blend", amount=0.25).student(camera_round(ONES, {NECK: filled(5)[NECK]}))
    assert_close(student, ONES | {NECK: filled(2)[NECK]})


def test_finetune_goes_on_alone_from_the_last_average():
    strategy, camera, starts = load("finetune", averaged=0.5), camera_round(ONES, {}), []
    for number in range(1, 7):
        camera = replace(camera, number=number, received=filled(10 * number))
        camera = replace(camera, own=strategy.fit(camera))
        starts.append(camera.own[NECK][0])
    assert starts == [10, 20, 30, 40, 40, 40]
    assert_close(strategy.student(camera), filled(40))


@pytest.mark.parametrize(
    ("strategy", "frozen", "shared"),
    [
        (load("fedavg"), 0, set(SHAPES)),
        (load("fedavg"), 2, {HEAD}),
        (load("local"), 0, set()),
        (load("fedbn"), 0, {BACKBONE, NECK, HEAD}),
        (load("fedper"), 0, {BACKBONE, NECK, SCALE, VARIANCE}),
        (load("fedper", shared=["backbone", "head"]), 0, {BACKBONE, HEAD}),
        (with_privacy(load("fedper"), PrivacyConfig()), 0, {BACKBONE, NECK, SCALE}),
    ],
)
def test_what_is_shared(strategy, frozen, shared):
    layers = {"backbone": ["conv"], "head": ["conv", "detect"]}
    spec = StudentSpec(architecture=layers, class_names=[], image_size=64, frozen_layers=frozen)
    assert set(shared_tensors(strategy, spec, ONES)) == shared


@pytest.mark.parametrize(("number", "groups"), [(2, [0] * 9), (3, [0, 1, 2] * 3)])
@few
@given(seed=SEEDS)
def test_clustered_finds_planted_groups_after_its_warm_up(number, groups, seed):
    updates = random_updates(seed, 9)
    for index, update in enumerate(updates):
        update.weights[NECK][index % 3] += 10
    models = aggregate(load("clustered"), updates, number)
    vectors = [flatten(models[update.camera]).tolist() for update in updates]
    assert [vectors.index(vector) for vector in vectors] == groups


def test_clustered_keeps_identical_cameras_as_they_are():
    assert_close(aggregate(load("clustered"), updates_of([ONES] * 4))["camera3"], ONES)


@pytest.mark.parametrize(
    "strategy", [load("fedprox", mu=0.5), load(STOCK + "FedProx", proximal_mu=0.5)]
)
def test_fedprox_adds_half_mu_times_the_squared_distance(strategy):
    parameters = {name: torch.tensor(t) for name, t in parameters_of(filled(3)).items()}
    camera = camera_round(filled(0), ONES, train=lambda start, penalty: penalty(parameters))
    assert strategy.fit(camera) == pytest.approx(0.5 / 2 * 2**2 * (12 + 5 + 2 + 3))


def private_mean(changes, **config):
    zero = {NECK: np.zeros(len(changes[0]), np.float32)}
    updates = updates_of([{NECK: np.float32(change)} for change in changes], zero)
    strategy = with_privacy(load("fedavg"), PrivacyConfig(**config))
    return aggregate(strategy, updates, before=zero)["camera0"][NECK]


@pytest.mark.parametrize(
    ("changes", "mean"),
    [([[30, 40]], [3, 4]), ([[30, 40], [1, 0]], [2, 2]), ([[0, 0], [2, 0]], [1, 0])],
)
def test_privacy_clips_each_update_and_weighs_cameras_equally(changes, mean):
    found = private_mean(changes, clipping_norm=5, noise_multiplier=1e-9)
    assert found == pytest.approx(mean, abs=1e-5)


def test_the_noise_on_the_sum_is_the_multiplier_times_the_norm():
    noise = private_mean(np.full((4, 20_000), 1e-6), clipping_norm=2, noise_multiplier=3)
    assert noise.std() == pytest.approx(2 * 3 / 4, rel=0.05)


@pytest.mark.parametrize(("multiplier", "rounds"), [(1, 1), (2, 4)])
def test_epsilon_is_that_of_the_gaussian_mechanism(multiplier, rounds):
    # The least over a of a/2 + log(1 - 1/a) - log(a * delta) / (a - 1), near a = 5.4.
    config = PrivacyConfig(noise_multiplier=multiplier, delta=1e-5)
    assert with_privacy(load("fedavg"), config).epsilon(rounds) == pytest.approx(4.728, abs=0.03)


@pytest.mark.parametrize("name", ["local", "median", "fedadam", "clustered", STOCK + "Krum"])
def test_privacy_is_refused_for_what_is_not_a_plain_average(name):
    with pytest.raises(ParkfedError, match="only for a plain average"):
        with_privacy(load(name), PrivacyConfig())
