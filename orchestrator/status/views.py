"""What each address of the status page answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from parkfed.orchestrator.charts.curves import curve_chart
from parkfed.orchestrator.charts.losses import loss_curves
from parkfed.orchestrator.deployment.fleet_folder import FleetFolder
from parkfed.orchestrator.status.metrics import FleetCollector
from parkfed.orchestrator.status.overview import read_overview
from parkfed.orchestrator.status.pictures import shared_pictures
from parkfed.orchestrator.status.records import DAYS_KEPT, Records
from parkfed.orchestrator.status.spreadsheet import history_rows
from parkfed.orchestrator.status.timeline import SPANS, read_timeline
from parkfed.orchestrator.status.wording import ago, percent, round_of
from parkfed.protocol.reports import SECONDS_BETWEEN_REPORTS
from parkfed.storage.spreadsheets import csv_pieces
from parkfed.tables import counted

# Longer spans are for one camera at a time: a month of 90 cameras is 4 million rows.
_FLEET_SPANS = ("hour", "day")

_templates = Environment(
    loader=PackageLoader("parkfed.orchestrator.status"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(ago=ago, percent=percent, round_of=round_of, counted=counted)
_templates.globals.update(curve_chart=curve_chart, loss_curves=loss_curves, days_kept=DAYS_KEPT)


@dataclass(frozen=True)
class Views:
    fleet_folder: FleetFolder
    records: Records

    def fleet_page(self, request: Request) -> Response:
        overview = read_overview(self.fleet_folder, self.records)
        return self._page("fleet.html", request, _FLEET_SPANS, overview=overview)

    def camera_page(self, request: Request) -> Response:
        name, overview = self._camera(request), read_overview(self.fleet_folder, self.records)
        return self._page(
            "camera.html",
            request,
            SPANS,
            overview=overview,
            camera=next(camera for camera in overview.cameras if camera.name == name),
        )

    def picture(self, request: Request) -> Response:
        name = self._camera(request)
        if name not in shared_pictures(self.fleet_folder, self.records):
            raise HTTPException(404, "That camera has shared no picture.")
        return Response(self.records.picture(name), media_type="image/jpeg")

    def history(self, request: Request) -> Response:
        one = "camera" in request.query_params
        rows = history_rows(
            self.records, [self._camera(request)] if one else self.fleet_folder.cameras()
        )
        headers = {"Content-Disposition": "attachment"}
        return StreamingResponse(csv_pieces(rows), headers=headers, media_type="text/csv")

    def metrics(self, _: Request) -> Response:
        text = generate_latest(FleetCollector(read_overview(self.fleet_folder, self.records)))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _camera(self, request: Request) -> str:
        name = request.query_params.get("camera", "")
        if name not in self.fleet_folder.cameras():
            raise HTTPException(404, "The fleet has no such camera.")
        return name

    def _page(
        self, template: str, request: Request, spans: Iterable[str], **values: object
    ) -> Response:
        span = request.query_params.get("span", "hour")
        if span not in spans:
            raise HTTPException(400, f"The span must be one of: {', '.join(spans)}.")
        html = _templates.get_template(template).render(
            values,
            fleet_name=self.fleet_folder.path.name,
            now=self.records.clock(),
            refresh_seconds=SECONDS_BETWEEN_REPORTS,
            pictures=shared_pictures(self.fleet_folder, self.records),
            span=span,
            spans=spans,
            timeline_of=partial(read_timeline, self.records, span=SPANS[span]),
        )
        return HTMLResponse(html)
