"""The names that users give: of a dataset's folder and of its cameras."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from parkfed.config.deployment import MAX_CAMERAS
from parkfed.errors import ParkfedError
from parkfed.passwords import is_address


def data_folder(path: str | Path, option: str = "--data") -> Path:
    if is_address(str(path)):
        raise ParkfedError(f"{option} cannot be an address. Record some footage, and give that.")
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise ParkfedError(f"{folder} {cause}. Point {option} at the dataset's folder.")
    return folder


def camera_name(text: str) -> str:
    """macOS stores an accent apart from its letter, and a keyboard types them as one."""
    return unicodedata.normalize("NFC", text)


def check_camera_count(count: int, cure: str) -> None:
    if count > MAX_CAMERAS:
        raise ParkfedError(f"A run takes up to {MAX_CAMERAS:,} cameras, not {count:,}. {cure}")


def choose_cameras(known: Collection[str], wanted: Collection[str] | None) -> list[str]:
    """The wanted cameras, or all of them, in the order of `known`."""
    wanted = known if wanted is None else list(map(camera_name, wanted))
    check_camera_count(len(wanted), "Choose some with data.cameras.")
    unknown = [name for name in wanted if name not in known]
    if unknown or not wanted:
        cause = f"names '{unknown[0]}', which is not a camera" if unknown else "is empty"
        raise ParkfedError(f"data.cameras {cause}.\nChoose from: {', '.join(known)}.")
    return [name for name in known if name in wanted]
