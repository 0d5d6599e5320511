"""Which slots a frame's boxes take. It needs no other frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from parkfed.config.recipe import StudentConfig
from parkfed.detections import MIN_SCORE, Detections, Floats, shared_area, xyxy_of

_Indices = NDArray[np.intp]
_WITHIN = 0.9  # a weak box that lies this far within a sure one is a part of that car
_COVERED = 0.8  # the share of a slot that a vehicle across several must cover
_FILLED = 0.6  # the share of its box that those slots must make up
_APART = 0.2  # outlines that overlap more are seen at a slant, where any box covers several


@dataclass(frozen=True)
class Layout:
    """A camera's slots, in the pixels of one frame."""

    bounds: Detections
    centres_xy: Floats
    cars_xyxy: Floats
    """Where each slot's cars usually stand, or NaN if that has not been learned."""


@dataclass(frozen=True)
class SlotMatches:
    """Indices: each of the boxes `cars` takes the one of `slots` beside it."""

    cars: _Indices
    slots: _Indices
    straddled: _Indices

    @property
    def taken(self) -> set[int]:
        return {*self.slots.tolist(), *self.straddled.tolist()}


def match_boxes_to_slots(boxes: Detections, layout: Layout, config: StudentConfig) -> SlotMatches:
    sure_score = max(config.min_score, config.slot_min_score)
    nearness = _nearness(boxes, layout.centres_xy)
    scores = _relative_scores(boxes.scores, nearness, sure_score)
    is_sure = scores >= sure_score
    cars, slots = _match(nearness * is_sure[:, None])

    # A car behind a tree or another car gets a weak box. So do signs and shadows, but theirs
    # seldom have the size and the place of a car in that slot.
    fit = boxes.iou(_usual_boxes(boxes[cars], slots, layout)) * (nearness > 0)
    evidence = scores[:, None] * fit
    is_part = (shared_area(boxes, boxes[cars]) > _WITHIN) & (
        boxes.areas[:, None] < boxes.areas[cars]
    )
    evidence[is_part.any(axis=1)] = 0
    needed = _evidence_needed(config.slot_min_score, len(slots), len(layout.bounds))
    weights = np.where(is_sure[:, None], 2, evidence >= np.clip(needed, MIN_SCORE, sure_score))
    return SlotMatches(*_match(fit * weights), _straddled(boxes[cars], slots, layout.bounds))


def _nearness(boxes: Detections, centres_xy: Floats) -> Floats:
    """(boxes, slots): 1 for a slot's centre in the middle of a box, and 0 for one outside it."""
    offsets = 2 * (boxes.centres_xy[:, None] - centres_xy) / boxes.sizes_wh[:, None].clip(1e-6)
    # Squared, so that a row of cars that all stand a little aside keeps its order.
    return np.asarray(boxes.holds(centres_xy) * (1 - (offsets**2).mean(axis=-1)), np.float32)


def _relative_scores(scores: Floats, nearness: Floats, sure_score: float) -> Floats:
    """As shares of a typical parked car's, which is low in a slanted view or in poor light."""
    parked, _ = _match(nearness * (scores >= sure_score)[:, None])
    typical = np.median([*scores[parked], 1])  # with the 1, a lone false box sets no standard
    return np.asarray(scores / typical, np.float32)


def _match(gains: Floats) -> tuple[_Indices, _Indices]:
    rows, columns = linear_sum_assignment(gains, maximize=True)
    gained = gains[rows, columns] > 0
    return rows[gained], columns[gained]


def _usual_boxes(cars: Detections, slots: _Indices, layout: Layout) -> Detections:
    """A car's box in each slot. Outlines may mark a bay or a bonnet: the sure cars tell which."""
    outlines_wh = layout.bounds.sizes_wh.clip(1)
    ratios = cars.sizes_wh / outlines_wh[slots]
    sizes_wh = outlines_wh * (np.median(ratios, axis=0) if len(cars) else 1)
    guessed = xyxy_of(layout.centres_xy, sizes_wh)
    return Detections.of(np.where(np.isnan(layout.cars_xyxy), guessed, layout.cars_xyxy))


def _evidence_needed(at_half_full: float, taken: int, slots: int) -> float:
    """Bayes' rule, with the share of slots that are surely taken as the chance of one more."""
    prior = (taken + 1) / (slots + 2)
    against = at_half_full * (1 - prior)
    return against / (against + (1 - at_half_full) * prior)


def _straddled(cars: Detections, slots: _Indices, bounds: Detections) -> _Indices:
    """The slots under a bus, or under a car that stands across them."""
    covered = (shared_area(cars, bounds) >= _COVERED) & (bounds.areas < cars.areas[:, None])
    covered &= covered[np.arange(len(cars)), slots, None]
    beside = covered & (shared_area(bounds[slots], bounds) <= _APART)
    fills = beside @ bounds.areas + bounds.areas[slots] >= _FILLED * cars.areas
    is_across = fills & beside.any(axis=1)
    return np.union1d(slots[is_across], np.flatnonzero(beside[is_across].any(axis=0)))
