"""When a folder's pictures were taken, as far as their names and files tell.

One name seldom shows how a recorder spells its dates, so the spelling is settled for the folder.
"""

import logging
import math
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

log = logging.getLogger(__name__)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ONE_OR_TWO = r"\d\d|(?<!\d)\d(?!\d)"
_FIELDS = {
    "Y": r"(?P<year>(?:19|20)\d\d)",
    "y": r"(?P<year>\d\d)",
    "m": rf"(?P<month>{_ONE_OR_TWO}|(?<![a-z])(?:{'|'.join(_MONTHS)})[a-z]*)",
    "d": rf"(?P<day>{_ONE_OR_TWO})",
}
_HOUR = rf"(?:(?P<half_before>[ap])m[ _-]?)?(?P<hour>{_ONE_OR_TWO})"
_HALF = r"(?:[\s_-]?(?P<half>[ap])\.?m(?![a-z]))?"
_FRACTION = r"(?:[.,_-]?(?P<fraction>\d{3}(?:\d{3})?)(?!\d))?"
_TIME = rf"{_HOUR}\D?(?P<minute>\d\d)(?:\D?(?P<second>\d\d){_FRACTION})?{_HALF}"
_WHOLE_TIME = (
    rf"{_HOUR}(?P<gap>\D?)(?P<minute>\d\d)(?:(?P=gap)|m)(?P<second>\d\d){_FRACTION}{_HALF}"
)
_IN_THE_NAME = r"(?=[^/]*$)"
_LAYOUTS = (  # the first that most files follow is the folder's
    rf"(?<!\d){_IN_THE_NAME}DATE\D{{0,4}}?{_TIME}",
    rf"(?<!\d){_IN_THE_NAME}{_WHOLE_TIME}\D{{1,4}}DATE(?!\d)",
    rf"^.*(?<!\d)DATE(?!\d).*?(?<!\d){_IN_THE_NAME}{_WHOLE_TIME}",
    rf"^.*(?<!\d)DATE[\W_t]{{0,3}}{_TIME}",
    rf"^.*(?<!\d)DATE(?!\d).*?(?<!\d){_WHOLE_TIME}",
    rf"^.*(?<!\d)DATE(?!\d).*?(?<!\d){_IN_THE_NAME}{_TIME}(?!\d)",
)
_UNIX_TIME = rf"(?<!\d){_IN_THE_NAME}(?P<unix>1\d{{9}})(?:\.?(?P<fraction>\d{{3,9}}))?(?!\d)"
_ORDER_NAMES = {"y": "year first", "d": "day first", "m": "month first"}

_SAMPLE = 200
_MISFITS = 0.05
_LEAST_STEP = 0.5  # files that are closer than this were copied or unpacked, not photographed
_LEAST_NAMED_STEP = 0.01
_DEFAULT_STEP = 1.0
_HOUR_SECONDS = 3600
_SAVING_TIME = 120  # the most seconds between taking a picture and writing its file

_Times = list[float | None]


class _Spelling(NamedTuple):
    order: str
    pattern: str


def _spellings(layout: str, orders: Sequence[str]) -> list[_Spelling]:
    dates = {order: r"[^\da-z]{0,2}".join(map(_FIELDS.__getitem__, order)) for order in orders}
    return [_Spelling(order, layout.replace("DATE", date)) for order, date in dates.items()]


_RIVAL_SPELLINGS = [
    *(_spellings(layout, ("Ymd", "dmY", "mdY")) for layout in _LAYOUTS),
    [_Spelling("Ymd", _UNIX_TIME)],
    # Any long number could be a date with a short year, so those need a whole time beside them.
    _spellings(rf"(?<!\d){_IN_THE_NAME}DATE\D{{0,4}}?{_WHOLE_TIME}", ("ymd", "dmy", "mdy")),
    _spellings(_LAYOUTS[2], ("ymd", "dmy", "mdy")),
    _spellings(r"^.*(?<!\d)DATE(?!\d)", ("Ymd", "dmY", "mdY")),
]


def in_order_of_time(paths: Sequence[Path]) -> list[Path]:
    """Pictures that their names do not set apart keep the order that they come in."""
    times = named_times(paths) or [0.0] * len(paths)
    return [paths[index] for index in sorted(range(len(paths)), key=times.__getitem__)]


def picture_times(paths: Sequence[Path], interval: float) -> list[float]:
    """Seconds since the first: by their names, else by their mtimes, else `interval` apart."""
    for times, least_step in (
        (named_times(paths) or [], _LEAST_NAMED_STEP),
        (list(map(_modified_time, paths)), _LEAST_STEP),
    ):
        if _is_a_clock(times, least_step):
            return [time - times[0] for time in times]
    return [index * (interval or _DEFAULT_STEP) for index in range(len(paths))]


