from parkfed.strategies.local import Local


class Pooled(Local):
    """A reference, in simulation only: one student on all cameras' frames, with all their steps."""
