"""How cameras share what they learn. One strategy a file, with no I/O."""

from parkfed.strategies.base import CameraRound, Round, Strategy, Update, average

__all__ = ["CameraRound", "Round", "Strategy", "Update", "average"]
