"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RecipeName = Annotated[
    str | None,
    Argument(
        metavar="[RECIPE]",
        help="A YAML file, or demo (default), cnrpark, fast, occupancy, paper, ndispark, pklot, "
        "folders.",
    ),
]
Data = Annotated[
    Path | None,
    Option(metavar="DIR", help="The dataset. With no recipe: a folder or a video for each camera."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, as in federation.rounds=3."),
]
Run = Annotated[Path, Argument(metavar="RUN", help="A finished run's folder.")]
FleetPath = Annotated[Path, Argument(metavar="FLEET", help="The folder that `init` wrote.")]
BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="This camera's bundle.")]
CameraName = Annotated[str, Option("--camera", metavar="NAME", help="Whose student to use.")]
SlotsFile = Annotated[
    Path | None, Option(metavar="FILE", help="Slots to use in place of the run's own.")
]
TeacherStart = Annotated[
    str | None,
    Option(
        metavar="WEIGHTS",
        help="What to fine-tune: a checkpoint's name, a .pt or .safetensors file, or none. "
        "By default the recipe's teacher.",
    ),
]
TeacherArchitecture = Annotated[
    str | None,
    Option(metavar="YAML", help="That of a .safetensors start. By default yolov5n.yaml."),
]
TeacherEpochs = Annotated[
    float | None,
    Option(metavar="N", help="Epochs of fine-tuning. By default the recipe's own schedule."),
]


def new_folder(kind: str) -> Path:
    return Path("runs", f"{kind}-{datetime.now():%Y%m%d-%H%M%S}")
