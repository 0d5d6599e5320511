"""The fleet's signature on its Flower app. A board installs no app without it.

The signature is a file of the app, since `flwr run` has no other place for one.
"""

import hashlib
import json
from io import BytesIO
from zipfile import ZipFile

from cryptography import x509

from parkfed.protocol.keys import PrivateKey, is_signed_by, sign
from parkfed.protocol.version import RefusedError

SIGNATURE_FILE = "signature.json"
_FILE_LIST = ".info/CONTENT"  # Flower's own, which names the signature too and is not installed


def signature_of(app: bytes, key: PrivateKey) -> str:
    """The text of SIGNATURE_FILE for an app as Flower packs it: a ZIP archive."""
    with ZipFile(BytesIO(app)) as archive:
        return json.dumps(sign(key, *_statement(archive)).hex())


def check_app(app: bytes, signer: x509.Certificate) -> None:
    with ZipFile(BytesIO(app)) as archive:
        if not is_signed_by(signer, _signature(archive), *_statement(archive)):
            raise RefusedError(
                "The fleet's key did not sign this app, so it is not run. "
                "`parkfed init` signs the one in the fleet's folder."
            )


def _statement(archive: ZipFile) -> tuple[object, ...]:
    files = [
        (entry.filename, hashlib.sha256(archive.read(entry)).hexdigest())
        for entry in archive.infolist()  # not by name, which two entries may share
        if entry.filename not in (SIGNATURE_FILE, _FILE_LIST)
    ]
    return "app", files


def _signature(archive: ZipFile) -> bytes:
    try:
        return bytes.fromhex(json.loads(archive.read(SIGNATURE_FILE)))
    except (KeyError, TypeError, ValueError):
        return b""
