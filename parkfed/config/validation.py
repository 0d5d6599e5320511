"""Turns pydantic's findings into one line that names the key and the cure."""

from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from parkfed.errors import ParkfedError
from parkfed.passwords import redact

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Any, source: str, within: str = "") -> Model:
    """`within` is the key under which the user wrote these values."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        findings = error.errors()
        keys, siblings = _locate(model, findings[0]["loc"])
        key = ".".join([within, *keys] if within else keys)
        if findings[0]["type"] == "extra_forbidden":
            guesses = get_close_matches(keys[-1].lower(), siblings, n=1)
            known = f"The settings there are: {', '.join(siblings) or 'none'}."
            hint = f"Did you mean {guesses[0]}?" if guesses else known
            raise ParkfedError(f"{source}: there is no setting {key}. {hint}") from error
        # A value that fits no member of a union has a finding for each.
        reasons = [f["msg"] for f in findings if _locate(model, f["loc"])[0] == keys]
        reason = ", or ".join(text.removeprefix("Value error, ") for text in reasons)
        if findings[0]["type"] == "missing":
            raise ParkfedError(f"{source}: {key} is missing.") from error
        subject = f"{key} is {redact(repr(findings[0]['input'])):.60}. " if keys else ""
        raise ParkfedError(f"{source}: {subject}{reason}.") from error


def _locate(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The keys down to the faulty setting, and the settings that exist beside it."""
    keys: list[str] = []
    steps = map(str, location)
    for key in steps:
        if key == "[key]":  # the fault is in that name
            break
        if key == model.__name__ or key.startswith("literal["):  # names a member of a union
            continue
        keys.append(key)
        field = model.model_fields.get(key)
        section = section_of(field.annotation) if field else None
        if section is None:
            break
        if field and get_origin(field.annotation) is dict:  # the next step is the user's own name
            keys += islice(steps, 1)
        model = section
    return keys, list(model.model_fields)


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, even if it is optional."""
    options = (annotation, *get_args(annotation))
    return next((o for o in options if isinstance(o, type) and issubclass(o, BaseModel)), None)
