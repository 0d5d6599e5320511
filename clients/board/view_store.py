"""A board keeps its view from run to run, since with other tiles every label is asked for again."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from parkfed.clients.board.oracle_labels import BoardOracle
from parkfed.clients.labelling.frame_choice import choose_frames
from parkfed.clients.labelling.view_fitting import FITTED_FRAMES, fit_view, with_given_settings
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_size_wh
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically
from parkfed.view import UNFITTED, CameraView

_SETTINGS = {
    "oracle": {"tiles"},
    "labels": {"min_score", "quarter_turns"},
    "student": {"image_size"},
}


class _KeptView(BaseModel):
    view: CameraView
    basis: str
    """A digest of everything but the frames that it was fitted from."""
    frames: int

    def is_good_for(self, basis: str, frames: int) -> bool:
        """A teacher that seemed blind may only have been shown an empty car park."""
        if self.view.teacher_is_blind and frames == self.frames:
            return False
        return self.basis == basis and frames <= self.frames


class ViewStore:
    def __init__(self, file: Path) -> None:
        self._file = file

    def view_for(
        self,
        frames: Sequence[Path],
        last_turned: float,
        slots: Slots | None,
        oracle: BoardOracle,
        recipe: Recipe,
    ) -> CameraView:
        """The kept view, unless `frames`, all taken since `last_turned`, call for a new one."""
        kept, frames = self._read(), choose_frames(frames, "all").frames
        last_known = kept.view if kept else with_given_settings(UNFITTED, recipe)
        if not frames:
            return last_known
        try:
            basis = _digest(
                recipe.model_dump(mode="json", include=_SETTINGS),
                oracle.fingerprint,
                last_turned,
                read_size_wh(frames[-1]),
                sorted(slots.outlines) if slots else None,
            )
            count = min(len(frames), FITTED_FRAMES)
            if kept and kept.is_good_for(basis, count):
                return kept.view
            view = fit_view(frames, slots, oracle.store, recipe)
        except ParkfedError:  # asking for the labels meets the same fault, and reports it
            return with_given_settings(last_known, recipe)
        write_atomically(
            self._file, _KeptView(view=view, basis=basis, frames=count).model_dump_json()
        )
        return view

    def _read(self) -> _KeptView | None:
        try:
            return _KeptView.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return None  # a damaged file costs one more fit


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
