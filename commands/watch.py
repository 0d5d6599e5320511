import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parkfed.commands.options import CameraName, Run, SlotsFile
from parkfed.commands.signals import stop_event

SOURCE, _MQTT = "PARKFED_SOURCE", "PARKFED_MQTT"

MaskTexts = Annotated[
    list[str] | None,
    Option(
        metavar="CORNERS",
        help="An area to black out, in shares of the frame: '0,0 0.3,0 0.3,0.2'. Repeatable.",
    ),
]


def watch(
    run: Run,
    source: Annotated[
        str,
        Argument(metavar="SOURCE", envvar=SOURCE, help="A stream, a camera, a video or a folder."),
    ],
    camera: CameraName,
    slots: SlotsFile = None,
    mask: MaskTexts = None,
    video: Annotated[
        Path | None, Option(metavar="FILE", help="Write an annotated video, as a new .mp4 file.")
    ] = None,
    pictures: Annotated[
        Path | None, Option(metavar="DIR", help="Add an annotated picture for each frame.")
    ] = None,
    mqtt: Annotated[
        str | None,
        Option(metavar="URL", envvar=_MQTT, help="Publish to mqtt[s]://[USER:PASSWORD@]HOST."),
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Wait for a folder's new pictures.")] = False,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="interval, settle, refresh, frozen_after or discovery_prefix.",
        ),
    ] = None,
) -> None:
    """Print a JSON line for each frame of a source: its boxes, and a steady count and slots."""
    move_passwords_to_the_environment({SOURCE: source, _MQTT: mqtt})

    from parkfed.clients.sources.mask_follower import MaskFollower
    from parkfed.clients.sources.opening import open_source
    from parkfed.clients.sources.source import Gap
    from parkfed.clients.watching.masks import parse_masks, with_doubt
    from parkfed.clients.watching.outputs import Outputs
    from parkfed.clients.watching.watcher import Watcher
    from parkfed.commands.views import slot_alignment_file, views_folder
    from parkfed.config.validation import validate
    from parkfed.config.watch import WatchConfig
    from parkfed.orchestrator.trained_camera import TrainedCamera

    pairs = (setting.removeprefix("watch.").partition("=") for setting in settings or ())
    config = validate(WatchConfig, {key: value for key, _, value in pairs}, "--set")
    wanted = parse_masks(mask or ())
    analyser = TrainedCamera(run, camera, slots=slots, lanes=1).analyser
    watcher = Watcher(config, analyser, slot_alignment_file(run, camera, analyser.slots))
    masks = MaskFollower(wanted, views_folder(run, camera) / "masks")
    frames = open_source(source, interval=config.interval, follow=follow)
    stop = stop_event()
    with Outputs() as outputs:
        if mqtt:
            outputs.add_mqtt(mqtt, camera, config.discovery_prefix)
        if video:
            outputs.add_video(video)
        if pictures:
            outputs.add_pictures(pictures, source)
        for item in frames.frames(stop):
            if isinstance(item, Gap):
                outputs.send(item, watcher.see(item), watcher.slots)
            else:
                masked = masks.apply(item)
                seen = watcher.see(masked.frame, has_sure_masks=not masked.doubt)
                observation = with_doubt(seen, masked.doubt)
                shown = Gap(item.time, masked.doubt) if masked.doubt else masked.frame
                outputs.send(shown, observation, watcher.slots)


def move_passwords_to_the_environment(addresses: dict[str, str | None]) -> None:
    """Start again without them, since every user of a machine can read its command lines."""
    from parkfed.passwords import redact
    from parkfed.progress import restore_native_output

    secret = {name: text for name, text in addresses.items() if text and redact(text) != text}
    typed = set(secret.values())
    if _MQTT in secret:
        typed |= {"--mqtt", f"--mqtt={secret[_MQTT]}"}
    if typed.intersection(sys.orig_argv):
        command = [argument for argument in sys.orig_argv if argument not in typed]
        restore_native_output()
        os.execve(sys.executable, [sys.executable, *command[1:]], os.environ | secret)
