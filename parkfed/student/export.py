"""Exports a student through Ultralytics, and refuses an export that lost accuracy."""

import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import yaml
from PIL import Image
from ultralytics import YOLO

from parkfed.errors import ParkfedError, first_line, require_extra
from parkfed.media.frames import read_frame, size_wh_of
from parkfed.metrics import Case, evaluate
from parkfed.storage.files import digest
from parkfed.student.predictor import Predictor, input_for
from parkfed.student.runtimes import FORMATS, RECORD_FILE, ExportRecord, Runner, ultralytics_runner
from parkfed.student.spec import StudentCard

MIN_AGREEMENT = 0.99
MAX_FRAMES = 64  # half to calibrate on, and half to check on


@dataclass(frozen=True)
class Original:
    file: Path
    card: StudentCard
    min_score: float


def export_checked(
    original: Original, format: str, frames: Sequence[Path], folder: Path, *, int8: bool
) -> ExportRecord:
    """Write the export and its record to `folder`. A refused one leaves what was there."""
    for module in FORMATS[format].modules:
        require_extra(module, format, f"Exporting to {format}")
    if int8 and not FORMATS[format].has_int8:
        raise ParkfedError(f"Ultralytics has no INT8 for {format}. Leave out --int8.")
    card = original.card
    calibration, held_out = frames[::2], frames[1::2] or frames
    input_wh = size_wh_of(input_for(card, read_frame(frames[0])))

    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "export")
        data = calibration_set(calibration, card, Path(scratch, "data")) if int8 else None
        model = convert(original.file, format, input_wh, draft, data)
        record = ExportRecord(
            format=format,
            int8=int8,
            model=model.name,
            input_wh=input_wh,
            student_digest=digest(original.file),
            agreement=_agreement(original, format, model, input_wh, held_out),
            checked_frames=len(held_out),
        )
        if record.agreement < MIN_AGREEMENT:
            raise ParkfedError(
                f"The export agrees with the original at only {record.agreement:.3f} mAP50, under "
                f"{MIN_AGREEMENT}, and is not kept." + (" Leave out --int8." if int8 else "")
            )
        (draft / RECORD_FILE).write_text(record.model_dump_json(indent=1), encoding="utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    return record


def convert(
    student: Path,
    format: str,
    input_wh: tuple[int, int],
    folder: Path,
    int8_data: Path | None = None,
) -> Path:
    """Returns the model's file or folder, inside `folder`."""
    folder.mkdir(exist_ok=True)
    copy = shutil.copyfile(student, folder / "student.pt")  # Ultralytics writes beside its input
    options = {"quantize": 8, "data": str(int8_data)} if int8_data else {}
    if format in ("onnx", "tensorrt"):
        options["simplify"] = False  # the runtimes simplify as they load
    threads = torch.get_num_threads()
    try:
        with warnings.catch_warnings(action="ignore"):
            kind = FORMATS[format].ultralytics_name
            return Path(YOLO(copy).export(format=kind, imgsz=input_wh[::-1], **options))
    except (AssertionError, ImportError, RuntimeError, ValueError) as error:
        raise ParkfedError(f"Cannot export to {format}: {first_line(error)}") from error
    finally:
        copy.unlink()
        torch.set_num_threads(threads)  # Ultralytics lowers it for the whole process


def calibration_set(frames: Sequence[Path], card: StudentCard, folder: Path) -> Path:
    """The frames as the student will see them, as a dataset for Ultralytics."""
    (folder / "images").mkdir(parents=True)
    for index, frame in enumerate(frames):
        padded = input_for(card, read_frame(frame))
        Image.fromarray(padded).save(folder / "images" / f"{index}.bmp")
    data = {
        "path": str(folder.resolve()),
        "train": "images",
        "val": "images",
        "names": card.class_names,
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")
    return folder / "data.yaml"


def _agreement(
    original: Original, format: str, model: Path, input_wh: tuple[int, int], frames: Sequence[Path]
) -> float:
    def load_export(size_wh: tuple[int, int]) -> Runner:
        if size_wh != input_wh:
            raise ParkfedError("An export is for one aspect ratio, and these frames have several.")
        return FORMATS[format].runner(model, 1)

    before = Predictor(original.card, lambda _: ultralytics_runner(original.file))
    after = Predictor(original.card, load_export)
    cases = [
        Case(before.detect(pixels, original.min_score), after.detect(pixels))
        for pixels in map(read_frame, frames)
    ]
    if scores := evaluate(cases, original.min_score):
        return scores.map50
    raise ParkfedError("The student finds nothing in these frames to check by. Give other frames.")
