"""What a frame's boxes say about its slots, and its slots about its boxes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from parkfed.detections import Detections, Floats, shared_area, xyxy_of

_Indices = NDArray[np.intp]

_SURE = 0.3  # as a share of a typical parked car's score
_NO_FIT, _FULL_FIT = 0.1, 0.6  # IoU with the usual box. A van in the aisle has less than the first.
_WITHIN = 0.9  # a weak box that lies this far within a sure one is a part of that car
_COVERED = 0.8  # the share of a slot that a vehicle across several must cover
_FILLED = 0.6  # the share of its box that those slots must make up
_APART = 0.2  # outlines that overlap more are seen at a slant, where any box covers several
_OWN_IOU = 0.35  # a box that fits less is a part of the slot's car, or another's
_PULL = 0.6  # how far a box with no score moves to the usual one
_EVEN_ODDS = 0.03  # the strength at which a slot is as often taken as free
_NO_BOX = 0.005  # added to every strength, since finding no car says little


@dataclass(frozen=True)
class Layout:
    """A camera's slots, in the pixels of one frame."""

    bounds: Detections
    centres_xy: Floats
    cars_xyxy: Floats
    """Where each slot's cars usually stand, or NaN if that has not been learned."""


@dataclass(frozen=True)
class SlotMatches:
    """Indices: each of the boxes `cars` is matched to the one of `slots` beside it."""

    cars: _Indices
    slots: _Indices
    strengths: Floats
    """For every slot, from 0 to 1: its box's relative score times how well it fits."""
    usual_boxes: Detections
    """For every slot, where a car in it would stand."""

    @property
    def log_odds(self) -> Floats:
        """That each slot is taken, by the boxes alone."""
        return np.log((self.strengths + _NO_BOX) / (_EVEN_ODDS + _NO_BOX))


def match_boxes_to_slots(boxes: Detections, layout: Layout) -> SlotMatches:
    """One to one, so that a car on the line takes one slot. Give it the weak boxes too."""
    nearness = _nearness(boxes, layout.centres_xy)
    scores = _relative_scores(boxes.scores, nearness)
    is_sure = scores >= _SURE
    sure_cars, their_slots = _match(nearness * is_sure[:, None])
    sure = boxes[sure_cars]

    # A car behind a tree or another car gets a weak box. So do signs and shadows, but theirs
    # seldom have the size and the place of a car in that slot.
    is_central = nearness[sure_cars, their_slots] > 0.5
    usual = _usual_boxes(sure[is_central], their_slots[is_central], layout)
    iou = boxes.iou(usual) * (nearness > 0)
    is_part = (shared_area(boxes, sure) > _WITHIN) & (boxes.areas[:, None] < sure.areas)
    cars, slots = _match(iou * (np.sqrt(scores) * (is_sure | ~is_part.any(axis=1)))[:, None])

    strengths = np.zeros(len(layout.bounds), np.float32)
    strengths[slots] = scores[cars] * np.interp(iou[cars, slots], [_NO_FIT, _FULL_FIT], [0, 1])
    strengths[_straddled(sure, their_slots, layout.bounds)] = 1
    return SlotMatches(cars, slots, strengths, usual)


def mended_boxes(boxes: Detections, matches: SlotMatches, gains: Floats) -> Detections:
    """The boxes, best first, with what is known of the slots: `gains` is 0 for a free one.

    The box in a taken slot gets surer, and a weak one moves towards where that slot's cars stand.
    A taken slot with no box gets the usual one, with its gain as the score.
    """
    usual = matches.usual_boxes
    fits = boxes[matches.cars].iou(usual[matches.slots]).diagonal() > _OWN_IOU
    kept = fits & (gains[matches.slots] > 0)
    cars, slots = matches.cars[kept], matches.slots[kept]
    xyxy, scores, doubt = boxes.xyxy.copy(), boxes.scores.copy(), 1 - boxes.scores[cars]
    xyxy[cars] += (_PULL * doubt)[:, None] * (usual.xyxy[slots] - xyxy[cars])
    scores[cars] += doubt * gains[slots]
    known = Detections(xyxy, scores, boxes.class_ids)

    is_under_a_car = shared_area(usual, known.above(0.5)).max(axis=1, initial=0) > _COVERED
    is_missed = (gains > 0) & ~is_under_a_car & (matches.strengths < 1)
    is_missed[slots] = False
    commonest_class = np.bincount(boxes.class_ids[cars], minlength=1).argmax()
    missed = Detections.of(usual.xyxy[is_missed], gains[is_missed], commonest_class)
    return Detections.concatenate([known, missed]).best_first()


def _nearness(boxes: Detections, centres_xy: Floats) -> Floats:
    """(boxes, slots): 1 for a slot's centre in the middle of a box, and 0 for one outside it."""
    offsets = 2 * (boxes.centres_xy[:, None] - centres_xy) / boxes.sizes_wh[:, None].clip(1e-6)
    # Squared, so that a row of cars that all stand a little aside keeps its order.
    return np.asarray(boxes.holds(centres_xy) * (1 - (offsets**2).mean(axis=-1)), np.float32)


def _relative_scores(scores: Floats, nearness: Floats) -> Floats:
    """As shares of a typical parked car's, which is low in a slanted view or in poor light."""
    parked, _ = _match(nearness * (scores >= _SURE)[:, None])
    typical = np.median([*scores[parked], 1])  # with the 1, a lone false box sets no standard
    return np.asarray(np.minimum(scores / typical, 1), np.float32)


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


def _straddled(cars: Detections, slots: _Indices, bounds: Detections) -> _Indices:
    """The slots under a bus, or under a car that stands across them."""
    covered = (shared_area(cars, bounds) >= _COVERED) & (bounds.areas < cars.areas[:, None])
    covered &= covered[np.arange(len(cars)), slots, None]
    beside = covered & (shared_area(bounds[slots], bounds) <= _APART)
    fills = beside @ bounds.areas + bounds.areas[slots] >= _FILLED * cars.areas
    is_across = fills & beside.any(axis=1)
    return np.union1d(slots[is_across], np.flatnonzero(beside[is_across].any(axis=0)))
