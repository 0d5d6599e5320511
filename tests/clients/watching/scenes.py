"""A small car park whose cars are bright patches, and a student that finds just those."""

import io

import av
import cv2
import numpy as np

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import StudentConfig
from parkfed.slots.outlines import Slots
from parkfed.student.predictor import Predictor
from parkfed.student.spec import StudentCard

SIZE_WH = (320, 240)
LEFTS = {"A": 30, "B": 130, "C": 230}
_GROUND = np.random.default_rng(0).integers(60, 130, (24, 32, 1), np.uint8).repeat(3, axis=2)


def slots_named(names="ABC", size_wh=SIZE_WH):
    square = np.array([[0, 100], [60, 100], [60, 140], [0, 140]], np.float32)
    return Slots({name: square + np.float32([LEFTS[name], 0]) for name in names}, size_wh)


def scene(taken="", size_wh=SIZE_WH):
    pixels = cv2.resize(_GROUND, SIZE_WH, interpolation=cv2.INTER_NEAREST)
    for name in taken:
        car = pixels[100:140, LEFTS[name] : LEFTS[name] + 60]
        car[:] = 230
        car[8:32, 12:22] = car[8:32, 44:50] = 30  # its windows
    return cv2.resize(pixels, size_wh)


def noisy(pixels, seed, levels=2):
    noise = np.random.default_rng(seed).normal(0, levels, (*pixels.shape[:2], 1)).round()
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def student(slots=None, *, misses=lambda: False):
    def run(pixels):
        bright = (pixels[..., 0] > 200) & (not misses())
        _, _, blobs, _ = cv2.connectedComponentsWithStats(bright.astype(np.uint8))
        rows = [[x + w / 2, y + h / 2, w, h, 0.9] for x, y, w, h, _ in blobs[1:]]
        return np.array(rows, np.float32).reshape(-1, 5).T

    card = StudentCard(class_names=["car"], image_size=320, stride=16)
    return FrameAnalyser(Predictor(card, lambda _: run), StudentConfig(), slots)


def through_h264(frames, **options):
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("h264", 1, {"preset": "veryfast", "threads": "1", **options})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    file.seek(0)
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
