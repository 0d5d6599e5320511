"""The names that users give: of a dataset's folder, of cameras and of frames."""

from collections.abc import Collection
from pathlib import Path

from parkfed.errors import ParkfedError


def data_folder(path: str) -> Path:
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise ParkfedError(f"{folder} {cause}. Point --data at the dataset's folder.")
    return folder


def choose_cameras(known: Collection[str], wanted: Collection[str] | None) -> list[str]:
    """The wanted cameras, or all of them, in the order of `known`."""
    if wanted is None:
        return list(known)
    unknown = [name for name in wanted if name not in known]
    if unknown or not wanted:
        cause = f"names '{unknown[0]}', which is not a camera" if unknown else "is empty"
        raise ParkfedError(f"data.cameras {cause}.\nChoose from: {', '.join(known)}.")
    return [name for name in known if name in wanted]
