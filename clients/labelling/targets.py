"""What a student is taught on each frame: boxes for its detector, and states for its classifier.

Each mends the other. The boxes say which slots are taken, and a slot that is taken but has no box
shows where the oracle missed a car.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Self

import numpy as np
from pydantic import BaseModel

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.slot_labels import combined_log_odds
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, Floats, shared_area
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_frame, read_size_wh
from parkfed.slots.fitting import fit_slots
from parkfed.slots.matching import match_boxes_to_slots, mended_boxes
from parkfed.slots.outlines import Slots, UncertainScaleError
from parkfed.slots.places import parking_places
from parkfed.slots.scale import settle_scale
from parkfed.slots.visibility import check_visibility
from parkfed.view import CameraView

_SURE = 1  # log-odds
_GROUND_SHARE = 0.15  # outlines on bare ground, for each slot
_GROUND_TRIES = 20  # for each of them
_GROUND_REACH = 2.5  # in the slot's own sizes
_GROUND_SHARED = 0.1
_GROUND_LOG_ODDS = -3  # of a place with no box, beside the slot teacher's


class SlotTargets(BaseModel):
    """The outlines that can be seen in one frame, in its pixels."""

    outlines: list[list[tuple[float, float]]] = []
    log_odds: list[float] = []
    """That each is taken."""
    names: list[str] = []
    """Of the first outlines, which are the camera's slots. The others only teach."""

    @classmethod
    def of(cls, outlines: Sequence[Floats], log_odds: Floats, names: Sequence[str] = ()) -> Self:
        corners = [outline.tolist() for outline in outlines]
        return cls(outlines=corners, log_odds=log_odds.tolist(), names=list(names))

    def sure_states(self) -> dict[str, bool]:
        pairs = zip(self.names, self.log_odds, strict=False)
        return {name: odds > 0 for name, odds in pairs if abs(odds) > _SURE}


@dataclass(frozen=True)
class Targets:
    boxes: dict[Path, Detections]
    slots: dict[Path, SlotTargets]


def make_targets(
    labels: Mapping[Path, Detections],
    view: CameraView,
    slots: Slots | None,
    store: LabelStore,
    recipe: Recipe,
) -> Targets:
    """From the oracle's boxes, with the weak ones, on frames of one view in order of time.

    A camera with no slots teaches its classifier on the places where cars stay, to be ready for
    slots that are found or drawn later.
    """
    if view.teacher_is_blind:  # its few weak boxes would only blur what a car's box is
        labels = {frame: boxes.above(view.min_score) for frame, boxes in labels.items()}
    sure = {frame: boxes.above(view.min_score) for frame, boxes in labels.items()}
    if not labels or not (recipe.student.slot_classifier or (slots and store.has_slot_teacher)):
        return Targets(sure, {})
    sizes = {frame: read_size_wh(frame) for frame in labels}
    frame_wh = mode(sizes.values())
    frames = [frame for frame in labels if sizes[frame] == frame_wh]
    drawn = _settled(slots, frame_wh, max((sure[frame] for frame in frames), key=len))
    if not (known := drawn or _found([sure[frame] for frame in frames], frame_wh)):
        return Targets(sure, {})

    known = fit_slots(known, [(frame_wh, labels[frame]) for frame in frames])
    layout, outlines = known.layout(frame_wh), list(known.outlines_in(frame_wh).values())
    matches = [match_boxes_to_slots(labels[frame], layout) for frame in frames]
    is_seen = np.array([_is_seen(frame, layout.bounds, sure[frame]) for frame in frames])
    log_odds = np.array([each.log_odds for each in matches])
    if store.has_slot_teacher:
        answers = [store.slot_answers(frame, outlines, view) for frame in frames]
        teacher = np.array([each.logits for each in answers])
        features = np.array([each.features for each in answers])
        log_odds = combined_log_odds(log_odds, teacher, features, is_seen)

    targets, names = Targets(dict(sure), {}), list(known.outlines)
    for frame, matched, odds, seen in zip(frames, matches, log_odds, is_seen, strict=True):
        if store.has_slot_teacher:
            gains = (seen & (odds > _SURE)).astype(np.float32)
            mended = mended_boxes(labels[frame], matched, gains).clipped(frame_wh)
            targets.boxes[frame] = mended.above(view.min_score)
        shown = np.flatnonzero(seen)
        ground = _on_bare_ground(known, frame_wh, labels[frame]) if seen.all() else []
        ground_odds = np.full(len(ground), _GROUND_LOG_ODDS, np.float32)
        if ground and store.has_slot_teacher:
            ground_odds += store.slot_answers(frame, ground, view).logits
        is_bare = np.flatnonzero(ground_odds <= _GROUND_LOG_ODDS)
        targets.slots[frame] = SlotTargets.of(
            [*(outlines[index] for index in shown), *(ground[index] for index in is_bare)],
            np.r_[odds[shown], ground_odds[is_bare]],
            [names[index] for index in shown] if drawn else [],
        )
    return targets


def _settled(slots: Slots | None, frame_wh: tuple[int, int], cars: Detections) -> Slots | None:
    """None if they do not fit these frames, which `predict` then reports."""
    try:
        return slots and settle_scale(slots, frame_wh, lambda: cars).sized_for(frame_wh)
    except UncertainScaleError:
        raise
    except ParkfedError:
        return None


def _found(frames: Sequence[Detections], frame_wh: tuple[int, int]) -> Slots | None:
    corners = parking_places(frames).xyxy[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return (
        Slots({str(n): each for n, each in enumerate(corners)}, frame_wh) if len(corners) else None
    )


def _is_seen(frame: Path, bounds: Detections, cars: Detections) -> list[bool]:
    pixels = read_frame(frame)
    visibility = check_visibility(pixels, bounds, None, cars)
    is_inside = Detections.of([0, 0, *pixels.shape[1::-1]]).holds(bounds.centres_xy)[0]
    return list(is_inside & ~visibility.hidden & visibility.is_usable)


def _on_bare_ground(slots: Slots, frame_wh: tuple[int, int], boxes: Detections) -> list[Floats]:
    """Slots' outlines, moved to where there is no box. A full car park shows no free slot."""
    rng = np.random.default_rng(len(boxes))
    outlines, bounds = list(slots.outlines_in(frame_wh).values()), slots.bounds(frame_wh)
    wanted = round(_GROUND_SHARE * len(outlines)) + 1
    drawn = rng.integers(len(outlines), size=_GROUND_TRIES * wanted)
    shifts = bounds.sizes_wh[drawn] * rng.uniform(-_GROUND_REACH, _GROUND_REACH, (len(drawn), 2))
    moved = Detections.of(bounds.xyxy[drawn] + np.tile(shifts, 2))
    others = Detections.concatenate([bounds, boxes.above(0.1)])
    is_bare = shared_area(moved, others).max(axis=1) < _GROUND_SHARED
    is_inside = (moved.xyxy == moved.clipped(frame_wh).xyxy).all(axis=1)
    chosen = np.flatnonzero(is_bare & is_inside)[:wanted]
    return [np.rint(outlines[drawn[index]] + shifts[index]).astype(np.float32) for index in chosen]
