import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import mixcode
from mixcode.models import ArrayModel, FastArrayModel
from mixcode.runtime.inputs.padding import zero_padding

PADDED = np.dtype(
    [("flag", "?"), ("when", ">M8[s]"), ("xy", "<f4", (2,)), ("z", "c16")], align=True
)
NESTED = np.dtype([("inner", PADDED), ("many", PADDED, (2,)), ("name", "U3"), ("none", "S0")])
OVERLAPPING = np.dtype({"names": ["a", "b"], "formats": ["<u4", "<f4"], "offsets": [0, 2]})
PLAIN = "? i1 u1 <i2 >u2 i4 >u4 i8 u8 f2 >f2 f4 >f4 f8 >f8 g c8 >c16 G M8[ns] >m8[D] S5 >U3 V3"
DTYPES = [*map(np.dtype, PLAIN.split()), PADDED, NESTED, OVERLAPPING]


def raw(array):
    return array.view(f"V{array.itemsize}").tobytes()


def check(array):
    for model in ArrayModel(), FastArrayModel():  # a chosen model is never passed over
        back = mixcode.decompress_array(mixcode.compress_array(array, model))
        assert (back.dtype, back.shape) == (array.dtype, array.shape)
        assert raw(back) == raw(zero_padding(array))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (9,), (700,), (70, 3), (4, 1, 9, 11)])
def test_any_bytes_come_back(dtype, shape):
    noise = np.random.default_rng(0).bytes(int(np.prod(shape)) * dtype.itemsize)
    check(np.frombuffer(noise, dtype).reshape(shape))


@given(hnp.arrays(hnp.scalar_dtypes(), hnp.array_shapes(min_dims=0, max_dims=5, max_side=7)))
def test_awkward_values_come_back(array):
    check(array)
    check(array.T)


@st.composite
def structured(draw):
    """Smooth, noisy or repetitive numbers, with odd bit patterns strewn in."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([(40,), (600,), (3500,), (50, 60), (300, 2), (6, 10, 12)]))
    dtype = np.dtype(draw(st.sampled_from(["u1", "i2", "i8", "u8", "f2", "f4", "f8"])))
    values = rng.normal(size=shape)
    for _ in range(draw(st.integers(0, 3))):
        values = values.cumsum(-1)
    changes = [
        lambda v: v * 10.0 ** rng.choice([-310, -40, -6, 2, 17, 140, 300]),
        lambda v: v.round(rng.integers(-1, 3)),
        lambda v: np.exp(v),
        lambda v: np.sin(np.arange(v.size) / 900).reshape(shape),
        lambda v: np.resize(v.ravel()[: rng.integers(1, 90)], shape),
        lambda v: v * (rng.random(shape) < 0.3),
        lambda v: v.astype(np.float32).astype(np.float64),
        lambda v: v.round() * 100 + (rng.random(shape) < 0.1),
    ]
    with np.errstate(all="ignore"):
        for change in draw(st.lists(st.sampled_from(changes), max_size=3)):
            values = change(values)
        array = values.astype(dtype)
    bits, top = array.view(f"u{dtype.itemsize}"), 1 << 8 * dtype.itemsize - 1
    for pattern in draw(
        st.lists(st.sampled_from([0, 1, top, top - 1, top - 2, 2 * top - 1]), max_size=2)
    ):
        bits[rng.random(shape) < rng.choice([0.002, 0.3])] = pattern
    return array


@settings(max_examples=250)
@given(structured())
def test_structured_values_come_back(array):
    check(array)


def test_a_long_array_is_modelled_in_parts(monkeypatch):
    monkeypatch.setattr("mixcode.models.arrays.v1.structure.parts.MAX_VALUES", 500)
    values = np.random.default_rng(0).normal(size=2400).cumsum()
    for shape in (2400,), (24, 100), (2, 2, 600):
        check(values.reshape(shape))
    check(values.view("V600"))
    check(values.view([("image", "f8", (30, 40))]))


def test_objects_are_refused_by_name():
    with pytest.raises(mixcode.ArgumentTypeError, match="objects"):
        mixcode.encode(np.array([None]), ArrayModel())
    with pytest.raises(mixcode.ArgumentTypeError, match="masked"):
        mixcode.encode(np.ma.masked_equal([1, 2], 2), ArrayModel())


def test_bare_bits_of_nested_subarrays():
    array = np.arange(90, dtype="f4").view([("triangle", np.dtype(("f4", 3)), 3)])
    bits = mixcode.encode(array, ArrayModel())
    assert mixcode.decode(bits, ArrayModel(), 10, array.dtype).tobytes() == array.tobytes()
