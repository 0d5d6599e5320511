"""Boxes and captions drawn on frames."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parkfed.detections import Detections
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of

Colour = tuple[int, int, int]

ORACLE_COLOUR = (255, 176, 0)
STUDENT_COLOUR = (0, 224, 160)
_PANEL_SIZE = 640
_CAPTION_SIZE = 18  # on a panel


def draw_panel(pixels: Pixels, boxes: Detections, title: str, colour: Colour) -> Pixels:
    """The frame at a size for viewing, with its boxes and a title that counts them."""
    size_wh = fit_within(size_wh_of(pixels), _PANEL_SIZE)
    image = Image.fromarray(resize(pixels, size_wh))
    draw_boxes(image, boxes.scaled(*np.divide(size_wh, size_wh_of(pixels))), colour, width=2)
    draw_caption(image, f"{title}: {len(boxes)}", colour)
    return np.asarray(image)


def draw_boxes(image: Image.Image, boxes: Detections, colour: Colour, width: int) -> None:
    pen = ImageDraw.Draw(image)
    for box in boxes.xyxy.tolist():
        pen.rectangle(box, outline=colour, width=width)


def draw_caption(image: Image.Image, text: str, colour: Colour) -> None:
    """In the lower left corner, at a size that suits the image's."""
    size = max(10, round(_CAPTION_SIZE * max(image.size) / _PANEL_SIZE))
    pen, font, margin = ImageDraw.Draw(image), ImageFont.load_default(size), size // 3
    corner = (2 * margin, image.height - size - 2 * margin - 2)
    left, top, right, bottom = pen.textbbox(corner, text, font)
    plate = (left - margin, top - margin, right + margin, bottom + margin)
    pen.rounded_rectangle(plate, 4, fill=(20, 22, 26))
    pen.text(corner, text, colour, font)
