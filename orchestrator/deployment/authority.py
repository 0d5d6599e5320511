"""The fleet's private certificate authority.

Every certificate is valid from 1970 on, so that no wrong clock can make one that is not yet valid.
"""

import secrets
import time
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from parkfed.protocol.keys import (
    Credentials,
    PrivateKey,
    PublicKey,
    create_key,
    name_of_key,
    read_certificate,
    read_key,
    to_pem,
)
from parkfed.storage.files import write_atomically

LIFETIME = timedelta(days=730)
_KEY_FILE = "ca-key.pem"
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_NO_EXPIRY = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280, 4.1.2.5


class Authority:
    """Its key lies beside the server's own."""

    def __init__(self, server: Credentials) -> None:
        self._key = read_key(server.folder / _KEY_FILE)
        self.certificate = read_certificate(server.authority_file)

    @staticmethod
    def create(server: Credentials) -> None:
        certificate = _self_signed(create_key(server.folder / _KEY_FILE))
        write_atomically(server.authority_file, to_pem(certificate))

    def certify(
        self,
        owner: x509.Certificate | PrivateKey,
        name: str,
        host: str | None = None,
        *,
        replaces: x509.Certificate | None = None,
        expires: bool = True,
    ) -> str:
        """With a host, for a server. Without, for a camera, which cannot then pose as a server."""
        key = owner.public_key()
        assert isinstance(key, PublicKey)
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if host else ExtendedKeyUsageOID.CLIENT_AUTH
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        expiry = _now() + LIFETIME if expires else _NO_EXPIRY
        if replaces:  # a clock that is behind must not shorten it
            expiry = max(expiry, replaces.not_valid_after_utc)
        draft = (
            _draft(name, key, expiry)
            .issuer_name(self.certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(issuer, critical=False)
        )
        if host:
            names = x509.SubjectAlternativeName([_named(host), x509.DNSName(name_of_key(owner))])
            draft = draft.add_extension(names, critical=False)
        return to_pem(draft.sign(self._key, hashes.SHA384()))


def is_due(certificate: x509.Certificate) -> bool:
    """Also one from an earlier release, which has a later start and does not name its key."""
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return start != _VALID_FROM or _now() > end - LIFETIME / 2


def _now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def _self_signed(key: PrivateKey) -> x509.Certificate:
    name = f"parkfed fleet {secrets.token_hex(4)}"
    signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)  # type: ignore[call-arg]
    return (
        _draft(name, key.public_key(), _NO_EXPIRY)
        .issuer_name(_subject(name))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA384())
    )


def _draft(name: str, key: PublicKey, expiry: datetime) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(expiry)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _named(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
