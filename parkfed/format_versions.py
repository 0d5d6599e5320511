"""What users store carries a format version, and a newer one than ours is refused."""

import json
from pathlib import Path

from parkfed.errors import ParkfedError


def check_marker(marker: Path, supported: int, refusal: str) -> None:
    """`marker` is the JSON file that says what kind of folder this is, and in which format."""
    try:
        version = int(json.loads(marker.read_bytes())["format_version"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
        raise ParkfedError(refusal) from error
    check_format_version(version, supported, marker.parent)


def check_format_version(found: int, supported: int, path: Path) -> None:
    if found > supported:
        raise ParkfedError(
            f"{path} has format version {found}, and this parkfed reads up to {supported}. "
            "Upgrade parkfed."
        )
