"""Signatures on Flower's messages. The SuperLink lets any node write as anyone, to anyone."""

import hashlib

from cryptography import x509
from flwr.app import ConfigRecord, Message

from parkfed.protocol.keys import PrivateKey, is_signed_by, sign
from parkfed.protocol.version import PROTOCOL, RefusedError, check_protocol

_SEAL = "seal"


def seal(message: Message, key: PrivateKey, camera: str, request: Message | None = None) -> None:
    """`camera` is the one that is spoken to, or, in a reply to `request`, the one that speaks."""
    signature = sign(key, *_statement(message, camera, request))
    message.content[_SEAL] = ConfigRecord({"protocol": PROTOCOL, "signature": signature})


def check_seal(
    message: Message, signer: x509.Certificate, camera: str, request: Message | None = None
) -> None:
    sender, receiver = (camera, "the server") if request else ("The server", camera)
    signature = _signature(message)
    if signature:
        check_protocol(message.content.config_records[_SEAL].get("protocol"), sender, receiver)
    if not is_signed_by(signer, signature, *_statement(message, camera, request)):
        raise RefusedError(f"{sender} did not sign this message.")


def _statement(message: Message, camera: str, request: Message | None) -> tuple[object, ...]:
    """The round is in the payload. A reply is tied to its request, so it is good only once."""
    subject = (request or message).metadata
    answers = _signature(request).hex() if request else None
    return "message", camera, subject.run_id, subject.message_type, answers, _digest(message)


def _signature(message: Message) -> bytes:
    signature = message.content.config_records.get(_SEAL, ConfigRecord()).get("signature")
    return signature if isinstance(signature, bytes) else b""


def _digest(message: Message) -> str:
    """Flower's object ids are SHA-256 digests of the records' content."""
    ids = sorted((name, each.object_id) for name, each in message.content.items() if name != _SEAL)
    return hashlib.sha256(repr(ids).encode()).hexdigest()
