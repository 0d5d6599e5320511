from pathlib import Path
from typing import Annotated

from typer import Option

from commands.options import CameraName, Run
from parkfed.errors import ParkfedError


def slots(
    run: Run,
    camera: CameraName,
    out: Annotated[Path, Option(metavar="FILE.json", help="The picture goes beside it.")],
    frames: Annotated[
        Path | None,
        Option(metavar="DIR", help="The camera's frames. By default, those that it trained on."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
    redraw: Annotated[
        bool, Option("--redraw", help="Only draw the file again, after you have corrected it.")
    ] = False,
) -> None:
    """Find a camera's slots from where cars stay, and draw them for checking."""
    from orchestrator.run_folder import RunFolder
    from orchestrator.trained_camera import TrainedCamera
    from parkfed import slot_picture
    from parkfed.frames import find_frames
    from parkfed.natural_order import natural_key
    from parkfed.progress import console
    from parkfed.slot_files import read_slots
    from parkfed.slot_finding import find_slots
    from simulations.datasets.loading import load_dataset

    spotter = TrainedCamera(run, camera).spotter
    recipe = RunFolder.open(run).recipe()
    pictures = (
        sorted(find_frames(frames), key=natural_key)
        if frames
        else load_dataset(recipe.data, recipe.classes).cameras[camera].train
    )
    if not pictures:
        raise ParkfedError(f"{frames or camera} has no picture. Give some with --frames.")
    if redraw:
        slot_picture.write_picture(out, read_slots(out), pictures)
    else:
        slot_picture.check_writable(out, overwrite=overwrite)
        found = find_slots(spotter, pictures)
        slot_picture.write_with_picture(out, found, pictures, overwrite=overwrite)
    picture = slot_picture.picture_beside(out)
    console.print(f"Check the slots in {picture}, and correct them in {out}.", soft_wrap=True)
    if any(picture.resolve().parent == each.resolve().parent for each in pictures):
        console.print("Then move the picture away, or it will be taken for a frame.")
    print(out)
