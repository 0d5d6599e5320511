"""The formats that a student is exported to, and what runs each.

Each library is imported only by the runner that needs it.
"""

import platform
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from parkfed.detections import Floats
from parkfed.library_switches import usable_cores
from parkfed.media.frames import Pixels

Runner = Callable[[Pixels], Floats]
"""A letterboxed frame in; (4 + classes, anchors) out. Threads may share one."""

SIDE_BY_SIDE = min(usable_cores(), 4)
"""Lanes, among which a runner divides the cores. These suit many frames, and one suits a stream."""
RECORD_FILE = "export.json"


def openvino_runner(folder: Path, lanes: int) -> Runner:
    import openvino

    from parkfed.student.openvino_threads import compile_for_threads

    model = openvino.Core().read_model(next(folder.glob("*.xml")))
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
    settings = {}
    if platform.machine() in ("aarch64", "arm64"):  # its float16 there would round the boxes
        settings["INFERENCE_PRECISION_HINT"] = openvino.Type.f32
    run = compile_for_threads(steps.build(), lanes, **settings)
    return lambda pixels: run(pixels[None])[0][0]


def onnx_runner(file: Path, lanes: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = max(1, usable_cores() // lanes)
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def run(pixels: Pixels) -> Floats:
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None]) / np.float32(255)
        rows: Floats = session.run(None, {"images": batch})[0][0]
        return rows

    return run


def ultralytics_runner(file: Path) -> Runner:
    """For a checkpoint, or any export that Ultralytics loads."""
    import torch
    from ultralytics.nn.autobackend import AutoBackend

    from parkfed.hardware import choose_device
    from parkfed.student.checkpoints import load_network
    from parkfed.student.network import to_batch

    device = choose_device("auto")
    model = load_network(str(file), "the run") if file.suffix == ".pt" else str(file)
    backend = AutoBackend(model, device, verbose=False).eval()
    one_at_a_time = threading.Lock()

    def run(pixels: Pixels) -> Floats:
        batch = to_batch(pixels[None], device)
        with one_at_a_time, torch.inference_mode():
            output = backend(batch if file.suffix == ".pt" else batch.contiguous())
            first = (output[0] if isinstance(output, list | tuple) else output)[0]
            # TensorRT writes the next frame's answer to the same buffer.
            rows: Floats = first.to("cpu", torch.float32, copy=True).numpy()
        return rows

    return run


@dataclass(frozen=True)
class Format:
    ultralytics_name: str
    modules: tuple[str, ...]
    """What the extra that has the format's name installs."""
    has_int8: bool
    runner: Callable[[Path, int], Runner]
    """From the model and the number of lanes."""

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.modules))


def _in_ultralytics(model: Path, lanes: int) -> Runner:
    return ultralytics_runner(model)


FORMATS = {  # fastest first
    "tensorrt": Format("engine", ("tensorrt", "onnx"), True, _in_ultralytics),
    "openvino": Format("openvino", ("openvino", "nncf"), True, openvino_runner),
    "onnx": Format("onnx", ("onnxruntime", "onnx"), True, onnx_runner),
    "ncnn": Format("ncnn", ("ncnn", "pnnx"), False, _in_ultralytics),
}


class ExportRecord(BaseModel):
    """Kept beside an export that passed its check."""

    format: str
    int8: bool
    model: str
    """The file or folder to load, beside this record."""
    input_wh: tuple[int, int]
    student_digest: str
    agreement: float
    """Its mAP50, taking the original's boxes as the truth."""
    checked_frames: int
