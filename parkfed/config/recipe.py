"""The schema of a recipe. Each part of parkfed takes its own section."""

import logging
from collections.abc import Mapping
from datetime import date
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

log = logging.getLogger(__name__)

Share = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
ImageSize = Annotated[int, Field(ge=64, le=4096)]
StrideMultiple = Annotated[ImageSize, Field(multiple_of=32)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
NoneByName = BeforeValidator(lambda value: None if str(value).lower() == "none" else value)
Auto = Literal["auto"]
"""Left to each camera, which fits it to its own view."""

DEFAULT_IMAGE_SIZE = 640


class Section(BaseModel):
    """Frozen and strict, so that a typo fails at once."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    removed: ClassVar[Mapping[str, object]] = {}
    """Settings that stored recipes name and that no longer exist, with their old defaults."""

    @model_validator(mode="before")
    @classmethod
    def _drop_removed_settings(cls, values: Any) -> Any:
        if not (cls.removed and isinstance(values, dict)):
            return values
        for key, default in cls.removed.items():
            if values.get(key, default) != default:
                log.warning("The setting %s is ignored: the slot classifier does its work.", key)
        return {key: value for key, value in values.items() if key not in cls.removed}


class RenderedConfig(Section):
    cameras: PositiveInt = 9
    """Viewpoints to render."""
    extra_cameras: tuple[Literal["overhead", "far"], ...] = ()
    """Also `overhead`, which looks straight down, and `far`, whose cars are about 25 pixels."""
    nights: bool = False
    """Every third frame is taken at night, under lamps."""
    train_frames: PositiveInt = 16
    """Training frames a camera."""
    test_frames: PositiveInt = 4
    """Test frames a camera, from another day."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Seeds the scene. It is apart from the run's seed, so that runs share their frames."""


class DataConfig(Section):
    kind: Literal["folders", "cnrpark", "pklot", "ndispark", "rendered"] = "folders"
    """The dataset's layout."""
    path: str | None = None
    """Its folder (`--data`). Without one, `cnrpark`, `pklot` and `ndispark` are downloaded."""
    cameras: tuple[str, ...] | None = None
    """Use only these cameras."""
    held_out: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """`folders`, `pklot` by frame: the share of each camera's last frames kept for scoring."""
    video_interval: Positive = 1.0
    """`folders`: seconds between the frames taken from a video."""
    split: Literal["day", "frame"] = "day"
    """`frame` tests on `cnrpark`'s annotated frames, or on `pklot`'s last training frames."""
    train_days: dict[str, tuple[date, ...]] = {}
    """`pklot`: each camera's training days."""
    test_days: tuple[date, ...] = ()
    """`cnrpark`, `pklot`: days that are only scored. With none, `pklot` scores all other days."""
    unused_days: tuple[date, ...] = ()
    """`cnrpark`, `pklot`: days left out altogether, such as the test days while you tune."""
    rendered: RenderedConfig = RenderedConfig()

    @model_validator(mode="after")
    def _never_ignore_a_path(self) -> Self:
        if self.kind == "rendered" and self.path:
            raise ValueError("This recipe renders its frames. Leave out the recipe to use --data")
        return self


class TilesConfig(Section):
    grid: Annotated[int, Field(ge=2, le=8)] = 2
    """Tiles along each side."""
    overlap: Annotated[float, Field(ge=0, le=0.8)] = 1 / 3
    """The share of a tile that its neighbour also covers."""
    image_size: ImageSize = 672
    """The long side at which the teacher sees a tile."""


class OracleConfig(Section):
    address: str | None = None
    """HOST:PORT of a running `parkfed oracle`. Without it, a simulation starts its own."""
    teacher: str = "facebook/detr-resnet-50"
    """An Ultralytics checkpoint (`*.pt`) or a Transformers detector, by name or path."""
    slot_teacher: Annotated[Annotated[str, Field(min_length=1)] | None, NoneByName] = (
        "facebook/dinov2-small"
    )
    """The vision model that says whether an outline is taken. `none` switches it off."""
    image_size: ImageSize = 640
    """The long side at which the teacher sees the whole frame."""
    tiles: Annotated[TilesConfig | Auto | None, NoneByName] = "auto"
    """Closer looks, which find small cars: fitted to each camera, one grid for all, or `none`."""
    nms_iou: Share = 0.5
    """Boxes of one class that overlap more than this become one."""
    runtime: Literal["auto", "torch", "openvino"] = "auto"
    """What runs a Transformers teacher. `auto` is OpenVINO on a CPU, if it is installed."""
    int8: bool = True
    """Under OpenVINO, run the teacher's convolutions in 8 bits."""
    device: Device = "auto"
    """`auto` is a CUDA GPU that works, or else the CPU. Also `cpu`, `cuda`, `cuda:N` or `mps`."""
    timeout: Positive = 600
    """Seconds that a camera waits for one frame's labels."""


class LabelsConfig(Section):
    removed = MappingProxyType({"repair": False})

    frames: PositiveInt | Literal["all"] = 12
    """How many of its frames each camera has the oracle label."""
    min_score: Share | Auto = "auto"
    """The oracle's boxes from this score up are the student's targets. See [Views](views.md)."""
    quarter_turns: Annotated[int, Field(ge=0, le=3)] | Auto = "auto"
    """Anticlockwise turns that make a frame upright. With `auto`, each camera finds its own."""


class StudentConfig(Section):
    removed = MappingProxyType({"slot_min_score": 0.1})

    weights: Annotated[Annotated[str, Field(min_length=1)] | None, NoneByName] = "yolov5nu.pt"
    """A checkpoint's name, a `.pt` or `.safetensors` file, or `none` to start from scratch."""
    architecture: str | None = None
    """An Ultralytics model YAML. By default a `.pt` file's own, or else `yolov5n.yaml`."""
    head_width: Annotated[PositiveInt | None, NoneByName] = 32
    """Channels of a slim detection head. `none` keeps the architecture's own head."""
    frozen_layers: Annotated[int, Field(ge=0)] | Literal["backbone", "body"] = "body"
    """A count, `backbone`, or `body` (backbone and neck). From scratch, nothing is frozen."""
    image_size: StrideMultiple | Auto = "auto"
    """The long side at which the student sees a frame. `auto` follows the size of its cars."""
    min_score: Share = 0.3
    """The student's boxes from this score up count for precision, recall and `predict`."""
    slot_classifier: bool = True
    """Also train a tiny network on each slot's pixels. Without it, the boxes alone tell states."""
    slot_frames: Annotated[int, Field(ge=0)] = 24
    """On how many unlabelled frames a camera fits its finished student to its slots."""

    @model_validator(mode="before")
    @classmethod
    def _read_format_1(cls, values: Any) -> Any:
        """A stored recipe names every setting, and one without this one trained no classifier."""
        older = cls.model_fields.keys() - {"slot_classifier", "slot_frames"}
        if isinstance(values, dict) and values.keys() >= older:
            return {"slot_classifier": False} | values
        return values

    @property
    def starting_image_size(self) -> int:
        """Of a student that no camera has fitted to its view."""
        return DEFAULT_IMAGE_SIZE if self.image_size == "auto" else self.image_size


class AugmentConfig(Section):
    removed = MappingProxyType({"foliage": 0})

    flip: Share = 0.5
    """The chance of a left-right flip."""
    zoom: Annotated[float, Field(ge=1)] = 1.35
    """Zoom in or out by up to this factor."""
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    """Degrees either way."""
    shear: Annotated[float, Field(ge=0, le=45)] = 0
    """Degrees either way."""
    brightness: NonNegative = 0.4
    """The spread of gain and gamma, as a natural logarithm."""
    colour: NonNegative = 0.1
    """The spread of each channel's gain, as a natural logarithm."""
    noise: NonNegative = 0
    """The largest standard deviation of pixel noise, out of 255."""


class TrainingConfig(Section):
    steps: PositiveInt = 30
    """Optimiser steps of each camera in a round."""
    epochs: Annotated[Positive | None, NoneByName] = None
    """Crops for each labelled frame in a round, in place of `steps`."""
    batch_size: PositiveInt = 4
    """Crops in a step."""
    crop_size: Annotated[StrideMultiple | None, NoneByName] = 256
    """The side of the square crops that are trained on. `none` trains on whole frames."""
    learning_rate: Positive = 4e-3
    """AdamW's peak rate. One cosine spans all the rounds."""
    weight_decay: NonNegative = 0.01
    """AdamW's weight decay."""
    alpha: Share = 0
    """The weight of human labels in the loss. The oracle's have the rest."""
    device: Device = "auto"
    """`auto` is a CUDA GPU that works, or else the CPU. Also `cpu`, `cuda`, `cuda:N` or `mps`."""
    bfloat16: bool = True
    """Compute in bfloat16 where the hardware has it."""
    augment: AugmentConfig = AugmentConfig()


class PrivacyConfig(Section):
    clipping_norm: Positive = 5.0
    """Each camera's update is cut to this L2 norm."""
    noise_multiplier: Positive = 1.0
    """The noise on the sum of the updates, in clipping norms."""
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-3
    """The delta at which epsilon is reported."""


class FederationConfig(Section):
    rounds: PositiveInt = 6
    """Rounds of training."""
    participation: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the cameras drawn for each round."""
    round_timeout: Positive = 3600
    """Seconds that the coordinator waits for a round's replies."""
    quantisation: NonNegative = 0.5
    """The wire rounds weight changes to this share of their RMS. 0 sends float32."""
    privacy: Annotated[PrivacyConfig | None, NoneByName] = None
    """Central differential privacy. `{}` switches it on with the defaults."""
    hostile_cameras: tuple[str, ...] = ()
    """In simulation, these cameras send updates with the sign flipped, at ten times the size."""


class StrategyConfig(Section):
    """A strategy's name. The other keys are its settings, which the strategy checks."""

    model_config = ConfigDict(extra="allow")

    name: str = "fedavg"
    """A name from `parkfed strategies`, `module:Class` or `file.py:Class`."""

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class ScoringConfig(Section):
    oracle: bool = True
    """Also score one pass of the teacher, at its own default size, on the test frames."""
    occupancy: bool = True
    """Also score the slots' states, on every test frame that has slot labels."""
    every_round: bool = False
    """Score the students after every round, for the report's curves."""
    other_cameras: bool = False
    """Score every student on every camera, for the report's matrix."""


class Recipe(Section):
    """Every setting of a run. `load_recipe` makes one."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Seeds everything that is random in a run."""
    classes: Annotated[dict[str, tuple[str, ...]], Field(min_length=1)] = {
        "vehicle": ("car", "truck", "bus")
    }
    """Each class of the student, with the teacher's classes that it merges."""
    data: DataConfig = DataConfig()
    oracle: OracleConfig = OracleConfig()
    labels: LabelsConfig = LabelsConfig()
    student: StudentConfig = StudentConfig()
    training: TrainingConfig = TrainingConfig()
    federation: FederationConfig = FederationConfig()
    strategy: StrategyConfig = StrategyConfig()
    scoring: ScoringConfig = ScoringConfig()

    @model_validator(mode="after")
    def _give_each_teacher_class_one_home(self) -> Self:
        names = [name.casefold() for merged in self.classes.values() for name in merged]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"classes lists '{repeated[0]}' twice")
        if not all(self.classes.values()):
            raise ValueError("each of the classes needs at least one of the teacher's classes")
        return self
