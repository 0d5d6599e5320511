from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from parkfed.commands.options import CameraName, Run, SlotsFile


def predict(
    run: Run,
    frames: Annotated[list[str], Argument(metavar="FRAME...", help="Pictures.")],
    camera: CameraName,
    min_score: Annotated[
        float | None,
        Option(metavar="S", min=0, max=1, help="By default the run's student.min_score."),
    ] = None,
    slots: SlotsFile = None,
    runtime: Annotated[
        Literal["auto", "torch", "openvino", "onnx", "ncnn", "tensorrt"],
        Option(help="auto is the fastest that is installed."),
    ] = "auto",
) -> None:
    """Print one JSON line for each frame: its boxes and, where they are known, its slots."""
    import json

    from parkfed.media.frames import UnreadableFrameError
    from parkfed.orchestrator.trained_camera import TrainedCamera
    from parkfed.progress import console, print_line

    trained = TrainedCamera(run, camera, slots=slots, runtime=runtime)
    if trained.analyser.problem:
        console.print(f"{camera} has not learned. {trained.analyser.problem}", soft_wrap=True)
    failed = False
    for name, result in zip(frames, trained.predict(map(Path, frames), min_score), strict=True):
        if isinstance(result, UnreadableFrameError):
            console.print(f"Error: {result}", soft_wrap=True)
            failed = True
        else:
            print_line(json.dumps({"frame": name} | result.to_json()))
    if failed:
        raise Exit(1)
