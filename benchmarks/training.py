"""Training alone, on the same labels: the time to the peer's mAP50, and the bytes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg

from benchmarks import peers
from benchmarks.bench import Bench, Row, Side, timed
from parkfed.clients.labelling.frame_choice import choose_frames
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.detections import Detections
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.runtime.cameras import label_folder
from parkfed.simulations.runtime.grid import InProcessGrid
from parkfed.simulations.runtime.server_app import with_an_oracle
from parkfed.simulations.runtime.simulate import simulate
from parkfed.simulations.scoring.summary import Summary
from parkfed.student.checkpoints import load_network, save_network
from parkfed.student.starting import starting_student
from parkfed.view import DEFAULT_MIN_SCORE
from parkfed.weights import flatten

_FRAMES = 8  # a camera: one of the peer's batches
_ROUNDS, _LOCAL_EPOCHS = 6, 5
_STEP_LADDER = (2, 3, 5, 8, 12, 20)


class _OneAtATime(InProcessGrid):
    """`YOLO.train` is not thread-safe, so each client has all the cores in turn."""

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterator[Message]:
        for message in messages:
            if (reply := self._deliver(message)).has_error():
                raise RuntimeError(reply.error.reason)  # FedAvg would go on without that client
            yield reply


def against_yolo_train(bench: Bench) -> Iterator[Row]:
    labels = {frame: boxes for each in _labels(bench).values() for frame, boxes in each.items()}
    data = peers.write_dataset(labels, bench.folder / "labels")
    start, epochs = (
        peers.starting_checkpoint(bench),
        peers.epochs_for(peers.TUNED_STEPS, len(labels)),
    )
    checkpoint, seconds = timed(lambda: peers.train(start, data, epochs))
    peer = Side(seconds, peers.map50_of(bench, checkpoint))
    yield Row("Training alone, against YOLO.train", "s", _time_to(bench, "pooled", peer), peer)


def against_flower_tutorial(bench: Bench) -> Iterator[Row]:
    """Flower's FedAvg with `YOLO.train` in each client, spared the cost of Ray."""
    labels, start = _labels(bench), peers.starting_checkpoint(bench)
    datasets = [peers.write_dataset(each, bench.folder / name) for name, each in labels.items()]
    app = ClientApp()

    def to_checkpoint(arrays: ArrayRecord) -> Path:
        network = load_network(str(start), "weights")
        network.load_state_dict(arrays.to_torch_state_dict())
        save_network(network, 640, bench.folder / "global.pt")
        return bench.folder / "global.pt"

    @app.train()
    def train(message: Message, context: Context) -> Message:
        data = datasets[int(context.node_config["partition-id"])]
        received = to_checkpoint(message.content.array_records["arrays"])
        round = message.content.config_records["config"]["server-round"]
        trained = peers.train(received, data, _LOCAL_EPOCHS, warmup_epochs=0, lrf=1, seed=round)
        arrays = ArrayRecord(load_network(str(trained), "weights").state_dict())
        metrics = MetricRecord({"num-examples": _FRAMES})
        return Message(RecordDict({"arrays": arrays, "metrics": metrics}), reply_to=message)

    grid = _OneAtATime(app, len(datasets))
    arrays = ArrayRecord(load_network(str(start), "weights").state_dict())
    result, seconds = timed(lambda: FedAvg(fraction_evaluate=0).start(grid, arrays, _ROUNDS))
    peer = Side(seconds, peers.map50_of(bench, to_checkpoint(result.arrays)))
    yield Row(
        "Nine federated cameras, against the tutorial", "s", _time_to(bench, "fedavg", peer), peer
    )


def bytes_a_round(bench: Bench) -> Iterator[Row]:
    recipe = bench.recipe("fast", {"strategy": "fedavg"})
    exact = bench.recipe("fast", {"strategy": "fedavg", "federation.quantisation": 0})
    ours, theirs = simulate(recipe, bench.folder / "ours"), simulate(exact, bench.folder / "exact")
    _, weights = starting_student(recipe.student, list(recipe.classes), recipe.seed)
    whole = 2 * len(ours.cameras) * flatten(weights).nbytes
    largest = max(record.bytes_down + record.bytes_up for record in ours.rounds)
    sides = Side(largest / 1e6, _map50(ours)), Side(whole / 1e6, _map50(theirs))
    yield Row(
        "Bytes a round, against the whole student in float32 (mAP50: ours, unrounded)", "MB", *sides
    )


def _labels(bench: Bench) -> dict[str, dict[Path, Detections]]:
    with with_an_oracle(bench.recipe("fast")) as recipe, connect(recipe) as oracle:
        store = LabelStore(label_folder(), oracle)
        return {
            camera: {
                frame: store.labels(frame).above(DEFAULT_MIN_SCORE)
                for frame in choose_frames(split.train, _FRAMES).frames
            }
            for camera, split in bench.dataset.cameras.items()
        }


def _time_to(bench: Bench, strategy: str, peer: Side) -> Side:
    """Our first run, of ever longer ones, that is as good as the peer; or else the last."""
    for steps in _STEP_LADDER:
        changes = {"strategy": strategy, "labels.frames": _FRAMES, "training.steps": steps}
        summary = simulate(bench.recipe("fast", changes), bench.folder / f"steps-{steps}")
        if _map50(summary) >= (peer.map50 or 0):
            break
    # With the labels stored, that stage is the choosing of frames and the handing out of the start.
    return Side(summary.seconds["labelling"] + summary.seconds["training"], _map50(summary))


def _map50(summary: Summary) -> float:
    return summary.student.map50 if summary.student else 0
