"""A run's starting student: from scratch, from a named checkpoint or from a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from safetensors import SafetensorError
from safetensors.torch import load_file
from ultralytics.nn.tasks import yaml_model_load

from parkfed.config.recipe import Recipe, StudentConfig
from parkfed.errors import ParkfedError, first_line
from parkfed.student.checkpoints import load_network
from parkfed.student.network import (
    UnsuitableHeadError,
    build_network,
    get_weights,
    starting_slot_classifier,
)
from parkfed.student.slim_head import stock_box_width
from parkfed.student.spec import BOX_WIDTH_KEY, HEAD_WIDTH_KEY, StudentSpec
from parkfed.student.unfusing import unfused
from parkfed.weights import Weights, select, shapes_of

DEFAULT_ARCHITECTURE = "yolov5n.yaml"
# Half of Ultralytics' bins for a box's side. Large objects then fall to the coarse feature maps.
_SLIM_BINS = 8


class Role(NamedTuple):
    """What messages call the model, and the settings by which the user chose it."""

    noun: str
    weights: str
    architecture: str


STUDENT = Role("student", "student.weights", "student.architecture")


def starting_student(
    config: StudentConfig, class_names: Sequence[str], seed: int, role: Role = STUDENT
) -> tuple[StudentSpec, Weights]:
    own_architecture, given = _read_weights(config.weights, role) if config.weights else (None, {})
    if config.architecture or not own_architecture:
        architecture = _read_architecture(config.architecture or DEFAULT_ARCHITECTURE, role)
    else:
        architecture = own_architecture
    is_new_head = config.head_width != architecture.get(HEAD_WIDTH_KEY)
    if config.head_width and is_new_head:
        bins = min(architecture.get("reg_max", _SLIM_BINS), _SLIM_BINS)
        architecture = {key: value for key, value in architecture.items() if key != BOX_WIDTH_KEY}
        architecture |= {HEAD_WIDTH_KEY: config.head_width, "reg_max": bins}
    spec = StudentSpec(
        architecture=architecture,
        class_names=list(class_names),
        image_size=config.starting_image_size,
        frozen_layers=0,
    )
    try:
        network = build_network(spec, seed)
    except UnsuitableHeadError as error:
        raise ParkfedError(
            f"A {role.noun} needs a YOLO detection head, not {error}. "
            f"Change {role.architecture} or {role.weights}."
        ) from error
    if is_new_head and (config.head_width or 0) > (stock := stock_box_width(network.model[-1])):
        # Ultralytics could not train on from a box branch that is wider than its own.
        spec = spec.model_copy(update={"architecture": architecture | {BOX_WIDTH_KEY: stock}})
        network = build_network(spec, seed)
    weights = get_weights(network)
    if config.weights:
        given = unfused(given, network)
        weights |= _body(given, weights, spec, config.weights, role)
        weights |= _fitting_branches(given, weights, spec)
        spec = spec.model_copy(update={"frozen_layers": _frozen(config, spec)})
    return spec, weights


def with_slot_classifier(
    start: tuple[StudentSpec, Weights], recipe: Recipe
) -> tuple[StudentSpec, Weights]:
    """A detector with the slot classifier that the recipe asks for: its own, a new one or none."""
    spec, weights = start
    if recipe.student.slot_classifier:
        return spec, starting_slot_classifier(recipe.seed) | weights
    return spec, select(weights, lambda name: spec.part_of(name) != "slots")


def _read_weights(name: str, role: Role) -> tuple[dict[str, Any] | None, Weights]:
    if Path(name).suffix.lower() != ".safetensors":
        network = load_network(name, setting=role.weights)
        return network.yaml, get_weights(network)
    try:
        return None, {key: tensor.float().numpy() for key, tensor in load_file(name).items()}
    except (OSError, SafetensorError) as error:
        raise ParkfedError(f"Cannot read {role.weights} {name}: {first_line(error)}") from error


def _read_architecture(name: str, role: Role) -> dict[str, Any]:
    try:
        architecture: dict[str, Any] = yaml_model_load(name)
        if not {"backbone", "head"} <= architecture.keys():
            raise ValueError("it lists no layers")
    except (OSError, ValueError, AssertionError, yaml.YAMLError) as error:
        raise ParkfedError(
            f"Cannot read {role.architecture} '{name}'. Name an Ultralytics model YAML, "
            "such as yolo11n.yaml."
        ) from error
    return architecture


def _body(given: Weights, fresh: Weights, spec: StudentSpec, source: str, role: Role) -> Weights:
    """The backbone and neck, all of which must fit: a frozen random layer would ruin a run."""
    body = select(fresh, lambda name: spec.part_of(name) != "head")
    for name, tensor in body.items():
        if (found := given[name].shape if name in given else "missing") != tensor.shape:
            raise ParkfedError(
                f"{source} does not fit the {role.noun}: {name} is {found} there and "
                f"{tensor.shape} here. Set {role.architecture} to the one that it was trained as."
            )
    return {name: given[name] for name in body}


def _fitting_branches(given: Weights, fresh: Weights, spec: StudentSpec) -> Weights:
    """Each branch of the head that fits whole. One made for other classes starts fresh."""

    def branch_of(name: str) -> str:
        return name.split(".")[2]

    shapes = shapes_of(given)
    head = select(fresh, lambda name: spec.part_of(name) == "head")
    misfits = {branch_of(name) for name in head if shapes.get(name) != head[name].shape}
    return {name: given[name] for name in head if branch_of(name) not in misfits}


def _frozen(config: StudentConfig, spec: StudentSpec) -> int:
    match config.frozen_layers:
        case "backbone":
            return spec.backbone_layers
        case "body":
            return spec.body_layers
        case count if count <= spec.body_layers:
            return count
    raise ParkfedError(
        f"student.frozen_layers leaves nothing to train. Set it to {spec.body_layers} or less."
    )
