"""An observation drawn on its frame."""

import numpy as np
from PIL import Image, ImageDraw

from parkfed.clients.watching.observation import Observation
from parkfed.media.drawing import Colour, draw_boxes, draw_caption
from parkfed.media.frames import Pixels
from parkfed.protocol.reports import SlotState
from parkfed.slots.outlines import Slots

SLOT_COLOURS: dict[SlotState, Colour] = {
    "free": (0, 224, 160),
    "taken": (255, 84, 64),
    "unknown": (160, 160, 160),
}
_WHITE = (255, 255, 255)
_SLOT_OPACITY = 56


def annotate(pixels: Pixels, observation: Observation, slots: Slots | None) -> Pixels:
    """A copy of the same size, with the boxes, the slots in their colours, and a caption."""
    image = Image.fromarray(pixels)
    if slots:
        pen = ImageDraw.Draw(image, "RGBA")
        for name, outline in slots.stretched_to(image.size).outlines.items():
            colour = SLOT_COLOURS[observation.slots.get(name, "unknown")]
            corners = [(x, y) for x, y in outline.tolist()]
            pen.polygon(corners, fill=(*colour, _SLOT_OPACITY))
            pen.line([*corners, corners[0]], colour, width=max(2, image.width // 480))
    if observation.result:
        draw_boxes(image, observation.result.boxes, _WHITE, width=max(1, image.width // 640))
    draw_caption(image, _caption(observation), _WHITE)
    return np.asarray(image)


def _caption(observation: Observation) -> str:
    state = observation.picture_state
    trouble = "" if state == "ok" else f"Picture: {state}"
    if observation.count is None:
        return f"Unknown   {trouble or 'No useful student yet'}"
    free = (
        "unknown" if observation.free is None else f"{observation.free} of {len(observation.slots)}"
    )
    parts = [f"Free: {free}" if observation.slots else "", f"Count: {observation.count}", trouble]
    return "   ".join(filter(None, parts))
