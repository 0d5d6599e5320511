"""Boxes drawn on frames."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parkfed.detections import Detections
from parkfed.frames import Pixels, fit_within, resize, size_wh_of

ORACLE_COLOUR = (255, 176, 0)
STUDENT_COLOUR = (0, 224, 160)
_PANEL_SIZE = 640


def draw_panel(
    pixels: Pixels, boxes: Detections, title: str, colour: tuple[int, int, int]
) -> Pixels:
    """The frame at a size for viewing, with its boxes and a title that counts them."""
    size_wh = fit_within(size_wh_of(pixels), _PANEL_SIZE)
    image = Image.fromarray(resize(pixels, size_wh))
    pen = ImageDraw.Draw(image)
    for box in boxes.scaled(*np.divide(size_wh, size_wh_of(pixels))).xyxy.tolist():
        pen.rectangle(box, outline=colour, width=2)
    text, font = f"{title}: {len(boxes)}", ImageFont.load_default(18)
    left, top, right, bottom = pen.textbbox((12, size_wh[1] - 32), text, font)
    pen.rounded_rectangle((left - 6, top - 6, right + 6, bottom + 6), 4, fill=(20, 22, 26))
    pen.text((12, size_wh[1] - 32), text, colour, font)
    return np.asarray(image)
