"""From a source's frames and gaps to observations."""

import math
import time
from collections import deque
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from parkfed.analyser import FrameAnalyser, FrameResult
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.alignment import Clock, SlotFollower
from parkfed.clients.watching.change import ChangeDetector, cells_of
from parkfed.clients.watching.debouncing import States
from parkfed.clients.watching.freezing import FreezeDetector
from parkfed.clients.watching.lasting_change import LastingChange
from parkfed.clients.watching.observation import Observation
from parkfed.config.watch import WatchConfig
from parkfed.errors import ParkfedError
from parkfed.media.anamorphic import has_same_shape, is_squeezed_size
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.media.landmarks import STILL
from parkfed.picture_states import PictureState
from parkfed.protocol.reports import SlotState
from parkfed.slots.outlines import Slots
from parkfed.slots.scale import settle_scale
from parkfed.slots.visibility import check_visibility

_LIKE_NEW_GROUND: set[PictureState] = {"covered", "glare", "hazy", "blurred"}
_STALE = "The picture is old, so it says nothing of now. If it is new, set its writer's clock."
_MOVED = "The camera does not show its usual view. Clear the lens, turn it back, or train again."


class ChangeGatedAnalyser:
    """Runs an analyser only when the scene has changed, with its slots where they now lie."""

    def __init__(
        self, config: WatchConfig, analyser: FrameAnalyser, follower: SlotFollower
    ) -> None:
        self.analyser = copy(analyser)
        self._drawn, self._reference, self._follower = analyser.slots, analyser.reference, follower
        self._refresh = config.refresh
        self._change = ChangeDetector()
        self._latest: FrameResult | None = None
        self._age = 0.0

    @property
    def slot_names(self) -> list[str]:
        return list(self._drawn.outlines) if self._drawn else []

    @property
    def sees_usual_view(self) -> bool:
        """Whether the latest result is of the view that the student was trained on."""
        return bool(self.analyser.reference and self._latest and self._latest.picture_state == "ok")

    def analyse(
        self, pixels: Pixels, cells: Pixels, seconds_passed: float, *, anew: bool
    ) -> tuple[FrameResult, bool]:
        """The result, and whether it was computed for this very frame."""
        self._age += seconds_passed
        changed = self._change.has_changed(pixels, cells)
        if self._latest and not (anew or changed or self._age >= self._refresh):
            return self._latest, False
        self._change.keep(cells)
        self.analyser.slots, fault = self._slots_in(pixels, cells)
        self.analyser.reference = None if self._has_followed_a_turn(pixels) else self._reference
        result = self.analyser.look(pixels)
        self._latest, self._age = replace(result, fault=result.fault or fault), 0
        return self._latest, True

    def _slots_in(self, pixels: Pixels, cells: Pixels) -> tuple[Slots | None, str | None]:
        """Where they lie in this frame, or else why they do not."""
        if not self._drawn:
            return None, None
        frame_wh, analyser = size_wh_of(pixels), self.analyser
        find_cars = partial(analyser.predictor.detect, pixels, analyser.config.min_score)
        try:
            self._drawn = settle_scale(self._drawn, frame_wh, find_cars)
            if not self._shows_whole_view(pixels, self._drawn.size_wh or frame_wh):
                return self._drawn, None  # a crop is no turn, and the analyser says what is wrong
            return self._follower.follow(self._drawn, pixels, cells, self._age), None
        except ParkfedError as error:
            return None, str(error)

    def _shows_whole_view(self, pixels: Pixels, drawn_wh: tuple[int, int]) -> bool:
        """A sub-stream may squeeze it into another shape than the slots were drawn on."""
        if has_same_shape(drawn_wh, frame_wh := size_wh_of(pixels)):
            return True
        if not (usual := self._reference):
            return is_squeezed_size(frame_wh) or is_squeezed_size(drawn_wh)
        return has_same_shape(usual.size_wh, frame_wh) or usual.is_view_of(pixels)

    def _has_followed_a_turn(self, pixels: Pixels) -> bool:
        """The slots are then in place, though the student knows the view from before the turn."""
        if not self._follower.is_recognised or np.array_equal(self._follower.aim, STILL):
            return False
        return check_visibility(pixels, reference=self._reference).picture_state == "moved"


