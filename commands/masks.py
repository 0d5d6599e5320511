from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parkfed.commands.watch import SOURCE, MaskTexts, move_passwords_to_the_environment
from parkfed.errors import ParkfedError


def masks(
    folder: Annotated[
        Path, Argument(metavar="RUN|BUNDLE", help="The run that is watched, or a board's bundle.")
    ],
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", envvar=SOURCE, help="With a run: as for `watch`.")
    ] = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="With a run: its camera.")] = None,
    mask: MaskTexts = None,
    out: Annotated[Path, Option(metavar="FILE", help="A new JPEG.")] = Path("masks.jpg"),
    confirm: Annotated[
        bool, Option("--confirm", help="Write no picture, and take the outlined masks to be right.")
    ] = False,
) -> None:
    """Write a picture of the present view, with a grid on which to check or draw privacy masks."""
    move_passwords_to_the_environment({SOURCE: source})

    from parkfed.clients.board.board import Board
    from parkfed.clients.sources.mask_follower import MaskFollower
    from parkfed.clients.sources.present_frame import present_frame
    from parkfed.clients.watching.masks import parse_masks, picture_to_draw_on
    from parkfed.commands.views import views_folder
    from parkfed.media.frames import encode_jpeg
    from parkfed.progress import console, print_line
    from parkfed.protocol.bundle import Bundle
    from parkfed.storage.files import is_locked, write_atomically

    if Bundle(folder).identity_file.exists():
        board = Board(folder)
        if mask:
            raise ParkfedError(f"A board's masks are in {board.bundle.settings_file}, not --mask.")
        if confirm and is_locked(board.bundle.state / ".lock"):
            raise ParkfedError(f"{board.name} is running. Stop it, confirm, and start it again.")
        source, wanted, views = board.settings.source, list(board.settings.masks), board.mask_views
    elif source and camera:
        wanted, views = parse_masks(mask or ()), views_folder(folder, camera) / "masks"
    else:
        raise ParkfedError("Give a run with a source and --camera, or a board's bundle.")
    if out.exists() and not confirm:
        raise ParkfedError(f"{out} exists, and is not overwritten. Delete it, or give --out.")

    frame = present_frame(source)
    masked = MaskFollower(wanted, views).in_memory(wanted).apply(frame)
    if confirm:
        if not masked.doubt:
            raise ParkfedError("The masks are placed already. To move one, change its corners.")
        (afresh := MaskFollower(wanted)).apply(frame)
        afresh.save(views)
        console.print("The masks, as they are written, are taken to fit the present view.")
        return
    pixels, outlined = (frame.pixels, wanted) if masked.doubt else (masked.frame.pixels, [])
    write_atomically(out, encode_jpeg(picture_to_draw_on(pixels, outlined)), private=True)
    if masked.doubt:
        console.print(
            "The masks cannot be placed, so this picture hides nothing: delete it when you are "
            "done. Redraw those that are outlined, or if all are right, run this with --confirm.",
            soft_wrap=True,
        )
    print_line(str(out))
