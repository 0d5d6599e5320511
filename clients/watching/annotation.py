"""A sighting drawn on its frame."""

import numpy as np
from PIL import Image, ImageDraw

from clients.watching.sighting import Sighting
from parkfed.drawing import Colour, draw_boxes, draw_caption
from parkfed.fleet.reports import SlotState
from parkfed.frames import Pixels, size_wh_of
from parkfed.slots import Slots

SLOT_COLOURS: dict[SlotState, Colour] = {
    "free": (0, 224, 160),
    "taken": (255, 84, 64),
    "unknown": (160, 160, 160),
}
_WHITE = (255, 255, 255)
_SLOT_OPACITY = 56


def annotate(pixels: Pixels, sighting: Sighting, slots: Slots | None) -> Pixels:
    """A copy of the same size, with the boxes, the slots in their colours, and a caption."""
    image = Image.fromarray(pixels)
    if slots:
        pen = ImageDraw.Draw(image, "RGBA")
        scale = np.divide(image.size, slots.size_wh or size_wh_of(pixels))
        for name, outline in slots.outlines.items():
            colour = SLOT_COLOURS[sighting.slots.get(name, "unknown")]
            corners = [(x, y) for x, y in (outline * scale).tolist()]
            pen.polygon(corners, fill=(*colour, _SLOT_OPACITY))
            pen.line([*corners, corners[0]], colour, width=max(2, image.width // 480))
    if sighting.result:
        draw_boxes(image, sighting.result.boxes, _WHITE, width=max(1, image.width // 640))
    draw_caption(image, _caption(sighting), _WHITE)
    return np.asarray(image)


def _caption(sighting: Sighting) -> str:
    if sighting.picture_state != "ok":
        return f"Unknown: the picture is {sighting.picture_state}"
    if sighting.count is None:
        return "Unknown: no student yet"
    if not sighting.slots:
        return f"Count: {sighting.count}"
    free = "unknown" if sighting.free is None else f"{sighting.free} of {len(sighting.slots)}"
    return f"Free: {free}   Count: {sighting.count}"
