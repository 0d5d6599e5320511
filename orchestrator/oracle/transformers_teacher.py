"""Loads a Transformers detector and runs it in PyTorch."""

from typing import Any

import numpy as np
import torch
import transformers

from parkfed.detections import Floats
from parkfed.errors import ParkfedError, first_line
from parkfed.hardware import has_bfloat16, in_float32, memory_format
from parkfed.orchestrator.oracle.query_teacher import ModelCard, QueryTeacher
from parkfed.progress import console


class LogitsAndBoxes(torch.nn.Module):
    """A detector with plain tensors in and out, which can be traced."""

    def __init__(self, detector: torch.nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output = self.detector(pixel_values=pixel_values)
        return output.logits, output.pred_boxes


def load_pretrained(name: str) -> tuple[ModelCard, LogitsAndBoxes]:
    transformers.logging.set_verbosity_error()
    if not console.is_terminal:
        transformers.logging.disable_progress_bar()
    try:
        processor = _cached_first(transformers.AutoImageProcessor, name)
        detector = _cached_first(transformers.AutoModelForObjectDetection, name)
    except (OSError, ValueError) as error:
        raise ParkfedError(
            f"Cannot load the teacher '{name}': {first_line(error)}\n"
            "Set oracle.teacher to a Transformers detector's name or folder, or to a .pt file."
        ) from error
    return _describe(processor, detector.config.id2label), LogitsAndBoxes(detector).eval()


def load_in_torch(name: str, device: torch.device) -> QueryTeacher:
    return run_in_torch(*load_pretrained(name), device)


def run_in_torch(card: ModelCard, model: LogitsAndBoxes, device: torch.device) -> QueryTeacher:
    model.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
    for name, module in model.named_modules():
        if "bbox" in name and isinstance(module, torch.nn.Linear):
            module.forward = in_float32(module.forward, device)  # type: ignore[method-assign]

    def network(batch: Floats) -> tuple[Floats, Floats]:
        pixel_values = torch.from_numpy(batch).to(device, memory_format=memory_format(device))
        precision = torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
        with torch.inference_mode(), precision:
            logits, boxes = model(pixel_values)
        return logits.float().cpu().numpy(), boxes.float().cpu().numpy()

    return QueryTeacher(card, network)


def _cached_first(kind: Any, name: str) -> Any:
    """Left to itself, Transformers asks Hugging Face for a newer version at every start."""
    try:
        return kind.from_pretrained(name, local_files_only=True)
    except OSError:
        return kind.from_pretrained(name)


def _describe(processor: Any, class_names: dict[int, str]) -> ModelCard:
    scale = processor.rescale_factor if processor.do_rescale else 1
    mean = np.broadcast_to(processor.image_mean if processor.do_normalize else 0, 3)
    std = np.broadcast_to(processor.image_std if processor.do_normalize else 1, 3)
    size, padding = processor.size, processor.pad_size if processor.do_pad else None
    fixed = padding or size
    sides = [size.width or size.max_width, size.height or size.max_height]
    return ModelCard(
        class_names=class_names,
        gain=(scale / std).tolist(),
        offset=(-mean / std).tolist(),
        fixed_wh=(fixed.width, fixed.height) if fixed.width else None,
        is_padded=bool(padding),
        short_side=size.shortest_edge or min(sides),
        long_side=size.longest_edge or (max(sides) if all(sides) else 2 * size.shortest_edge),
    )
