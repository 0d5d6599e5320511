import io
import json
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from flwr.app import Array
from hypothesis import given
from hypothesis import strategies as st

from parkfed.protocol import wire

SHAPES = {"a.weight": (6, 5), "a.bias": (6,), "a.running_var": (6,), "scalar": ()}
SEEDS = st.integers(0, 2**16)


def random_weights(seed, shapes=SHAPES):
    rng = np.random.default_rng(seed)
    return {name: np.array(rng.normal(size=shape), np.float32) for name, shape in shapes.items()}


@given(SEEDS, st.sampled_from([None, random_weights(0)]))
def test_without_a_step_nothing_is_lost(seed, reference):
    weights = random_weights(seed)
    decoded = wire.decode(wire.encode(weights, reference), reference)
    np.testing.assert_equal(decoded, weights)
    assert {tensor.dtype for tensor in decoded.values()} == {np.dtype(np.float32)}


@given(SEEDS, st.floats(0.001, 2))
def test_rounding_is_within_half_a_step_and_spares_the_statistics(seed, step):
    reference, weights = random_weights(seed), random_weights(seed + 1)
    decoded = wire.decode(wire.encode(weights, reference, step), reference)

    np.testing.assert_array_equal(decoded.pop("a.running_var"), weights["a.running_var"])
    for name, tensor in decoded.items():
        change = weights[name] - reference[name]
        size = max(step * np.sqrt(np.mean(change**2)), np.abs(change).max() / 127)
        assert np.abs(tensor - weights[name]).max() <= size / 2 + 1e-5


@pytest.mark.parametrize("weights", [{}, random_weights(0)])
def test_no_change_arrives_exactly(weights):
    np.testing.assert_equal(wire.decode(wire.encode(weights, weights, 0.5), weights), weights)


@pytest.mark.parametrize("step", [0, 0.5])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_rounding_does_not_hide_what_is_not_finite(poison, step):
    reference, weights = random_weights(0), random_weights(1)
    weights["a.bias"][2] = poison
    decoded = wire.decode(wire.encode(weights, reference, step), reference)
    assert [name for name in decoded if not np.isfinite(decoded[name]).all()] == ["a.bias"]


def test_many_tensors_travel_in_few_small_arrays():
    shapes = {f"layer{index}.weight": (20, 20) for index in range(500)}
    record = wire.encode(random_weights(1, shapes), random_weights(0, shapes), 0.5)
    assert len(record) <= 4
    assert record.count_bytes() < 500 * 400 * 4 / 8


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (SHAPES | {"a.weight": (5, 6)}, r"a.weight has shape \(5, 6\), not \(6, 5\)"),
        (SHAPES | {"a.running_var": (7,)}, "a.running_var has shape"),
        (SHAPES | {"extra": (1,)}, "extra has shape"),
        ({}, "a.bias has shape None"),
    ],
)
def test_other_shapes_are_refused(shapes, message):
    with pytest.raises(wire.MalformedWeightsError, match=message):
        wire.decode(wire.encode(random_weights(0, shapes)), random_weights(0))


@pytest.mark.parametrize("step", [0, 0.5])
@pytest.mark.parametrize("key", ["manifest", "parameters", "statistics"])
def test_a_cut_off_or_missing_array_is_refused(key, step):
    reference = random_weights(0)
    record = wire.encode(random_weights(1), reference, step)
    record[key] = Array(record[key].numpy()[:3])
    with pytest.raises(wire.MalformedWeightsError):
        wire.decode(record, reference)
    del record[key]
    with pytest.raises(wire.MalformedWeightsError):
        wire.decode(record, reference)


def claiming(shape, dtype):
    """An array whose .npy header claims much, with nothing behind it."""
    file = io.BytesIO()
    header = {"shape": shape, "descr": dtype, "fortran_order": False}
    np.lib.format.write_array_header_1_0(file, header)
    return Array(dtype, shape, "numpy.ndarray", file.getvalue())


def deflated(content):
    return Array(np.frombuffer(zlib.compress(content), np.uint8))


BOMBS = {
    "a header of terabytes": ("statistics", lambda: claiming((2**40,), "<f4")),
    "a header of gigabytes": ("parameters", lambda: claiming((2**28,), "<f4")),
    "items of no size": ("statistics", lambda: claiming((2**28,), "|S0")),
    "endless codes": ("parameters", lambda: deflated(b"\x01" * 2**26)),
    "an endless manifest": ("manifest", lambda: deflated(b" " * 2**26)),
    "a deep manifest": ("manifest", lambda: deflated(b"[" * 2**18)),
    "a huge tensor": ("manifest", lambda: deflated(json.dumps([{"a": [2**70]}, {}]).encode())),
}


@pytest.mark.parametrize("reference", [None, random_weights(0)], ids=["whole", "as a change"])
@pytest.mark.parametrize(("key", "bomb"), BOMBS.values(), ids=BOMBS)
def test_a_small_message_cannot_take_much_memory(key, bomb, reference):
    record = wire.encode(random_weights(1), reference, 0.5)
    record[key] = bomb()
    tracemalloc.start()
    try:
        with suppress(wire.MalformedWeightsError):
            wire.decode(record, reference)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


@given(
    st.sampled_from(["manifest", "parameters", "statistics", "steps"]),
    st.integers(0, 200),
    st.binary(max_size=20),
)
def test_damage_is_refused_or_keeps_the_shapes(key, place, junk):
    reference = random_weights(0)
    record = wire.encode(random_weights(1), reference, 0.5)
    array = record[key]
    data = array.data[:place] + junk + array.data[place + len(junk) :]
    record[key] = Array(array.dtype, array.shape, array.stype, data)
    with suppress(wire.MalformedWeightsError):
        assert {name: t.shape for name, t in wire.decode(record, reference).items()} == SHAPES


def test_the_shape_of_the_steps_cannot_reshape_a_tensor():
    reference = random_weights(0)
    record = wire.encode(random_weights(1), reference, 0.5)
    record["steps"] = Array(record["steps"].numpy().reshape(-1, 1, 1, 1))
    assert {name: t.shape for name, t in wire.decode(record, reference).items()} == SHAPES
