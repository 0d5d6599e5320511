from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from parkfed.commands.options import (
    Data,
    Settings,
    TeacherArchitecture,
    TeacherEpochs,
    TeacherStart,
    new_folder,
)


def paper(
    recipe: Annotated[
        str, Argument(metavar="[RECIPE]", help="The models and the schedule: a name or a file.")
    ] = "paper",
    data: Data = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write. Give it again to resume.")
    ] = None,
    settings: Settings = None,
    experiments: Annotated[str, Option(metavar="A,B,C")] = "table1,table2,table3,figure3",
    alpha: Annotated[
        float | None,
        Option(metavar="A", min=0, max=1, help="Human labels' weight in the distilled columns."),
    ] = None,
    site_teacher: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            exists=True,
            help="The in-domain teacher. By default one is fine-tuned on training frames.",
        ),
    ] = None,
    teacher_start: TeacherStart = None,
    teacher_architecture: TeacherArchitecture = None,
    teacher_epochs: TeacherEpochs = None,
    ndispark: Annotated[
        Path | None, Option(metavar="DIR", help="NDISPark, for Table 3's last row.")
    ] = None,
) -> None:
    """Run the experiments of Molo et al., and print our figures beside the published ones."""
    from parkfed.config.loading import load_recipe
    from parkfed.progress import console, print_result

    loaded = load_recipe(recipe, data=data, settings=settings or ())
    out = out or new_folder("paper")
    console.print(f"Experiments: {out}", soft_wrap=True)

    from parkfed.simulations.fine_tuning import FineTuning
    from parkfed.simulations.paper.experiments import run_experiments
    from parkfed.simulations.paper.report import MARKDOWN_FILE, for_terminal
    from parkfed.simulations.paper.study import Study

    study = Study(
        recipe=loaded,
        alpha=loaded.training.alpha if alpha is None else alpha,
        site_teacher=site_teacher
        or FineTuning(teacher_start, teacher_architecture, teacher_epochs),
        ndispark=ndispark,
    )
    results = run_experiments(study, [name.strip() for name in experiments.split(",")], out)
    print_result(for_terminal(results))
    console.print(f"Report: {out / MARKDOWN_FILE}", soft_wrap=True)
    if results.failed:
        raise Exit(1)
