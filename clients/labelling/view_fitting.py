"""Fits a camera's view with no label: a few probing looks, and then the oracle's own boxes.

The probes decide what the oracle is asked: which way is up, and the tiles. Its answers on the
frames that are labelled anyway decide the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.tile_planning import CARS_ACROSS_A_TILE, plan_tiles, sides_of
from parkfed.config.recipe import DEFAULT_IMAGE_SIZE, Recipe
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import evenly_spaced, read_size_wh, read_thumbnail
from parkfed.slots.outlines import Slots
from parkfed.view import DEFAULT_MIN_SCORE, UNFITTED, WHOLE_PICTURE, CameraView, Window

FITTED_FRAMES = 12
_PROBED_FRAMES = 3
_THUMBNAIL_WH = (320, 240)

# On this scale softmax and sigmoid teachers agree, though their sure scores differ.
_POSSIBLE, _LIKELY = 0.25, 0.5

_PROBE_ZOOMS = (1, 2, 2, 4, 1, 1, 4, 8)  # small cars look much the same upside down
_SURENESS_POWER = 8  # a teacher also finds cars that lie on their side, but is less sure of them
_PERSPECTIVE_WEIGHT, _FEWEST_CARS_FOR_PERSPECTIVE = 0.5, 10
_CLEAR_LEAD, _UPRIGHT_BONUS = 1.6, 1.05
_ENOUGH_EVIDENCE, _AMPLE_EVIDENCE = 4, 30  # about as many cars that the teacher is sure of
_SMALL_CAR = 1 / 20  # of the long side; one look at the whole frame misses the smaller ones
_CLOSER_PROBES = 6

_SURELY_TAKEN = 2  # log odds
_MOST_MISSED, _FEWEST_TAKEN = 2 / 3, 6

_MARGIN_IN_CARS = 1
_FEWEST_PIXELS_A_CAR, _MOST_PIXELS_A_CAR = 40, 96  # in the student's input
_MAX_INPUT_PIXELS = 3_000_000
_STRIDE, _SMALLEST_INPUT, _LARGEST_INPUT = 32, 256, 4096


def fit_view(
    frames: Sequence[Path], slots: Slots | None, store: LabelStore, recipe: Recipe
) -> CameraView:
    """`frames` are the readable ones that will be labelled. No other leaves the camera."""
    frames = sorted(evenly_spaced(frames, FITTED_FRAMES), key=_detail_in, reverse=True)
    frame_wh = read_size_wh(frames[0])
    frames = [frame for frame in frames if read_size_wh(frame) == frame_wh]
    polygons = _outlines_in(slots, frame_wh)
    prober = _Prober(frames[:_PROBED_FRAMES], frame_wh, _bounds_of(polygons, frame_wh), store)

    view = prober.find_way_of_looking(recipe)
    labels = [view.upright_boxes(store.labels(frame, view), frame_wh) for frame in frames]
    found = Detections.concatenate(labels)
    probed = dict(zip(prober.frames, labels, strict=False))
    finds_none = len(found.above(_LIKELY)) < len(frames) / 2
    is_blind = finds_none or _misses_most_cars(probed, polygons, view, store)
    if is_blind:  # a stray box or two say nothing of the way up, nor of scale
        view = with_given_settings(UNFITTED, recipe)
    min_score = DEFAULT_MIN_SCORE if is_blind else _threshold_for(found)
    cars = Detections.of() if is_blind else found.above(min_score)
    outlines = view.upright_boxes(prober.outlines, frame_wh)

    fitted: dict[str, object] = {"teacher_is_blind": is_blind, "min_score": min_score}
    if len(sizes := sides_of(cars if len(cars) else outlines) / max(frame_wh)):
        places = Detections.concatenate([cars, outlines])
        fitted |= {
            "car_size": round(float(np.median(sizes)), 4),
            "region": _region_around(places, view.upright_wh(frame_wh)),
            "image_size": _input_size(float(np.quantile(sizes, 0.25)), frame_wh),
        }
    return with_given_settings(view.model_copy(update=fitted), recipe)


def with_given_settings(view: CameraView, recipe: Recipe) -> CameraView:
    """Whatever the recipe does not leave to the camera wins."""
    given = {
        "quarter_turns": recipe.labels.quarter_turns,
        "tiles": "auto" if recipe.oracle.tiles else (),
        "min_score": recipe.labels.min_score,
        "image_size": recipe.student.image_size,
    }
    return view.model_copy(update={name: v for name, v in given.items() if v != "auto"})


@dataclass(frozen=True)
class _Prober:
    frames: Sequence[Path]
    frame_wh: tuple[int, int]
    outlines: Detections
    store: LabelStore

    def find_way_of_looking(self, recipe: Recipe) -> CameraView:
        """The quarter turns and the tiles."""
        given = recipe.labels.quarter_turns
        wants_tiles = recipe.oracle.tiles and self.store.takes_tiles
        if given != "auto" and not wants_tiles:
            return CameraView(quarter_turns=given)
        view, seen = self._find_upright(range(4) if given == "auto" else [given])
        if not wants_tiles or not len(seen.above(_LIKELY)):
            return view
        tiles = self._tiles_for(view, seen)
        if np.median(sides_of(seen)) < _SMALL_CAR * max(self.frame_wh) and tiles:
            spread = np.unique(np.linspace(0, len(tiles) - 1, _CLOSER_PROBES).round().astype(int))
            closer = [self._probe(self.frames[0], view, tiles[index]) for index in spread]
            tiles = self._tiles_for(view, Detections.concatenate([seen, *closer]))
        return view.model_copy(update={"tiles": tiles})

    def _find_upright(self, turns: Sequence[int]) -> tuple[CameraView, Detections]:
        """The turn at which the teacher is surest, and what it saw there, in the frame's pixels.

        Turns that fall far behind are probed no further.
        """
        seen = {CameraView(quarter_turns=each): Detections.of() for each in turns}
        for frame, area in self._areas_to_probe(seen):
            for view, so_far in seen.items():
                window = _window_of(view, area, self.frame_wh)
                seen[view] = Detections.concatenate([so_far, self._probe(frame, view, window)])
            evidence = _evidence_in(seen, self.frame_wh)
            if (best := max(evidence.values())) >= _ENOUGH_EVIDENCE:
                for view in [view for view in seen if evidence[view] * _CLEAR_LEAD < best]:
                    del seen[view]
                if len(seen) == 1 or best >= _AMPLE_EVIDENCE:
                    break
        view = max(evidence, key=evidence.__getitem__)
        return view, seen[view]

    def _areas_to_probe(
        self, seen: dict[CameraView, Detections]
    ) -> Iterator[tuple[Path, Detections]]:
        """Whole frames by turns with closer looks, where there are slots or cars were `seen`."""
        probed = set()
        slot = np.median(sides_of(self.outlines)) if len(self.outlines) else 0
        for frame, zoom in zip(cycle(self.frames), _PROBE_ZOOMS, strict=False):
            hints = Detections.concatenate([self.outlines, *seen.values()])
            area = _busiest_square(hints, max(self.frame_wh) / zoom, self.frame_wh)
            is_too_close = zoom > 1 and area.sizes_wh.max() < slot * CARS_ACROSS_A_TILE / 2
            if not is_too_close and (frame, zoom) not in probed:
                probed.add((frame, zoom))
                yield frame, area

    def _probe(self, frame: Path, view: CameraView, window: Window) -> Detections:
        return self.store.probe(frame, view.quarter_turns, window).above(_POSSIBLE)

    def _tiles_for(self, view: CameraView, seen: Detections) -> tuple[Window, ...]:
        upright_wh = view.upright_wh(self.frame_wh)
        cars = view.upright_boxes(seen, self.frame_wh)
        outlines = view.upright_boxes(self.outlines, self.frame_wh)
        # A few frames do not show where else cars will stand, but slots do.
        places = Detections.concatenate([cars, outlines])
        region = _region_around(places, upright_wh) if len(outlines) else WHOLE_PICTURE
        return plan_tiles(cars, region, upright_wh)


def _detail_in(frame: Path) -> float:
    """Cars and daylight both add edges."""
    grey = cv2.cvtColor(read_thumbnail(frame, _THUMBNAIL_WH), cv2.COLOR_RGB2GRAY)
    return float(np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean())


def _outlines_in(slots: Slots | None, frame_wh: tuple[int, int]) -> list[Floats]:
    with suppress(ParkfedError):  # slots that do not fit are reported where they are used
        if slots:
            return list(slots.outlines_in(frame_wh).values())
    return []


def _bounds_of(polygons: Sequence[Floats], frame_wh: tuple[int, int]) -> Detections:
    corners = [[*polygon.min(axis=0), *polygon.max(axis=0)] for polygon in polygons]
    bounds = Detections.of(corners).clipped(frame_wh)
    return bounds[bounds.areas > 0]


def _misses_most_cars(
    labels: Mapping[Path, Detections],
    polygons: Sequence[Floats],
    view: CameraView,
    store: LabelStore,
) -> bool:
    """Whether the detector finds far fewer cars than the slot teacher does."""
    cars = sum(len(boxes.above(_LIKELY)) for boxes in labels.values())
    if not store.has_slot_teacher or cars >= (1 - _MOST_MISSED) * len(polygons) * len(labels):
        return False
    answers = [store.slot_answers(frame, polygons, view) for frame in labels]
    taken = sum(np.count_nonzero(each.logits > _SURELY_TAKEN) for each in answers)
    return bool(taken >= _FEWEST_TAKEN and cars < (1 - _MOST_MISSED) * taken)


def _evidence_in(
    seen: Mapping[CameraView, Detections], frame_wh: tuple[int, int]
) -> dict[CameraView, float]:
    """For each turn. Most cameras are upright, so another must do better by some margin."""
    surest = max(boxes.scores.max(initial=_LIKELY) for boxes in seen.values())
    evidence = {}
    for view, boxes in seen.items():
        cars = float(((boxes.scores / surest) ** _SURENESS_POWER).sum())
        cars *= 1 + _PERSPECTIVE_WEIGHT * _growth_downwards(view.upright_boxes(boxes, frame_wh))
        evidence[view] = cars if view.quarter_turns else cars * _UPRIGHT_BONUS + 1
    return evidence


def _growth_downwards(cars: Detections) -> float:
    """From -1 to 1. In an upright picture the near cars, which look larger, are at the bottom."""
    if len(cars) < _FEWEST_CARS_FOR_PERSPECTIVE:
        return 0
    # A correlation, in which a spread of a pixel or so counts for nothing.
    covariance = np.cov(cars.centres_xy[:, 1], sides_of(cars)) + np.eye(2)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()))


def _busiest_square(hints: Detections, side: float, frame_wh: tuple[int, int]) -> Detections:
    """As much of it as is in the frame. With no hints, it is in the middle."""
    half_wh = np.minimum(side, frame_wh) / 2
    step = len(hints) // 64 + 1
    centres = np.vstack([np.divide(frame_wh, 2), hints.centres_xy[::step]])
    centres = centres.clip(half_wh, frame_wh - half_wh)
    squares = Detections.of(np.hstack([centres - half_wh, centres + half_wh]))
    return squares[squares.holds(hints.centres_xy).sum(axis=1).argmax(keepdims=True)]


def _window_of(view: CameraView, area: Detections, frame_wh: tuple[int, int]) -> Window:
    return _as_window(
        view.upright_boxes(area, frame_wh).xyxy[0].tolist(), view.upright_wh(frame_wh)
    )


def _region_around(boxes: Detections, picture_wh: tuple[int, int]) -> Window:
    margin = max(1, _MARGIN_IN_CARS * float(np.median(sides_of(boxes))))
    corners = [*boxes.xyxy[:, :2].min(axis=0) - margin, *boxes.xyxy[:, 2:].max(axis=0) + margin]
    return _as_window(corners, picture_wh)


def _as_window(xyxy: Sequence[float], picture_wh: tuple[int, int]) -> Window:
    left, top, right, bottom = np.divide(xyxy, picture_wh * 2).clip(0, 1).round(4).tolist()
    return left, top, right, bottom


def _threshold_for(found: Detections) -> float:
    """A share of this teacher's typical score here: sigmoids score lower than a softmax."""
    typical = float(np.quantile(found.above(_POSSIBLE).scores, 0.75))
    return round(max(_POSSIBLE, DEFAULT_MIN_SCORE * typical), 2)


def _input_size(small_car: float, frame_wh: tuple[int, int]) -> int:
    """The usual size, unless the smaller cars would then be too small or too large."""
    wanted = np.clip(
        DEFAULT_IMAGE_SIZE, _FEWEST_PIXELS_A_CAR / small_car, _MOST_PIXELS_A_CAR / small_car
    )
    affordable = np.sqrt(_MAX_INPUT_PIXELS * max(frame_wh) / min(frame_wh))
    size = min(wanted, max(*frame_wh, DEFAULT_IMAGE_SIZE), affordable, _LARGEST_INPUT)
    return max(_SMALLEST_INPUT, round(float(size) / _STRIDE) * _STRIDE)
