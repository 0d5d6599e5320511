"""Phrases that the page and the terminal share."""

from datetime import datetime

from parkfed.orchestrator.status.runs import LastRound, RunStatus
from parkfed.tables import counted


def ago(then: datetime, now: float) -> str:
    seconds = int(now - then.timestamp())
    if seconds < 0:
        return "just now"  # a board's clock may be ahead
    if seconds < 60:
        return f"{seconds} s ago"
    if seconds < 3600:
        return f"{seconds // 60} min ago"
    if seconds < 48 * 3600:
        return f"{seconds // 3600} h ago"
    return f"{counted(seconds // (24 * 3600), 'day')} ago"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def round_of(last: LastRound | None, latest: RunStatus | None) -> str:
    """The run is named unless it is the latest."""
    if last is None:
        return "-"
    return (
        str(last.number)
        if latest and last.run == latest.name
        else f"{last.number} in run {last.run}"
    )
