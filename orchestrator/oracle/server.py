"""The oracle's gRPC server."""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from parkfed.config.recipe import OracleConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError, read_frame, size_wh_of
from parkfed.orchestrator.oracle.auth import OracleAuth
from parkfed.orchestrator.oracle.labeller import Labeller, fingerprint
from parkfed.orchestrator.oracle.slot_teacher import SlotTeacher, slot_teacher_identity
from parkfed.protocol.addresses import LOOPBACK, host_and_port
from parkfed.protocol.oracle import oracle_pb2_grpc
from parkfed.protocol.oracle.encoding import (
    MAX_MESSAGE_BYTES,
    SERVICE_NAME,
    SlotAnswers,
    to_labels,
    to_polygons,
    to_slot_labels,
    to_view,
)
from parkfed.protocol.oracle.oracle_pb2 import (
    DescribeRequest,
    Description,
    LabelRequest,
    Labels,
    SlotLabels,
    SlotRequest,
)

_MAX_CALLERS = 128
_MAX_DECODED_FRAMES = 4


class OracleService(oracle_pb2_grpc.OracleServicer):
    """Loads each teacher on first use, so a run whose labels are all stored never does."""

    def __init__(self, config: OracleConfig, classes: Mapping[str, Sequence[str]]) -> None:
        self._config = config
        self._classes = classes
        self._fingerprint = fingerprint(config, classes)
        self._slot_fingerprint = slot_fingerprint(config)
        self._labeller: Labeller | None = None
        self._slot_teacher: SlotTeacher | None = None
        self._loading = threading.Lock()
        self._decoding = threading.Semaphore(_MAX_DECODED_FRAMES)

    def load(self) -> Labeller:
        with self._loading:
            self._labeller = self._labeller or Labeller(self._config, self._classes)
            return self._labeller

    def load_slot_teacher(self) -> SlotTeacher:
        if not self._config.slot_teacher:
            raise ParkfedError("It has no teacher for slots. Set oracle.slot_teacher.")
        with self._loading:
            self._slot_teacher = self._slot_teacher or SlotTeacher(self._config)
            return self._slot_teacher

    def Describe(self, request: DescribeRequest, context: grpc.ServicerContext) -> Description:  # noqa: N802
        return Description(
            fingerprint=self._fingerprint,
            slot_fingerprint=self._slot_fingerprint,
            class_names=self._classes,
            takes_tiles=self._config.tiles == "auto",
        )

    def Label(self, request: LabelRequest, context: grpc.ServicerContext) -> Labels:  # noqa: N802
        is_probe = request.HasField("probe")
        with _checking(context):
            view = to_view(request.quarter_turns, [request.probe] if is_probe else request.tiles)
        with self._answering(context):
            pixels, labeller = read_frame(request.frame), self.load()
            if is_probe:
                boxes = labeller.probe(pixels, view, view.tiles[0])
            else:
                boxes = labeller.label(pixels, view, single_pass=request.single_pass)
        return to_labels(boxes, self._fingerprint)

    def LabelSlots(self, request: SlotRequest, context: grpc.ServicerContext) -> SlotLabels:  # noqa: N802
        with _checking(context):
            view, polygons = to_view(request.quarter_turns), to_polygons(request.outlines)
        with self._answering(context):
            pixels = read_frame(request.frame)
            outlines = [view.upright_points(each, size_wh_of(pixels)) for each in polygons]
            logits, features = self.load_slot_teacher().judge(view.upright_pixels(pixels), outlines)
        return to_slot_labels(SlotAnswers(logits, features), self._slot_fingerprint)

    @contextmanager
    def _answering(self, context: grpc.ServicerContext) -> Iterator[None]:
        try:
            with self._decoding:
                yield
        except UnreadableFrameError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except ParkfedError as error:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))


@contextmanager
def _checking(context: grpc.ServicerContext) -> Iterator[None]:
    """Not INVALID_ARGUMENT, for which a camera skips the frame and goes on."""
    try:
        yield
    except ValueError as error:
        context.abort(grpc.StatusCode.OUT_OF_RANGE, str(error))


def slot_fingerprint(config: OracleConfig) -> str:
    if not config.slot_teacher:
        return ""
    return hashlib.sha256(slot_teacher_identity(config).encode()).hexdigest()[:16]


@contextmanager
def serve(
    service: OracleService, host: str = LOOPBACK, port: int = 0, auth: OracleAuth | None = None
) -> Iterator[str]:
    """Serve in the background, and yield the address. Port 0 takes a free one."""
    options = [
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.so_reuseport", 0),  # or a second oracle would silently take half of the calls
    ]
    server = grpc.server(ThreadPoolExecutor(_MAX_CALLERS), None, [auth] if auth else [], options)
    oracle_pb2_grpc.add_OracleServicer_to_server(service, server)
    health_service = health.HealthServicer()
    health_service.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    wanted = host_and_port(host, port)
    try:
        port = (
            server.add_secure_port(wanted, auth.tls) if auth else server.add_insecure_port(wanted)
        )
    except RuntimeError as error:
        raise ParkfedError(f"Cannot listen on {wanted}. Choose another port.") from error
    server.start()
    try:
        yield host_and_port(host, port)
    finally:
        server.stop(grace=None).wait()
