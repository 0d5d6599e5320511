"""The settings of `parkfed watch`, which are also a fleet camera's `watch` section."""

from typing import Annotated

from pydantic import AfterValidator

from parkfed.config.recipe import NonNegative, Positive, Section

DISCOVERY_PREFIX = "homeassistant"


def _topic_prefix(text: str) -> str:
    prefix = text.rstrip("/")
    if not prefix or not prefix.isprintable() or set(prefix) & set("+#"):
        raise ValueError("give an MQTT topic with no + or #, as it is set in Home Assistant")
    return prefix


class WatchConfig(Section):
    interval: Positive = 1.0
    """Seconds between the frames that are looked at."""
    settle: NonNegative = 15.0
    """Seconds that a change must last, over two frames or more. 0 believes every frame."""
    refresh: NonNegative = 30.0
    """Seconds after which the student looks even at an unchanged scene. 0 skips no frame."""
    frozen_after: Positive = 120.0
    """Seconds with no new picture that mean `frozen`. Keep it above the time between keyframes."""
    discovery_prefix: Annotated[str, AfterValidator(_topic_prefix)] = DISCOVERY_PREFIX
    """The MQTT topic under which Home Assistant looks for new devices."""
