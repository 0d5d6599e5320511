"""Takes the changes of the fleet file's slots into a board's own, which may have been corrected."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from parkfed.errors import ParkfedError
from parkfed.protocol.bundle import Bundle
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically

_NAMES_SHOWN = 10


def take_fleet_slots(bundle: Bundle) -> None:
    """Quick when nothing has changed. A slot that both changed stays, and is raised."""
    own_file, taken_file = bundle.slots_file, bundle.state / bundle.fleet_slots_file.name
    if (shipped := _content(bundle.fleet_slots_file)) is None:
        return
    conflicts: list[str] = []
    if not own_file.exists():
        read_slots(bundle.fleet_slots_file)  # it may be in the middle of being copied
        write_atomically(own_file, shipped)
    elif shipped == _content(taken_file):
        return
    else:
        earlier = next(filter(Path.exists, (taken_file, bundle.earlier_fleet_slots_file)), None)
        base, own = read_slots(earlier) if earlier else None, read_slots(own_file)
        merged, conflicts = merge(base, own, read_slots(bundle.fleet_slots_file))
        if not _are_same(merged, own):
            write_atomically(bundle.state / "slots-before.json", own_file.read_bytes())
            write_slots(own_file, merged)
    write_atomically(taken_file, shipped)
    if conflicts:
        raise ParkfedError(
            "These slots differ from the fleet file's new ones, and stay as they are here: "
            f"{', '.join(conflicts[:_NAMES_SHOWN])}. To take the fleet's, delete {own_file}."
        )


def merge(base: Slots | None, own: Slots, fleet: Slots) -> tuple[Slots, list[str]]:
    """Each slot from whichever side changed it since `base`, and the names that both changed."""
    if _are_same(own, fleet) or (base and _are_same(own, base)):
        return fleet.with_cars_of(own), []
    if base and _are_same(fleet, base):
        return own, []
    names = {**own.outlines, **fleet.outlines}
    if not base or own.size_wh != fleet.size_wh:  # outlines of two sizes cannot share a file
        return own, [name for name in names if not _is_same(name, own, fleet)]
    sides, conflicts = {}, []
    for name in names:
        if _is_same(name, own, base):
            sides[name] = fleet
        else:
            sides[name] = own
            if not (_is_same(name, fleet, base) or _is_same(name, fleet, own)):
                conflicts.append(name)
    return _picked(sides, own).with_cars_of(own), conflicts


def _picked(sides: Mapping[str, Slots], own: Slots) -> Slots:
    return replace(
        own,
        outlines={n: side.outlines[n] for n, side in sides.items() if n in side.outlines},
        cars={n: side.cars[n] for n, side in sides.items() if n in side.cars},
    )


def _is_same(name: str, one: Slots, other: Slots) -> bool:
    """A slot that neither has is the same in both."""
    return np.array_equal(one.outlines.get(name, []), other.outlines.get(name, []))


def _are_same(one: Slots, other: Slots) -> bool:
    return one.size_wh == other.size_wh and all(
        _is_same(name, one, other)
        and np.array_equal(one.cars.get(name, []), other.cars.get(name, []))
        for name in {*one.outlines, *other.outlines}
    )


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None
