"""A machine's key and certificate, and the signatures that it makes with them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from parkfed.protocol.version import RefusedError
from parkfed.storage.files import write_atomically
from parkfed.storage.user_files import blaming

PrivateKey = ec.EllipticCurvePrivateKey
PublicKey = ec.EllipticCurvePublicKey

_SIGNATURE = ec.ECDSA(hashes.SHA384())
_CURE = "Copy it again from where `parkfed init` wrote it."


@dataclass(frozen=True)
class Credentials:
    """The files by which a machine of a fleet proves who it is, and knows the others."""

    folder: Path

    @property
    def key_file(self) -> Path:
        return self.folder / "key.pem"

    @property
    def certificate_file(self) -> Path:
        return self.folder / "certificate.pem"

    @property
    def authority_file(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def oracle_name_file(self) -> Path:
        """Only a camera has it."""
        return self.folder / "oracle-name"

    def oracle_name(self) -> str:
        """`name_of_key` for the oracle's present key, as the server last told it."""
        if not self.oracle_name_file.exists():
            raise RefusedError("The server has yet to name the oracle's key. Start the camera.")
        if not (name := self.oracle_name_file.read_text("utf-8")):
            raise RefusedError("The oracle's key was revoked. Run `parkfed init` on the server.")
        return name

    def take_oracle_name(self, name: str) -> None:
        if not self.oracle_name_file.exists() or self.oracle_name_file.read_text("utf-8") != name:
            write_atomically(self.oracle_name_file, name)

    def key(self) -> PrivateKey:
        return read_key(self.key_file)

    def certificate(self) -> x509.Certificate:
        return read_certificate(self.certificate_file)

    def as_pem(self) -> tuple[bytes, bytes, bytes]:
        """The authority, the key and the certificate, in the order that gRPC takes them."""
        authority = read_certificate(self.authority_file)
        return (
            to_pem(authority).encode(),
            key_bytes(self.key()),
            to_pem(self.certificate()).encode(),
        )


def create_key(file: Path) -> PrivateKey:
    key = ec.generate_private_key(ec.SECP384R1())
    write_atomically(file, key_bytes(key), private=True)
    return key


def key_bytes(key: PrivateKey, format: PrivateFormat = PrivateFormat.PKCS8) -> bytes:
    return key.private_bytes(Encoding.PEM, format, serialization.NoEncryption())


def read_key(file: Path) -> PrivateKey:
    with blaming(file, _CURE):
        key = serialization.load_pem_private_key(file.read_bytes(), None)
        if not isinstance(key, PrivateKey):
            raise ValueError("it is not an elliptic-curve key")
    return key


def read_certificate(file: Path) -> x509.Certificate:
    with blaming(file, _CURE):
        return x509.load_pem_x509_certificate(file.read_bytes())


def to_pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(Encoding.PEM).decode()


def public_pem(owner: x509.Certificate | PrivateKey) -> str:
    """What a machine is known by. It outlasts a renewal, and Flower writes it the same way."""
    return owner.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def name_of_key(owner: x509.Certificate | PrivateKey) -> str:
    """A host name that the authority certifies for this key alone.

    gRPC cannot pin a server's key, but it can require a name of the server's certificate.
    """
    return f"{hashlib.sha256(public_pem(owner).encode()).hexdigest()[:32]}.key.invalid"


def sign(key: PrivateKey, *statement: object) -> bytes:
    return key.sign(json.dumps(statement).encode(), _SIGNATURE)


def is_signed_by(signer: x509.Certificate, signature: bytes, *statement: object) -> bool:
    key = signer.public_key()
    assert isinstance(key, PublicKey)
    try:
        key.verify(signature, json.dumps(statement).encode(), _SIGNATURE)
    except InvalidSignature:
        return False
    return True
