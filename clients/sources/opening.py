"""From the address that a user gives to its source of frames."""

import re
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.clients.sources.followed_folder import FollowedFolder
from parkfed.clients.sources.live import LiveSource
from parkfed.clients.sources.logins import without_lockout
from parkfed.clients.sources.mask_follower import MaskedSource, MaskFollower
from parkfed.clients.sources.masks import Polygon
from parkfed.clients.sources.recordings import FollowedVideo, Pictures, Video
from parkfed.clients.sources.source import Source
from parkfed.clients.sources.streams import USB_SIZE, rtsp_pictures, usb_pictures
from parkfed.clients.sources.web_cameras import web_pictures
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames, is_picture
from parkfed.media.videos import is_video, timed_frames
from parkfed.passwords import redact
from parkfed.storage.user_files import blaming

_SCHEMES = {
    "rtsp": rtsp_pictures,
    "rtsps": rtsp_pictures,
    "http": web_pictures,
    "https": web_pictures,
}
_CURE = "Give an rtsp(s):// or http(s):// address, /dev/videoN, a video, a picture or a folder."


def open_source(
    address: str, *, interval: float, masks: Sequence[Polygon] = (), follow: bool = False
) -> Source:
    """Checks the address, and connects only once frames are asked for.

    `interval` is the least number of seconds between frames, though a folder gives every file.
    With `follow`, files are live too: the source never ends, and a folder gives what is added.
    `masks` fit the first frame, and follow a turn. A frame that they cannot be placed on is a gap.
    """
    follower = MaskFollower(masks)
    source = _open(address, interval, follow=follow)
    return MaskedSource(source, follower) if masks else source


def _open(address: str, interval: float, *, follow: bool) -> Source:
    if url := re.match(r"\s*(\w+)://", address):
        if not (pictures := _SCHEMES.get(url[1].lower())):
            raise ParkfedError(f"{url[1]}:// is not a kind of source.\n{_CURE}")
        camera = CameraUrl.parse(address)
        connect = partial(without_lockout, pictures, camera)
        return LiveSource(camera.host, connect, interval)
    address, *size = re.split(r"#size=(\d+x\d+)$", address)
    path = _existing_path(address)
    if path.is_char_device():
        connect = partial(usb_pictures, path, size[0] if size else USB_SIZE)
        return LiveSource(str(path), connect, interval)
    if is_video(path):
        with closing(timed_frames(path)) as frames:
            next(frames)  # a file that is no video fails here
        video = Video(path, interval)
        return FollowedVideo(video) if follow else video
    if not path.is_dir() and not is_picture(path):
        raise ParkfedError(f"{path} is neither a video nor named like a picture.\n{_CURE}")
    return FollowedFolder(path) if follow else _pictures(path, interval)


def _existing_path(address: str) -> Path:
    if not address:
        raise ParkfedError(f"The source's address is empty.\n{_CURE}")
    path = Path(address).expanduser()
    # What is no path may be a URL with a slip in its scheme.
    shown = re.sub(r":.*@", ":***@", redact(address))
    with blaming(shown, _CURE):
        if not path.exists():
            raise ParkfedError(f"{shown} does not exist.\n{_CURE}")
    return path


def _pictures(path: Path, interval: float) -> Pictures:
    if not path.is_dir():
        return Pictures(path.parent, [path], interval)
    if not (frames := find_frames(path)):
        raise ParkfedError(f"{path} holds no picture.\n{_CURE}")
    return Pictures(path, frames, interval)