def named_times(paths: Sequence[Path]) -> list[float] | None:
    """In seconds from an unknown start, or None if most names hold no date.

    A picture with no date gets its file's time if the others' agree with their names, and else
    the time of the one before it.
    """
    if len(paths) < 2 or not (readings := _readings(paths)):
        return None
    modified = list(map(_modified_time, paths))
    for times in readings.values():
        if confirmed := _by_the_files_clock(times, modified):
            return confirmed
    # Footage from days in a row is far likelier than from the same day of months in a row.
    filled = {order: _without_holes(times) for order, times in readings.items()}
    order = min(filled, key=lambda order: max(filled[order]) - min(filled[order]))
    if len({tuple(t - times[0] for t in times) for times in filled.values()}) > 1:
        _warn_once(os.path.commonpath([path.absolute() for path in paths]), order)
    return filled[order]


def _readings(paths: Sequence[Path]) -> dict[str, _Times]:
    """The times under each spelling that tells the most pictures apart. There may be a tie."""
    names = [path.absolute().with_suffix("").as_posix().lower() for path in paths]
    sample = names[:: math.ceil(len(names) / _SAMPLE)]
    for rivals in _RIVAL_SPELLINGS:
        likely = [spelling for spelling in rivals if _read(sample, spelling)]
        readings = {each.order: times for each in likely if (times := _read(names, each))}
        if readings:
            distinct = {order: len(set(times) - {None}) for order, times in readings.items()}
            best = {o: readings[o] for o in readings if distinct[o] == max(distinct.values())}
            return {"Ymd": best["Ymd"]} if "Ymd" in best else best
    return {}


def _read(names: Sequence[str], spelling: _Spelling) -> _Times | None:
    """None if the spelling is not these names', as when a counter only looks like a time."""
    times: _Times = []
    misfits = 0
    for found in map(re.compile(spelling.pattern).search, names):
        try:
            times.append(_time_of(found.groupdict("")) if found else None)
        except ValueError:
            times.append(None)
            misfits += 1
    dated = [time for time in times if time is not None]
    fits = 2 * len(dated) >= len(names) and misfits <= max(1, _MISFITS * len(names))
    return times if fits and len(set(dated)) > 1 else None


def _time_of(fields: dict[str, str]) -> float:
    fraction = float(f"0.{fields.get('fraction', '')}0")
    if "unix" in fields:
        return int(fields["unix"]) + fraction
    year, day, hour, minute, second = (
        int(fields.get(name) or 0) for name in ("year", "day", "hour", "minute", "second")
    )
    month = int(text) if (text := fields["month"]).isdigit() else _MONTHS.index(text[:3]) + 1
    if half := fields.get("half") or fields.get("half_before"):
        hour = hour % 12 + (12 if half == "p" else 0)
    year += 2000 if year < 100 else 0
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() + fraction


def _by_the_files_clock(named: _Times, modified: Sequence[float]) -> list[float] | None:
    """The named times, moved by the whole hours by which the files' times differ from them.

    Local names repeat an hour when the clocks go back. None if the files' times are a copy's.
    """
    dated = sorted((m, n) for m, n in zip(modified, named, strict=True) if n is not None)
    if any(map(math.isnan, modified)) or not _is_a_clock([m for m, _ in dated], _LEAST_STEP):
        return None
    usual = median_low(m - n for m, n in dated)

    def hours_off(modified: float, named: float) -> int:
        return round((modified - named - usual) / _HOUR_SECONDS)

    def corrected(modified: float, named: float | None) -> float:
        if named is None:
            return modified - usual
        return named + _HOUR_SECONDS * hours_off(modified, named)

    jumps = sum(hours_off(*earlier) != hours_off(*later) for earlier, later in pairwise(dated))
    agree = all(abs(corrected(m, n) + usual - m) <= _SAVING_TIME for m, n in dated)
    if not agree or 2 * jumps >= len(dated):
        return None
    return list(map(corrected, modified, named))


def _without_holes(times: _Times) -> list[float]:
    last = next(time for time in times if time is not None)
    return [last := last if time is None else time for time in times]


def _is_a_clock(times: Sequence[float], least_step: float) -> bool:
    steps = [later - earlier for earlier, later in pairwise(times)]
    return bool(steps) and all(step >= 0 for step in steps) and median(steps) >= least_step


def _modified_time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return math.nan


@lru_cache(maxsize=1000)
def _warn_once(folder: str, order: str) -> None:
    log.warning(
        "The names in %s do not tell the day from the month. They are read %s, which puts the "
        "pictures closest together. If that is wrong, name them as in 2026-01-31_19-00-00.",
        folder,
        _ORDER_NAMES[order[0].lower()],
    )
