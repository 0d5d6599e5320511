"""Which of a video's frames show errors, as after lost packets."""

import av


class DamageTracker:
    """The decoder flags only the frame that lost data, but each later one is built on it."""

    def __init__(self) -> None:
        self._is_damaged = False

    def note_lost_packet(self) -> None:
        """For a packet that the decoder refused, and so made no frame of."""
        self._is_damaged = True

    def is_damaged(self, frame: av.VideoFrame) -> bool:
        """To be asked of every decoded frame, in order."""
        self._is_damaged = frame.is_corrupt or (self._is_damaged and not frame.key_frame)
        return self._is_damaged
