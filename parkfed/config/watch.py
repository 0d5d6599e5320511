"""The settings of `parkfed watch`, which are also a fleet camera's `watch` section."""

from parkfed.config.recipe import NonNegative, Positive, Section


class WatchConfig(Section):
    interval: Positive = 1.0
    """Seconds between the frames that are looked at."""
    settle: NonNegative = 15.0
    """Seconds that a change must last, over two frames or more. 0 believes every frame."""
    refresh: NonNegative = 30.0
    """Seconds after which the student looks even at an unchanged scene. 0 skips no frame."""
    frozen_after: Positive = 120.0
    """Seconds with no new picture that mean `frozen`. Keep it above the time between keyframes."""
