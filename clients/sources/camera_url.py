"""A network camera's address, as people type it."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from parkfed.errors import ParkfedError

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
_LAST_PORT = 65535


@dataclass(frozen=True)
class CameraUrl:
    scheme: str
    host: str
    """With its port. The one part that is safe to show: a path may hold a secret too."""
    path: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)

    @classmethod
    def parse(cls, address: str) -> "CameraUrl":
        parts = _URL.fullmatch(address.strip())
        if not parts or int(parts["port"] or 0) > _LAST_PORT or not parts[0].isprintable():
            raise ParkfedError(  # it is not quoted, since its password could be anywhere
                "The camera's address cannot be read.\n"
                "Write it like rtsp://user:password@host:554/path, with %40 for an @ in the path."
            )
        user, password = parts["user"], parts["password"] or ""
        login = None if user is None else (unquote(user), unquote(password))
        return cls(parts["scheme"].lower(), parts["host"], parts["path"] or "", login)

    def without_login(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    def with_login(self) -> str:
        if not self.login:
            return self.without_login()
        user, password = (quote(part, safe="") for part in self.login)
        return f"{self.scheme}://{user}:{password}@{self.host}{self.path}"
