from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parkfed.errors import ParkfedError


def slots(
    folder: Annotated[
        Path, Argument(metavar="RUN|BUNDLE", help="A finished run, or on a board its bundle.")
    ],
    camera: Annotated[str | None, Option(metavar="NAME", help="Whose student to use.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.json", help="The picture goes beside it.")
    ] = None,
    frames: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="The camera's frames. By default, its training or stored frames."
        ),
    ] = None,
    outlines: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep this file's slots, and learn where their cars stand."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
    redraw: Annotated[
        bool, Option("--redraw", help="Only draw the file again, after you have corrected it.")
    ] = False,
) -> None:
    """Find a camera's slots from where cars park, and draw them for checking."""
    from parkfed.clients.board.board import Board
    from parkfed.clients.watching.alignment import remember_view
    from parkfed.commands.footage import frames_in, training_frames
    from parkfed.commands.views import views_folder
    from parkfed.media.frames import is_litter
    from parkfed.orchestrator.run_folder import RunFolder
    from parkfed.orchestrator.trained_camera import TrainedCamera
    from parkfed.progress import console, print_line
    from parkfed.protocol.bundle import Bundle
    from parkfed.slots import picture as slot_picture
    from parkfed.slots.files import read_slots
    from parkfed.slots.finding import find_slots, look_at
    from parkfed.slots.fitting import fit_slots
    from parkfed.slots.outlines import Slots

    board = Board(folder) if Bundle(folder).identity_file.exists() else None
    if board:
        analyser, out = board.analyser(), out or board.bundle.slots_file
        pictures = frames_in(frames) if frames else board.frames_of_this_view()
    elif camera and out:
        analyser = TrainedCamera(folder, camera).analyser
        pictures = frames_in(frames) if frames else training_frames(RunFolder.open(folder), camera)
    else:
        raise ParkfedError("Give a run with --camera and --out, or a board's bundle.")

    def drawn_in(file: Path) -> Slots:
        return board.in_this_view(read_slots(file)) if board else read_slots(file)

    if redraw:
        slot_picture.redraw(out, drawn_in(out), pictures)
    else:
        slot_picture.check_writable(out, overwrite=overwrite)
        if outlines:
            found = fit_slots(drawn_in(outlines), look_at(analyser, pictures))
            if not found.cars:
                raise ParkfedError(
                    f"No car stays in the slots of {outlines}. Give frames of the view that they "
                    "were drawn on, from a busy day."
                )
        else:
            found = find_slots(analyser, pictures)
        slot_picture.write_with_picture(out, found, pictures, overwrite=overwrite)
    if camera and not board:
        remember_view(read_slots(out), pictures, views_folder(folder, camera))
    picture = slot_picture.picture_beside(out)
    console.print(f"Check the slots in {picture}, and correct them in {out}.", soft_wrap=True)
    is_among_frames = any(picture.resolve().parent == each.resolve().parent for each in pictures)
    if is_among_frames and not is_litter(Path(picture.name)):
        console.print("Then move the picture away, or it will be taken for a frame.")
    print_line(str(out))
