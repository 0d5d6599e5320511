"""A network camera's address, as people type it."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from parkfed.errors import ParkfedError
from parkfed.passwords import redact

# The standard parser ends the host at the first / ? or #, which passwords often hold.
_URL = re.compile(
    r"""
    (?P<scheme> \w+ ) ://
    (?: (?P<user> [^/:]* ) (?: : (?P<password> .*? ) )? @ )??
    (?P<host> (?: [\w.-]+ | \[ [\w:.%]+ \] ) (?: : (?P<port> \d+ ) )? )
    (?P<path> [/?] [^@=]* (?: = .* )? )?   # an @ in here belongs to a parameter's value
    """,
    re.VERBOSE,
)
_PIN = re.compile(r"#sha256=([^@]*)$")
_LAST_PORT = 65535
_SECURE_PORTS = {"https": 443, "rtsps": 322}


@dataclass(frozen=True)
class CameraUrl:
    scheme: str
    host: str
    """With its port. The one part that is safe to show: a path may hold a secret too."""
    path: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    fingerprint: str | None = None
    """The SHA-256 of the one certificate to trust, from `#sha256=...` at the address's end."""

    @classmethod
    def parse(cls, address: str) -> "CameraUrl":
        address, *pin = _PIN.split(address.strip())
        parts = _URL.fullmatch(address)
        if not parts or int(parts["port"] or 0) > _LAST_PORT or not parts[0].isprintable():
            raise ParkfedError(  # it is not quoted, since its password could be anywhere
                "The camera's address cannot be read.\n"
                "Write it like rtsp://user:password@host:554/path, with %40 for an @ in the path."
            )
        user, password = parts["user"], parts["password"] or ""
        login = None if user is None else (unquote(user), unquote(password))
        fingerprint = pin[0].replace(":", "").lower() if pin else None
        url = cls(parts["scheme"].lower(), parts["host"], parts["path"] or "", login, fingerprint)
        if pin and not (url.is_secure and re.fullmatch("[0-9a-f]{64}", fingerprint or "")):
            raise ParkfedError(
                "#sha256= takes a certificate's 64 hexadecimal digits, "
                "at the end of an https:// or rtsps:// address."
            )
        return url

    @property
    def is_secure(self) -> bool:
        return self.scheme in _SECURE_PORTS

    @property
    def has_password_in_path(self) -> bool:
        return redact(self.path) != self.path

    def host_and_port(self) -> tuple[str, int]:
        """Of a secure address."""
        parts = urlsplit(f"//{self.host}")
        return parts.hostname or "", parts.port or _SECURE_PORTS[self.scheme]

    def without_login(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    def with_login(self) -> str:
        if not self.login:
            return self.without_login()
        user, password = (quote(part, safe="") for part in self.login)
        return f"{self.scheme}://{user}:{password}@{self.host}{self.path}"
