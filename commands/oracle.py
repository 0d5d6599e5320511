from pathlib import Path
from typing import Annotated

from typer import Option

from parkfed.commands.options import (
    RecipeName,
    Settings,
    TeacherArchitecture,
    TeacherEpochs,
    TeacherStart,
)
from parkfed.commands.signals import stop_event
from parkfed.errors import ParkfedError


def oracle(
    recipe: RecipeName = None,
    bundle: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="A fleet's oracle-bundle, which brings TLS, the host and the port."
        ),
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on. There is no TLS or login: trust its network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 50051,
    settings: Settings = None,
    training_sets: Annotated[
        list[Path] | None,
        Option("--fine-tune", metavar="DIR", help="First train on this COCO or YOLO set."),
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.pt", help="A new file for the fine-tuned teacher.")
    ] = None,
    teacher_start: TeacherStart = None,
    teacher_architecture: TeacherArchitecture = None,
    epochs: TeacherEpochs = None,
    no_serve: Annotated[bool, Option("--no-serve", help="Stop after fine-tuning.")] = False,
) -> None:
    """Serve a recipe's teacher over gRPC until interrupted, after fine-tuning it if asked."""
    is_tuning = any([training_sets, save, teacher_start, teacher_architecture, epochs, no_serve])
    if bundle:
        from parkfed.orchestrator.deployment.oracle_serving import serve_from_bundle
        from parkfed.protocol.bundle import Bundle

        if recipe or is_tuning:
            raise ParkfedError(
                "With --bundle the recipe is the fleet's, and only --set changes it."
            )
        serve_from_bundle(Bundle.open(bundle), settings or (), stop_event())
        return

    from parkfed.config.loading import changed, load_recipe
    from parkfed.progress import console

    loaded = load_recipe(recipe or "folders", settings=settings or ())
    if training_sets and save:
        from parkfed.simulations.fine_tuning import FineTuning, fine_tune, read_training_sets

        tuning = FineTuning(teacher_start, teacher_architecture, epochs)
        fine_tune(loaded, tuning, read_training_sets(training_sets, loaded.classes), save)
        loaded = changed(loaded, {"oracle.teacher": str(save)})
    elif is_tuning:
        raise ParkfedError("Fine-tuning needs both --fine-tune DIR and --save FILE.pt.")
    if no_serve:
        return

    from parkfed.orchestrator.oracle.server import OracleService, serve

    service = OracleService(loaded.oracle, loaded.classes)
    service.load()
    with serve(service, host, port) as address:
        console.print(f"The oracle is listening on {address}")
        stop_event().wait()
