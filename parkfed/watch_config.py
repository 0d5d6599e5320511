"""The settings of `parkfed watch`, which are also a fleet camera's `watch` section."""

from parkfed.config import Positive, Section


class WatchConfig(Section):
    interval: Positive = 1.0
    """Seconds between the frames that are looked at."""
