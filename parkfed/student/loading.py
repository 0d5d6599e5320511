"""Picks the fastest way to run a student that is installed."""

import logging
import shutil
from importlib.metadata import version
from pathlib import Path

from parkfed.errors import ParkfedError, require_extra
from parkfed.storage.cache import cached
from parkfed.storage.files import digest
from parkfed.student.predictor import Predictor
from parkfed.student.runtimes import FORMATS, RECORD_FILE, ExportRecord, Runner, ultralytics_runner
from parkfed.student.spec import StudentCard

log = logging.getLogger(__name__)

# These convert in seconds and without quantising, so they are used with no check on frames.
_CONVERTED_ON_DEMAND = ("openvino", "onnx")


def load_predictor(
    student: Path, card: StudentCard, exports: Path, runtime: str, lanes: int
) -> Predictor:
    """`runtime` is `auto`, `torch` or a format. Checked exports in `exports` come first."""
    for module in FORMATS[runtime].modules if runtime in FORMATS else ():
        require_extra(module, runtime, f"The {runtime} runtime")
    formats = [n for n, each in FORMATS.items() if runtime in (n, "auto") and each.is_installed]
    student_digest = digest(student)

    def load(input_wh: tuple[int, int]) -> Runner:
        for name in formats:
            if model := _checked_export(exports, name, student_digest, input_wh):
                return FORMATS[name].runner(model, lanes)
        has_gpu = runtime == "auto" and shutil.which("nvidia-smi")  # torch takes seconds to ask
        for name in formats:
            if name == runtime or (name in _CONVERTED_ON_DEMAND and not has_gpu):
                try:
                    model = _converted(student, student_digest, name, input_wh)
                    return FORMATS[name].runner(model, lanes)
                except (ParkfedError, OSError) as error:
                    if name == runtime:
                        raise
                    log.warning("Not using %s. %s", name, error)
        return ultralytics_runner(student)

    return Predictor(card, load)


def _checked_export(
    exports: Path, format: str, student_digest: str, input_wh: tuple[int, int]
) -> Path | None:
    for file in (exports / name / RECORD_FILE for name in (f"{format}-int8", format)):
        if file.exists():
            record = ExportRecord.model_validate_json(file.read_bytes())
            if (record.student_digest, record.input_wh) == (student_digest, input_wh):
                return file.with_name(record.model)
    return None


def _converted(student: Path, student_digest: str, format: str, input_wh: tuple[int, int]) -> Path:
    def build(draft: Path) -> None:
        from parkfed.student.export import convert

        convert(student, format, input_wh, draft)

    runtime_version = version(FORMATS[format].modules[0])
    name = f"{student_digest[:16]}-{input_wh[0]}x{input_wh[1]}-{format}-{runtime_version}"
    return max(cached("students", name, build).glob("student*"))
