"""The words for what is wrong with a camera's picture."""

from typing import Literal

PictureState = Literal[
    "ok",
    "black",
    "dark",
    "covered",
    "blurred",
    "hazy",
    "glare",
    "damaged",
    "moved",
    "frozen",
    "missing",
]

NO_PICTURE_STATES: frozenset[PictureState] = frozenset({"black", "frozen", "missing"})
"""Nothing at all is known in these. In the others, the rest of the picture may still be seen."""
