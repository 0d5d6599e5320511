"""Who may see the status page, and what a browser may do with it."""

import base64
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site could embed the pictures
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="parkfed", charset="UTF-8"'}


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, password: str | None) -> None:
        super().__init__(app)
        self._password = password

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._refusal(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        if self._password is None:
            # A site can point its own name at 127.0.0.1, and then read this page as its own.
            if not _is_loopback(request.headers.get("host", "")):
                return PlainTextResponse("With no password, this page is only at localhost.", 403)
        elif not _gives(self._password, request.headers.get("authorization", "")):
            return PlainTextResponse("Log in with the status page's password.", 401, _CHALLENGE)
        return None


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _gives(password: str, authorization: str) -> bool:
    """HTTP Basic, under any user name."""
    scheme, _, credentials = authorization.partition(" ")
    try:
        given = base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return False
    return scheme.lower() == "basic" and secrets.compare_digest(given, password.encode())
