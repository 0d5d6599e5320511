"""The formats that a student is exported to."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from parkfed.student.runtimes import Runner, onnx_runner, openvino_runner, ultralytics_runner

RECORD_FILE = "export.json"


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
