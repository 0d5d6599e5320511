"""Where `watch` keeps the views in which a run's camera had its slots and masks drawn."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from parkfed.clients.watching.alignment import alignment_file_of, remember_view
from parkfed.errors import ParkfedError
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import cache_dir


def views_folder(run: Path, camera: str) -> Path:
    """In the run, or for one that cannot be written, a copy in the cache."""
    folder = RunFolder.open(run)
    folder.trained_student(camera)  # refuses a name that the run lacks
    own = folder.views(camera)
    if os.access(run, os.W_OK):
        return own
    copy = cache_dir() / "views" / hashlib.sha256(bytes(own.resolve())).hexdigest()[:16]
    if own.exists() and not copy.exists():
        shutil.copytree(own, copy, copy_function=shutil.copyfile)
        copy.chmod(0o755)
    return copy


def slot_alignment_file(run: Path, camera: str, slots: Slots | None) -> Path | None:
    if not slots:
        return None
    if not (views := views_folder(run, camera)).exists():
        with suppress(ParkfedError):
            _remember_training_view(RunFolder.open(run), camera, views)
    return alignment_file_of(slots, views)


def _remember_training_view(run: RunFolder, camera: str, views: Path) -> None:
    """An earlier release kept none, but the run's frames may still be here."""
    data = run.recipe().data
    if run.slots_file(camera).exists() and data.path and Path(data.path).exists():
        from parkfed.commands.footage import training_frames  # slow to import, and seldom needed

        remember_view(read_slots(run.slots_file(camera)), training_frames(run, camera), views)
