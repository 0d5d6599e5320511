"""The status page's web application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from parkfed.errors import ParkfedError
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.status.guard import Guard
from parkfed.orchestrator.status.pictures import keep_deleting_unshared
from parkfed.orchestrator.status.records import Records
from parkfed.orchestrator.status.views import Views


def build_status_app(
    fleet_folder: FleetFolder, records: Records, password: str | None
) -> Starlette:
    """With no password, serve it on loopback only. With one, serve it over TLS."""
    if password == "":
        raise ParkfedError("The status page's password is empty. Give it one.")

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        deleting = asyncio.create_task(keep_deleting_unshared(fleet_folder, records))
        yield
        deleting.cancel()

    views = Views(fleet_folder, records)
    return Starlette(
        routes=[
            Route("/", views.fleet_page),
            Route("/camera", views.camera_page),
            Route("/picture.jpg", views.picture),
            Route("/history.csv", views.history),
            Route("/metrics", views.metrics),
            Mount("/static", StaticFiles(packages=[("parkfed.orchestrator.status", "static")])),
        ],
        middleware=[Middleware(Guard, password), Middleware(GZipMiddleware, compresslevel=4)],
        exception_handlers={ParkfedError: _explain},
        lifespan=lifespan,
    )


def _explain(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503)
