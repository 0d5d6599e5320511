from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from parkfed.commands.options import CameraName, Run
from parkfed.errors import ParkfedError


def export(
    run: Run,
    camera: CameraName,
    format: Annotated[Literal["openvino", "onnx", "ncnn", "tensorrt"], Option()] = "openvino",
    int8: Annotated[bool, Option("--int8", help="Calibrate 8-bit weights.")] = False,
    frames: Annotated[
        Path | None,
        Option(metavar="DIR", help="The camera's frames. By default, those that it trained on."),
    ] = None,
) -> None:
    """Export a camera's student, and check the export against it. `predict` then uses it."""
    from parkfed.orchestrator.run_folder import RunFolder
    from parkfed.progress import console, print_line

    folder = RunFolder.open(run)
    student, recipe = folder.trained_student(camera), folder.recipe()

    from parkfed.clients.labelling.frame_choice import choose_frames
    from parkfed.commands.footage import frames_in, training_frames
    from parkfed.storage.files import write_atomically
    from parkfed.student.export import MAX_FRAMES, Original, export_checked

    found = frames_in(frames) if frames else training_frames(folder, camera)
    chosen = choose_frames(found, MAX_FRAMES).frames
    if not chosen:
        raise ParkfedError(f"{frames or camera} has no readable picture. Give some with --frames.")
    out = folder.exports(camera) / (f"{format}-int8" if int8 else format)
    original = Original(student, folder.card(camera), recipe.student.min_score)
    record = export_checked(original, format, chosen, out, int8=int8)
    if (classifier := folder.classifier_file(camera)).exists():
        write_atomically(out / "slot-classifier.safetensors", classifier.read_bytes())
    console.print(f"It agrees at {record.agreement:.3f} mAP50 on {record.checked_frames} frames.")
    print_line(str(out / record.model))
