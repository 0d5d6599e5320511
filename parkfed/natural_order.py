"""The order in which people expect numbered names."""

import re
from pathlib import Path


def natural_key(name: str | Path) -> list[str | int]:
    """Sorts frame2 before frame10, whatever the letter case."""
    pieces = re.split(r"(\d+)", str(name).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
