"""Runs a web app beside the server's other work."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

from parkfed.errors import ParkfedError
from parkfed.protocol.addresses import host_and_port
from parkfed.protocol.keys import Credentials


@contextmanager
def serve_web(
    app: Starlette, host: str, port: int, tls: Credentials | None
) -> Iterator[Callable[[], None]]:
    """Yields a function that takes up a renewed certificate."""
    config = uvicorn.Config(
        app,
        ssl_certfile=tls.certificate_file if tls else None,
        ssl_keyfile=tls.key_file if tls else None,
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    config.load()

    def reload_certificate() -> None:
        if tls and config.ssl:
            config.ssl.load_cert_chain(tls.certificate_file, tls.key_file)

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        address = host_and_port(host, port)
        raise ParkfedError(
            f"Cannot listen on {address}: {error.strerror}. Change the fleet file's port."
        ) from error
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield reload_certificate
    finally:
        server.should_exit = True
        thread.join()
