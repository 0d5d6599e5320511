"""Which of a board's frames are trained on, and which are held out to judge students by."""

from pathlib import Path

from parkfed.clients.board.frame_store import FrameStore, Subset
from parkfed.clients.labelling.frame_choice import choose_frames
from parkfed.config.recipe import Recipe

FIRST_HELD_OUT, NEWEST_HELD_OUT = 4, 8
_FEWEST_FRAMES = 2
_STALLED_SECONDS = 600


def is_ready(store: FrameStore, recipe: Recipe) -> bool:
    """With frames enough to choose from, or with all that it is likely to get."""
    count = store.count()
    if count >= _wanted(recipe) + FIRST_HELD_OUT:
        return True
    return count >= _FEWEST_FRAMES and store.seconds_since_the_last() > _STALLED_SECONDS


def choose_training_frames(store: FrameStore, recipe: Recipe) -> list[Path]:
    """At first as a simulation chooses. Later the newest spot checks, mixed with older frames."""
    wanted = _wanted(recipe)
    held_back = 0 if store.frames("held-out") else 1
    _fill(store, "lessons", wanted, leaving=held_back)
    return _newest_and_half_as_many_older(store.frames("lessons"), wanted)


def choose_held_out(store: FrameStore) -> list[Path]:
    """The older ones catch a student that has forgotten daylight, or a full car park."""
    _fill(store, "held-out", FIRST_HELD_OUT)
    return _newest_and_half_as_many_older(store.frames("held-out"), NEWEST_HELD_OUT)


def _newest_and_half_as_many_older(frames: list[Path], count: int) -> list[Path]:
    return choose_frames(frames[:-count], -(-count // 2)).frames + frames[-count:]


def _fill(store: FrameStore, subset: Subset, wanted: int, leaving: int = 0) -> None:
    unlabelled = store.frames("unlabelled")
    if (missing := min(wanted - len(store.frames(subset)), len(unlabelled) - leaving)) > 0:
        store.move(choose_frames(unlabelled, missing).frames, subset)


def _wanted(recipe: Recipe) -> int:
    return int(recipe.labels.frames)  # a fleet's recipe cannot say "all"
