"""Requests to the fleet's server, signed with the sender's key.

A SuperNode cannot show a client certificate, so the port that it shares with these asks for none.
"""

import hashlib
import ssl
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx
from cryptography import x509
from pydantic import BaseModel, ValidationError

from parkfed.errors import ParkfedError, first_line
from parkfed.protocol.bundle import Bundle
from parkfed.protocol.keys import is_signed_by, public_pem, read_certificate, sign, to_pem
from parkfed.protocol.roster import Member
from parkfed.protocol.version import PROTOCOL, PROTOCOL_HEADER, RefusedError, check_protocol

Answer = TypeVar("Answer", bound=BaseModel)

KEY_HEADER = "parkfed-key"
_TIME_HEADER, _SIGNATURE_HEADER = "parkfed-time", "parkfed-signature"
# Flower allows 5 s ahead and 305 s behind, and gives no reason when it refuses.
_MAX_SECONDS_AHEAD, _MAX_SECONDS_BEHIND = 4, 300
_TIMEOUT = 15


class ClockError(RefusedError):
    status = 412


class ServerClient:
    def __init__(self, bundle: Bundle) -> None:
        self._address = bundle.identity().server
        self._key = bundle.key()
        self._server_key = public_pem(read_certificate(bundle.coordinator_file))
        authority = to_pem(read_certificate(bundle.authority_file))
        self._trust = ssl.create_default_context(cadata=authority)

    def ask(self, path: str, kind: type[Answer], body: bytes = b"") -> Answer:
        try:
            return kind.model_validate_json(self.post(path, body))
        except ValidationError as error:
            raise RefusedError(
                "This release cannot read the server's settings. Install the server's release here."
            ) from error

    def post(self, path: str, body: bytes = b"") -> bytes:
        now = str(time.time())
        headers = {
            PROTOCOL_HEADER: str(PROTOCOL),
            KEY_HEADER: b64encode(public_pem(self._key).encode()).decode(),
            _TIME_HEADER: now,
            _SIGNATURE_HEADER: b64encode(sign(self._key, *_statement(path, now, body))).decode(),
        }
        try:
            with httpx.Client(verify=self._trust, trust_env=False, timeout=_TIMEOUT) as client:
                reply = client.post(
                    f"https://{self._address}{path}",
                    content=body,
                    headers=headers,
                    extensions={"trace": self._check_server_key},
                )
        except httpx.HTTPError as error:
            raise self._explain(error) from error
        if reply.is_client_error:
            kind = ClockError if reply.status_code == ClockError.status else RefusedError
            raise kind(f"The server refuses this machine. {reply.text}")
        if not reply.is_success:
            raise ParkfedError(f"The server failed. {reply.text}")
        return reply.content

    def _check_server_key(self, event: str, details: Mapping[str, Any]) -> None:
        """Before anything is sent. An oracle's certificate may name the server's host too."""
        if event == "connection.start_tls.complete":
            stream = details["return_value"]
            shown = stream.get_extra_info("ssl_object").getpeercert(True)
            if public_pem(x509.load_der_x509_certificate(shown)) != self._server_key:
                stream.close()
                raise RefusedError(f"{self._address} does not hold the key of this fleet's server.")

    def _explain(self, error: httpx.HTTPError) -> ParkfedError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return RefusedError(
                f"The server at {self._address} is not trusted: {first_line(error)}. "
                "Check this machine's clock, and that the bundle is from that fleet."
            )
        return ParkfedError(
            f"The server at {self._address} does not answer: {first_line(error)}. "
            "Check that `parkfed serve` is running, and that its port is open."
        )


def claimed_key(headers: Mapping[str, str], header: str = KEY_HEADER) -> str:
    try:
        return b64decode(headers[header]).decode()
    except (KeyError, ValueError) as error:
        raise RefusedError("The request names no key.") from error


def verify_signature(sender: Member, path: str, headers: Mapping[str, str], body: bytes) -> None:
    try:
        signed_at, signature = headers[_TIME_HEADER], b64decode(headers[_SIGNATURE_HEADER])
    except (KeyError, ValueError) as error:
        raise RefusedError("The request is not signed.") from error
    if not is_signed_by(sender.certificate, signature, *_statement(path, signed_at, body)):
        raise RefusedError("The request is not signed with the key that it names.")


def check_protocol_and_clock(sender: Member, headers: Mapping[str, str]) -> None:
    """Of a request whose signature is good."""
    check_protocol(headers.get(PROTOCOL_HEADER), sender.name, "the server")
    ahead = float(headers[_TIME_HEADER]) - time.time()
    if not -_MAX_SECONDS_BEHIND < ahead < _MAX_SECONDS_AHEAD:
        raise ClockError(
            f"The clock of {sender.name} is {abs(ahead):.0f} s "
            f"{'ahead of' if ahead > 0 else 'behind'} the server's. "
            "Run `timedatectl set-ntp true` on both."
        )


def _statement(path: str, signed_at: str, body: bytes) -> tuple[str, ...]:
    return "request", path, signed_at, hashlib.sha256(body).hexdigest()
