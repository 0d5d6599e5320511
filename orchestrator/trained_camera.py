"""One camera of a finished run, ready to look at frames."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from parkfed.analyser import FrameAnalyser, FrameResult
from parkfed.media.frames import UnreadableFrameError, map_frames
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.slots.classifier import SlotClassifier
from parkfed.slots.files import read_slots
from parkfed.slots.view_reference import ViewReference
from parkfed.student.loading import load_predictor
from parkfed.student.runtimes import SIDE_BY_SIDE


class TrainedCamera:
    """`slots` replace the run's own. `runtime` is `auto`, `torch` or a format of `export`.

    `lanes` is how many frames share the cores. With 1, a single frame is answered soonest.
    """

    def __init__(
        self,
        run: Path | str,
        camera: str,
        *,
        slots: Path | str | None = None,
        runtime: str = "auto",
        lanes: int = SIDE_BY_SIDE,
    ) -> None:
        folder = RunFolder.open(Path(run))
        student = folder.trained_student(camera)
        classifier, reference = folder.classifier_file(camera), folder.view_reference_file(camera)
        own = read_slots(file) if (file := folder.slots_file(camera)).exists() else None
        used = read_slots(Path(slots)) if slots else own
        self._own_slots = used.same_as(own) if used and own else set()
        self.analyser = FrameAnalyser(
            load_predictor(student, folder.card(camera), folder.exports(camera), runtime, lanes),
            folder.recipe().student,
            used.with_cars_of(own) if used and own else used,
            classifier=SlotClassifier.read(classifier) if classifier.exists() else None,
            reference=ViewReference.read(reference) if reference.exists() else None,
            problem=folder.problem(camera),
        )

    def predict(
        self, frames: Iterable[Path | str], min_score: float | None = None
    ) -> Iterator[FrameResult | UnreadableFrameError]:
        """One item for each frame, in order. `min_score` does not affect the slots."""
        look = partial(self.analyser.look, min_score=min_score, in_usual_view=self._own_slots)
        for result in map_frames(look, map(Path, frames)):
            if isinstance(result, FrameResult) and result.refusal:
                raise result.refusal
            yield result
