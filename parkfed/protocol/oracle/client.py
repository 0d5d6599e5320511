"""A connection to the oracle."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc
import numpy as np

from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import UnreadableFrameError
from parkfed.protocol.keys import Credentials
from parkfed.protocol.oracle.encoding import (
    MAX_FRAME_BYTES,
    MAX_MESSAGE_BYTES,
    MAX_OUTLINES,
    SlotAnswers,
    to_detections,
    to_outlines,
    to_slot_answers,
)
from parkfed.protocol.oracle.oracle_pb2 import DescribeRequest, LabelRequest, SlotRequest
from parkfed.protocol.oracle.oracle_pb2 import Window as WindowMessage
from parkfed.protocol.oracle.oracle_pb2_grpc import OracleStub
from parkfed.protocol.version import PROTOCOL, PROTOCOL_HEADER, RefusedError
from parkfed.view import UNFITTED, CameraView, Window

_DESCRIBE_SECONDS = 10
_TLS_FAILURE = re.compile("handshake|verification", re.IGNORECASE)
_METADATA = ((PROTOCOL_HEADER, str(PROTOCOL)),)


class OracleAwayError(ParkfedError):
    """It is down, out of reach or busy. Asking later may work."""


class OracleClient:
    def __init__(self, channel: grpc.Channel, address: str, timeout: float, cure: str) -> None:
        self._stub = OracleStub(channel)
        self._address = address
        self._timeout = timeout
        self._cure = cure
        with self._plain_errors():
            description = self._stub.Describe(
                DescribeRequest(), timeout=_DESCRIBE_SECONDS, metadata=_METADATA
            )
        self.fingerprint = description.fingerprint
        self.slot_fingerprint = description.slot_fingerprint
        """Empty if it has no teacher for slots."""
        self.takes_tiles = description.takes_tiles
        """Whether its settings leave the tiles to each camera."""
        self.class_names = list(description.class_names)
        self.calls = 0
        self.bytes_sent = 0

    def label(
        self, frame: bytes, view: CameraView = UNFITTED, *, single_pass: bool = False
    ) -> Detections:
        request = LabelRequest(
            frame=_within_limit(frame),
            single_pass=single_pass,
            quarter_turns=view.quarter_turns,
            tiles=map(_message_of, view.tiles),
        )
        return self._detect(request)

    def probe(self, frame: bytes, quarter_turns: int, window: Window) -> Detections:
        """The boxes of a single look at that window."""
        request = LabelRequest(
            frame=_within_limit(frame), quarter_turns=quarter_turns, probe=_message_of(window)
        )
        return self._detect(request)

    def label_slots(
        self, frame: bytes, outlines: Sequence[Floats], view: CameraView = UNFITTED
    ) -> SlotAnswers:
        """`outlines` are one or more (corners, 2) polygons in the frame's pixels."""
        parts = []
        for start in range(0, len(outlines), MAX_OUTLINES):
            request = SlotRequest(
                frame=_within_limit(frame),
                quarter_turns=view.quarter_turns,
                outlines=to_outlines(outlines[start : start + MAX_OUTLINES]),
            )
            with self._plain_errors():
                labels = self._stub.LabelSlots(request, timeout=self._timeout, metadata=_METADATA)
            self._count_call(frame, labels.fingerprint, self.slot_fingerprint)
            parts.append(to_slot_answers(labels))
        return SlotAnswers(
            np.concatenate([part.logits for part in parts]),
            np.concatenate([part.features for part in parts]),
        )

    def _detect(self, request: LabelRequest) -> Detections:
        with self._plain_errors():
            labels = self._stub.Label(request, timeout=self._timeout, metadata=_METADATA)
        self._count_call(request.frame, labels.fingerprint, self.fingerprint)
        return to_detections(labels)

    def _count_call(self, frame: bytes, fingerprint: str, expected: str) -> None:
        if fingerprint != expected:
            raise ParkfedError(f"The oracle at {self._address} changed its settings. Start again.")
        self.calls += 1
        self.bytes_sent += len(frame)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            match error.code():
                case grpc.StatusCode.INVALID_ARGUMENT:
                    raise UnreadableFrameError(error.details()) from error
                case grpc.StatusCode.PERMISSION_DENIED:
                    raise RefusedError(
                        f"The oracle refuses this camera. {error.details()}"
                    ) from error
                case grpc.StatusCode.RESOURCE_EXHAUSTED:
                    raise OracleAwayError(f"The oracle is busy. {error.details()}") from error
                case grpc.StatusCode.UNAVAILABLE if _TLS_FAILURE.search(str(error.details())):
                    raise RefusedError(
                        f"The oracle at {self._address} and this camera do not trust each other's "
                        "certificates. Check the clock, and that both have this fleet's keys."
                    ) from error
                case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise OracleAwayError(
                        f"The oracle at {self._address} does not answer. {self._cure}"
                    ) from error
            raise ParkfedError(f"The oracle failed: {error.details()}") from error


def _within_limit(frame: bytes) -> bytes:
    if len(frame) > MAX_FRAME_BYTES:
        raise UnreadableFrameError(f"The frame is over {MAX_FRAME_BYTES >> 20} MB. Shrink it.")
    return frame


def _message_of(window: Window) -> WindowMessage:
    left, top, right, bottom = window
    return WindowMessage(left=left, top=top, right=right, bottom=bottom)


@contextmanager
def connect(recipe: Recipe, credentials: Credentials | None = None) -> Iterator[OracleClient]:
    address = recipe.oracle.address
    if not address:
        raise ParkfedError("No oracle is named. Set oracle.address to its HOST:PORT.")
    # Frames must go to the address given, never to a proxy that the environment names.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    options.append(("grpc.max_receive_message_length", MAX_MESSAGE_BYTES))
    if credentials:
        tls = grpc.ssl_channel_credentials(*credentials.as_pem())
        pin = ("grpc.ssl_target_name_override", credentials.oracle_name())
        channel = grpc.secure_channel(address, tls, [*options, pin])
        cure = "Check that it is running, and that its port is open."
    else:
        channel = grpc.insecure_channel(address, options)
        cure = "Start it with `parkfed oracle`, or correct oracle.address."
    with channel:
        oracle = OracleClient(channel, address, recipe.oracle.timeout, cure)
        if oracle.class_names != list(recipe.classes):
            raise ParkfedError(
                f"The oracle at {address} labels {oracle.class_names}, and this recipe's classes "
                f"are {list(recipe.classes)}. Start it with the same recipe."
            )
        yield oracle