class Watcher:
    """One thread calls `see`. Any thread may call `use`."""

    def __init__(
        self,
        config: WatchConfig,
        analyser: FrameAnalyser | None,
        alignment_file: Path | None = None,
        clock: Clock = time.time,
    ) -> None:
        self._config = config
        self._follower = SlotFollower(alignment_file, clock)
        self._gated_analyser = self._gated_analyser_of(analyser)
        self._successor: deque[ChangeGatedAnalyser | None] = deque(maxlen=1)
        self._freezing = FreezeDetector(config.frozen_after)
        self._states = States(config.settle)
        self._lasting_change = LastingChange()
        self._time = math.inf
        self._seconds_blind = 0.0

    @property
    def slots(self) -> Slots | None:
        """Where they lay in the latest observation."""
        return self._gated_analyser.analyser.slots if self._gated_analyser else None

    def use(self, analyser: FrameAnalyser | None) -> None:
        """From the next frame on. Slots of the same name keep their states."""
        self._successor.append(self._gated_analyser_of(analyser))

    def see(self, item: Frame | Gap, *, has_sure_masks: bool = True) -> Observation:
        if self._successor:
            self._gated_analyser = self._successor.pop()
        # A clock may be set back, or stand still.
        passed = item.time - self._time if item.time > self._time else self._config.interval
        self._time = item.time
        if isinstance(item, Gap):
            return replace(self._unknown("missing", passed), fault=item.reason)
        if item.is_stale:
            return self._see_stale_frame(item, passed)
        self._follower.may_learn = has_sure_masks
        observation = self._see_frame(item, passed)
        is_fit = self._is_fit_to_store(observation)
        return replace(observation, frame=item.name, is_fit_to_store=is_fit)

    def _see_stale_frame(self, frame: Frame, passed: float) -> Observation:
        is_fit = check_visibility(frame.pixels).picture_state == "ok"
        observation = self._unknown("missing", passed)
        return replace(observation, frame=frame.name, fault=_STALE, is_fit_to_store=is_fit)

    def _see_frame(self, frame: Frame, passed: float) -> Observation:
        if frame.is_damaged:  # the decoder does not say where, and fills it in from older frames
            return self._unknown("damaged", passed)
        pixels, cells = frame.pixels, cells_of(frame.pixels)
        is_frozen = self._freezing.is_frozen(pixels, cells, passed)
        if is_frozen or self._gated_analyser is None:
            visibility = check_visibility(pixels)
            state = "frozen" if is_frozen and visibility.is_usable else visibility.picture_state
            return self._unknown(state, passed)

        if self._follower.may_learn and not self._slot_names():
            is_usual = self._gated_analyser.sees_usual_view
            self._follower.follow_without_slots(pixels, cells, passed, is_usual_view=is_usual)
        # In doubt, a reused result would repeat one missed detection until it was believed.
        anew = self._states.in_doubt or self._seconds_blind > 0
        result, computed = self._gated_analyser.analyse(pixels, cells, passed, anew=anew)
        if result.count is None:
            observation = self._unknown(result.picture_state, passed)
        else:
            self._states.update(result.count, result.slots or {}, passed)
            self._lasting_change.note(result, passed)
            self._seconds_blind = 0
            slots = {name: self._states.slot(name) for name in self._slot_names()}
            observation = Observation(frame.time, result.picture_state, self._states.count, slots)
        fault = result.fault or (_MOVED if result.picture_state == "moved" else None)
        return replace(observation, result=result, computed=computed, fault=fault)

    def _is_fit_to_store(self, observation: Observation) -> bool:
        """A camera must be able to learn another view that it was given, or new ground."""
        if (state := observation.picture_state) == "moved":
            return self._follower.is_recognised or not self._slot_names()
        if state in _LIKE_NEW_GROUND and observation.count is not None:
            return self._lasting_change.explains_the_trouble
        return state == "ok"

    def _gated_analyser_of(self, analyser: FrameAnalyser | None) -> ChangeGatedAnalyser | None:
        return ChangeGatedAnalyser(self._config, analyser, self._follower) if analyser else None

    def _unknown(self, state: PictureState, passed: float) -> Observation:
        """The states outlast a blink, but not a time in which cars may have come and gone."""
        self._seconds_blind += passed
        if self._seconds_blind > self._config.settle:
            self._states = States(self._config.settle)
        slots: dict[str, SlotState] = dict.fromkeys(self._slot_names(), "unknown")
        return Observation(self._time, state, None, slots)

    def _slot_names(self) -> list[str]:
        return self._gated_analyser.slot_names if self._gated_analyser else []
