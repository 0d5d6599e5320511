"""The cameras' history as rows of a spreadsheet."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from parkfed.orchestrator.status.records import Minute, Records


def history_rows(records: Records, cameras: Iterable[str]) -> Iterator[list[object]]:
    """A row a minute. A gap has its rows too, so that a chart draws no line across it."""
    yield ["time_utc", "camera", "free", "taken", "unknown", "vehicles"]
    for camera in cameras:
        minutes = {minute.number: minute for minute in records.history(camera)}
        for number in range(min(minutes, default=0), max(minutes, default=-1) + 1):
            time = datetime.fromtimestamp(number * 60, UTC)
            yield [f"{time:%Y-%m-%d %H:%M}", camera, *_cells(minutes.get(number))]


def _cells(minute: Minute | None) -> list[int | None]:
    if minute is None:
        return [None] * 4
    if minute.free or minute.taken:
        return [minute.free, minute.taken, minute.unknown, minute.vehicles]
    return [None, None, minute.unknown or None, minute.vehicles]  # 0 free would read as full
