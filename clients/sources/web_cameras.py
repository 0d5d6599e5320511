"""The cameras that speak HTTP: a snapshot for each request, or an endless MJPEG answer."""

import logging
import ssl
from collections.abc import Generator
from contextlib import closing
from email.message import Message
from functools import partial
from threading import Event

import httpx

from clients.sources import live
from clients.sources.camera_url import CameraUrl
from clients.sources.web_bodies import Body
from parkfed.errors import ParkfedError, first_line
from parkfed.frames import read_frame
from parkfed.passwords import redact


def web_pictures(url: CameraUrl, wanted: Event) -> Generator[live.Picture]:
    client = httpx.Client(
        headers={"Accept-Encoding": "identity"},  # a cap on bytes means little after unzipping
        timeout=live.TIMEOUT,
        trust_env=False,
        verify=ssl.create_default_context(),  # the system's authorities, which users can add to
    )
    try:
        with client:
            while True:
                with closing(_get(client, url)) as response:
                    body, boundary = Body(response.iter_raw()), _boundary(response)
                    if boundary is not None:
                        yield from (partial(read_frame, part) for part in body.parts(boundary))
                        return
                    snapshot = body.whole()
                yield partial(read_frame, snapshot)
                wanted.wait()
    except httpx.TimeoutException:
        raise ParkfedError("It does not answer.") from None
    except httpx.HTTPError as error:
        raise ParkfedError(f"{first_line(error).rstrip('.')}.") from None


def _get(client: httpx.Client, url: CameraUrl) -> httpx.Response:
    request = partial(client.build_request, "GET", url.without_login())
    response = client.send(request(), stream=True)
    if response.status_code == httpx.codes.UNAUTHORIZED and url.login:
        # Basic sends the password as it is, so it waits until the camera has offered no Digest.
        offers = response.headers.get_list("www-authenticate")
        has_digest = any(offer.lower().startswith("digest ") for offer in offers)
        client.auth = (httpx.DigestAuth if has_digest else httpx.BasicAuth)(*url.login)
        response.close()
        response = client.send(request(), stream=True)
    if not response.is_success:
        response.close()
        status = response.status_code
        suspect = "the user and the password" if status in (401, 403) else "the address"
        phrase = httpx.codes.get_reason_phrase(status)
        raise ParkfedError(f"It answered {status} {phrase}. Check {suspect}.")
    return response


def _boundary(response: httpx.Response) -> bytes | None:
    header = Message()
    header["content-type"] = response.headers.get("content-type", "")
    if header.get_content_maintype() != "multipart":
        return None
    # Cameras disagree on whether the header's boundary includes the two dashes.
    return b"--" + header.get_boundary("").lstrip("-").encode()


def _hide_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


logging.getLogger("httpx").addFilter(_hide_passwords)  # it logs each URL, parameters included
