"""Any Ultralytics detector as a teacher."""

import numpy as np
import torch
from ultralytics.nn.modules import Detect, RTDETRDecoder

from parkfed.detections import xyxy_of
from parkfed.errors import ParkfedError
from parkfed.hardware import has_bfloat16, in_float32, memory_format
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of
from parkfed.orchestrator.oracle.teacher import Candidates
from parkfed.student.checkpoints import load_network
from parkfed.student.network import to_batch
from parkfed.student.predictor import letterbox


class UltralyticsTeacher:
    threads = 1

    def __init__(self, name: str, device: torch.device) -> None:
        network = load_network(name, setting="oracle.teacher")
        head = network.model[-1]
        if not isinstance(head, Detect | RTDETRDecoder) or hasattr(head, "cv4"):
            raise ParkfedError(f"{name} is not a plain detector. Set oracle.teacher to one.")
        self._is_transformer = isinstance(head, RTDETRDecoder)
        if not self._is_transformer:
            network.end2end = False  # classes are merged before any box is dropped
        self.class_names: dict[int, str] = network.names
        self._default_size = int(np.max(network.args["imgsz"]))
        self._stride = int(network.stride.max())
        self._device = device
        self._network = network.fuse(verbose=False).to(device, memory_format=memory_format(device))
        head.forward = in_float32(head.forward, device)

    def detect(self, pixels: Pixels, long_side: int | None) -> Candidates:
        size = long_side or self._default_size
        if self._is_transformer:  # RT-DETR learns on frames stretched to a square
            side = max(1, round(size / self._stride)) * self._stride
            _, (boxes, logits, *_) = self._run(resize(pixels, (side, side)))
            cxcywh, probabilities = boxes[-1, 0], logits[-1, 0].sigmoid()
        else:
            rows = self._run(letterbox(pixels, size, self._stride))[0][0].T
            cxcywh = rows[:, :4] / rows.new_tensor(fit_within(size_wh_of(pixels), size) * 2)
            probabilities = rows[:, 4:]
        xyxy = xyxy_of(*np.hsplit(cxcywh.float().cpu().numpy(), 2))
        return Candidates(xyxy, probabilities.float().cpu().numpy(), exclusive=False)

    def _run(self, pixels: Pixels) -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
        device = self._device
        precision = torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
        with torch.inference_mode(), precision:
            decoded, raw = self._network(to_batch(pixels[None], device))
        return decoded, raw
