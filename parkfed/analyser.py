"""A trained student with its thresholds and slots: from a frame to what users are told."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from parkfed.config.recipe import StudentConfig
from parkfed.detections import MIN_SCORE, Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.anamorphic import has_same_shape, in_shape_of
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.picture_states import PictureState
from parkfed.slots.classifier import SlotClassifier, cut_slots
from parkfed.slots.matching import match_boxes_to_slots, mended_boxes
from parkfed.slots.outlines import Slots, UncertainScaleError
from parkfed.slots.scale import hold_the_cars, settle_scale
from parkfed.slots.states import fused_log_odds
from parkfed.slots.view_reference import ViewReference
from parkfed.slots.visibility import Visibility, check_visibility
from parkfed.student.predictor import Predictor

log = logging.getLogger(__name__)

_SLOT_EVIDENCE = 0.8  # the score of a box that rests on a surely taken slot alone
_OUTSIDE = "Slots outside the picture: {}. Turn the camera back, or remove them."
_ANOTHER_VIEW = "This {}x{} frame does not seem to show the whole view that was trained on."


@dataclass(frozen=True)
class FrameResult:
    boxes: Detections
    labels: list[str] | None
    """One name for each box, if the student has several classes."""
    slots: dict[str, bool | None] | None
    """Whether each slot is taken, or None where that is unknown. None if there are no slots."""
    confidence: dict[str, float] | None = None
    """The chance that each slot's state is right. It leaves out the slots that are unknown."""
    picture_state: PictureState = "ok"
    count: int | None = None
    """Of the vehicles that can be seen. None with a useless student, or an unusable picture."""
    fault: str | None = None
    """Why slots are unknown, where the picture's state does not say."""
    refusal: UncertainScaleError | None = None
    """Set if the fault lies in the slot file, so that no frame's slots can be trusted."""
    spoiled_slots: frozenset[str] = frozenset()
    """Those that are unknown for the trouble that `picture_state` names."""
    slots_with_sure_cars: frozenset[str] = frozenset()
    """Those in which the detector by itself plainly sees a car."""

    def to_json(self) -> dict[str, Any]:
        rows = zip(self.boxes.xyxy.astype(float).round(1).tolist(), self.boxes.scores, strict=True)
        fields = {
            "boxes": [[*xyxy, round(float(score), 4)] for xyxy, score in rows],
            "labels": self.labels,
            "slots": self.slots,
            "confidence": self._confidence_of_every_slot(),
            "fault": self.fault,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return {"picture_state": self.picture_state, "count": self.count, **given}

    def _confidence_of_every_slot(self) -> dict[str, float | None] | None:
        if self.slots is None or self.confidence is None:
            return None
        return {
            name: None if state is None else round(self.confidence[name], 4)
            for name, state in self.slots.items()
        }


class FrameAnalyser:
    """`reference` is what the camera usually sees, against which a spoiled picture stands out.

    `problem` says why the student is useless. With one, the slots and the count are unknown.
    """

    def __init__(
        self,
        predictor: Predictor,
        config: StudentConfig,
        slots: Slots | None,
        *,
        classifier: SlotClassifier | None = None,
        reference: ViewReference | None = None,
        problem: str | None = None,
    ) -> None:
        self.predictor = predictor
        self.config = config
        self.slots = slots
        self.classifier = classifier
        self.reference = reference
        self.problem = problem
        self._warned_sizes: set[tuple[int, int]] = set()

    def look(
        self,
        pixels: Pixels,
        min_score: float | None = None,
        *,
        found: Detections | None = None,
        in_usual_view: Collection[str] = (),
    ) -> FrameResult:
        """`min_score` does not affect the slots. Threads may share an analyser.

        `found` spares the detector, if it has seen these pixels already. `in_usual_view` names the
        slots that are known to fit the reference, and so move with it. Others fit this frame.
        """
        min_score = self.config.min_score if min_score is None else min_score
        names, given_wh = self.predictor.card.class_names, size_wh_of(pixels)
        if found is None:
            pixels = self._in_trained_shape(pixels)
            weakest = min(min_score, MIN_SCORE) if self.slots else min_score
            found = self.predictor.detect(pixels, weakest)
        frame_wh = size_wh_of(pixels)

        slots, error = self._placed_slots(
            given_wh, frame_wh, partial(found.above, self.config.min_score)
        )
        visibility = self._visibility(pixels, slots, found)
        if slots and visibility.motion is not None:
            drawn, slots = slots, slots.moved_by(visibility.motion, in_usual_view, frame_wh)
            if slots is not drawn:
                visibility = self._visibility(pixels, slots, found)
        is_inside = _lie_inside(slots, frame_wh)
        fault = None if is_inside.all() else _OUTSIDE.format((~is_inside).sum())
        is_answered = visibility.is_usable and not self.problem
        states: dict[str, bool | None] = dict.fromkeys(self.slots.outlines if self.slots else ())
        confidence: dict[str, float] = {}
        spoiled = with_cars = frozenset[str]()
        if slots and is_inside.any() and is_answered:
            is_seen = is_inside & ~visibility.hidden
            log_odds, found = self._judged(slots, found, pixels, is_seen)
            seen = list(compress(slots.outlines, is_seen))
            states |= zip(seen, (log_odds > 0).tolist(), strict=True)
            confidence |= zip(seen, expit(np.abs(log_odds), dtype=float).tolist(), strict=True)
            spoiled = frozenset(compress(slots.outlines, is_inside & visibility.spoiled))
            with_cars = frozenset(compress(slots.outlines, is_seen & visibility.has_sure_car))
        boxes = found.above(min_score)
        return FrameResult(
            boxes.scaled(*np.divide(given_wh, frame_wh)),
            labels=[names[index] for index in boxes.class_ids] if len(names) > 1 else None,
            slots=states if self.slots else None,
            confidence=confidence if self.slots else None,
            picture_state=visibility.picture_state,
            count=len(boxes) if is_answered else None,
            fault=self.problem or (str(error) if error else fault),
            refusal=error if isinstance(error, UncertainScaleError) else None,
            spoiled_slots=spoiled,
            slots_with_sure_cars=with_cars,
        )

    def _visibility(self, pixels: Pixels, slots: Slots | None, found: Detections) -> Visibility:
        frame_wh = size_wh_of(pixels)
        is_any_inside = _lie_inside(slots, frame_wh).any()
        bounds = slots.bounds(frame_wh) if slots and is_any_inside else Detections.of()
        return check_visibility(pixels, bounds, self.reference, found)

    def _in_trained_shape(self, pixels: Pixels) -> Pixels:
        """A sub-stream may squeeze the view, and the student has seen no squeezed cars."""
        if self.reference:
            return in_shape_of(pixels, self.reference.size_wh, self.reference.is_view_of)
        drawn_wh = self.slots.size_wh if self.slots else None
        return in_shape_of(pixels, drawn_wh, None) if drawn_wh else pixels

    def _placed_slots(
        self,
        given_wh: tuple[int, int],
        frame_wh: tuple[int, int],
        find_cars: Callable[[], Detections],
    ) -> tuple[Slots | None, ParkfedError | None]:
        """For a frame that came at `given_wh` and is now `frame_wh`, or why they do not fit."""
        if not (slots := self.slots):
            return None, None
        try:
            is_drawn_as_given = has_same_shape(slots.size_wh or given_wh, given_wh)
            is_cropped = self.reference and not has_same_shape(self.reference.size_wh, frame_wh)
            if is_cropped and not (slots.size_wh and is_drawn_as_given):
                raise ParkfedError(_ANOTHER_VIEW.format(*given_wh))
            if is_drawn_as_given:
                back = np.divide(given_wh, frame_wh)
                slots = settle_scale(slots, given_wh, lambda: find_cars().scaled(*back))
                if frame_wh != given_wh:
                    slots = slots.sized_for(given_wh).stretched_to(frame_wh)
            else:
                slots = settle_scale(slots, frame_wh, find_cars)
                if not self.reference and not hold_the_cars(slots, frame_wh, find_cars()):
                    raise ParkfedError(_ANOTHER_VIEW.format(*given_wh))
            return slots.sized_for(frame_wh), None
        except ParkfedError as error:  # its boxes are still right
            if given_wh not in self._warned_sizes and not isinstance(error, UncertainScaleError):
                self._warned_sizes.add(given_wh)
                log.warning("The slots of such frames are unknown. %s", error)
            return None, error

    def _judged(
        self, slots: Slots, found: Detections, pixels: Pixels, is_seen: NDArray[np.bool_]
    ) -> tuple[Floats, Detections]:
        """The log-odds that each seen slot is taken, and the boxes in the light of that."""
        frame_wh, boxes = size_wh_of(pixels), found.above(MIN_SCORE)
        matches = match_boxes_to_slots(boxes, slots.layout(frame_wh))
        if not self.classifier:
            return fused_log_odds(matches.log_odds, None, is_seen)[is_seen], found
        crops = cut_slots(pixels, slots.outlines_in(frame_wh).values(), self.predictor.card.view)
        log_odds = fused_log_odds(matches.log_odds, self.classifier.logits(crops), is_seen)
        gains = _SLOT_EVIDENCE * expit(log_odds) * (is_seen & (log_odds > 0))
        mended = mended_boxes(boxes, matches, gains).clipped(frame_wh)
        return log_odds[is_seen], Detections.concatenate([mended, found[found.scores < MIN_SCORE]])


def _lie_inside(slots: Slots | None, frame_wh: tuple[int, int]) -> NDArray[np.bool_]:
    centres_xy = slots.centres_xy(frame_wh) if slots else np.zeros((0, 2), np.float32)
    return np.asarray(np.abs(centres_xy / frame_wh - 0.5).max(axis=1) <= 0.5)
