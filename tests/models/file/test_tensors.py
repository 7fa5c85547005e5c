import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode.models import ByteModel, FastFileModel, FileModel
from mixcode.models.file.v2.array import REPEATED, Array
from mixcode.models.file.v2.tree import code_tree
from mixcode.models.tensors import planning, v1

NAMES = {"bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2", "bool": "BOOL"}
TEXT = b"".join(b"line %d of %d says %s\n" % (n, n * n % 97, b"no" * (n % 5)) for n in range(900))
BFLOAT16_BITS = 10.46  # the entropy of a rounded Gaussian


def weights(*shape, dtype=ml_dtypes.bfloat16, seed=0):
    return (np.random.default_rng(seed).normal(size=shape) * 0.02).astype(dtype)


def with_header(header, body):
    return struct.pack("<Q", len(header)) + header + body


def safetensors(tensors, **metadata):
    entries, end = {"__metadata__": metadata}, 0
    for number, tensor in enumerate(tensors):
        name = NAMES.get(tensor.dtype.name, f"{tensor.dtype.kind.upper()}{8 * tensor.itemsize}")
        offsets = [end, end := end + tensor.nbytes]
        entries[f"layer.{number}"] = {"dtype": name, "shape": tensor.shape, "data_offsets": offsets}
    header = json.dumps(entries, sort_keys=True).encode()  # so not in the order of the data
    return with_header(header + b" " * (-len(header) % 8), b"".join(t.tobytes() for t in tensors))


def saved(save, *arrays):
    save(file := io.BytesIO(), *arrays)
    return file.getvalue()


def tar(*members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for number, data in enumerate(members):
            (info := tarfile.TarInfo(f"member{number}")).size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def packed(data, level=6, block_size=None):
    """The size, and the bytes that were coded as arrays."""
    model = FileModel(level) if level else FastFileModel()
    model.block_size = block_size or model.block_size
    blob = mixcode.compress(data, model=model)
    assert mixcode.decompress(blob) == data
    return len(blob), sum(row[2] for row in mixcode.describe(blob).contents if row[0] == "array")


@pytest.mark.parametrize("level", [0, 6])
def test_weights_cost_their_entropy_whatever_the_scales_of_rows_and_columns(level):
    scales = np.exp(np.random.default_rng(1).normal(size=(2, 600)))
    plain = weights(600, 600, dtype="f8")
    for tensor, slack in (plain, 1.005), (plain * scales[0] * scales[1, :, None], 1.012):
        size, _ = packed(safetensors([tensor.astype(ml_dtypes.bfloat16)]), level)
        assert BFLOAT16_BITS < 8 * size / plain.size < BFLOAT16_BITS * slack


def test_pruned_and_widened_weights_pay_for_no_zeros():
    tensor = weights(400, 500).astype("f4")
    tensor[weights(400, 500, seed=1) < 0] = 0
    assert 8 * packed(safetensors([tensor]))[0] / tensor.size < 1.01 * (1 + BFLOAT16_BITS / 2)


@pytest.mark.parametrize(
    "dtype", [*NAMES, "f2", "f4", "f8", "c8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
)
def test_every_dtype_goes_to_the_array_models(dtype):
    tensor = (weights(100, 200, dtype="f8").cumsum(0).cumsum(1) * 5 + 60).astype(dtype)
    tensor = weights(100, 200, dtype="f8").cumsum(0) > 0 if dtype == "bool" else tensor
    data = safetensors([tensor, tensor[:0], tensor[0, 0]])
    size, in_arrays = packed(data)
    assert size <= len(mixcode.compress(data, model=ByteModel())) + 4
    assert in_arrays == tensor.nbytes or dtype == "bool"


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("block_size", [None, 100_003])
@pytest.mark.parametrize(
    "write",
    [
        safetensors,
        lambda arrays: tar(
            TEXT[:99], safetensors(arrays[:2]), b'{"a": 1}', safetensors(arrays[2:])
        ),
        lambda arrays: saved(np.savez, *arrays),
        lambda arrays: tar(*(saved(np.save, array) for array in arrays)),
    ],
    ids=["safetensors", "safetensors.tar", "npz", "npy.tar"],
)
def test_tensors_are_found_in_any_archive_and_block(write, block_size, level):
    arrays = [weights(n, 300, dtype="f4", seed=n) for n in (100, 250, 30, 70)]
    size, in_arrays = packed(write(arrays), level, block_size)
    total = sum(array.nbytes for array in arrays)
    assert in_arrays > 0.99 * total and size < 0.84 * total


def test_tensors_are_found_within_deflate():
    tensor = weights(200, 300)
    assert packed(gzip.compress(safetensors([tensor])))[0] < 0.67 * tensor.nbytes


def test_a_block_may_end_in_a_npy_header():
    data = TEXT[:9900] + saved(np.save, array := weights(2000, dtype="f4"))
    assert packed(data, 6, 10_000)[1] == array.nbytes


def test_a_header_may_be_longer_than_a_block():
    data = safetensors([tensor := weights(200, 300)], licence="free " * 600_000)
    assert packed(tar(TEXT, data), 0, 1 << 20)[1] == tensor.nbytes


@pytest.fixture
def mixed(monkeypatch):
    """The size of each array that is mixed, in a trial or for good."""
    sizes, write = [], planning.WRITERS[v1.MIXED]
    spy = lambda channel, values: (sizes.append(values.nbytes), write(channel, values))  # noqa: E731
    monkeypatch.setitem(planning.WRITERS, v1.MIXED, spy)
    return sizes


def test_mixing_is_tried_once_on_noise_and_still_serves_what_follows(mixed):
    field = weights(100, 100, dtype="f4").cumsum(0).cumsum(1).astype("f2")
    packed(safetensors([*(weights(200, 400, seed=seed) for seed in range(5)), field]))
    assert len(mixed) == 3 and mixed[0] < 40_000 and mixed[1:] == [field.nbytes] * 2


def test_a_large_array_with_order_is_mixed_whatever_its_excerpts_say(mixed):
    packed(saved(np.save, ramp := np.arange(100_000) ** 2))
    assert ramp.nbytes in mixed


@pytest.mark.parametrize("level", [0, 6])
def test_hundreds_of_small_tensors(level, mixed):
    tensors = [weights(2000 + seed, seed=seed) for seed in range(300)]
    size, in_arrays = packed(safetensors(tensors), level, 500_000)
    assert in_arrays > 0.99 * sum(tensor.nbytes for tensor in tensors) and size < 0.7 * in_arrays
    assert len(mixed) < 20


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize(("block_size", "slack"), [(None, 1.002), (100_000, 1.15)])
def test_tied_and_zero_tensors_are_nearly_free(level, block_size, slack):
    first, second = weights(600, 500), weights(600, 500, seed=1)
    size, _ = packed(safetensors([first, 0 * abs(first), second, first]), level, block_size)
    assert size < slack * packed(safetensors([first, second]), level)[0]


@pytest.mark.parametrize(
    "entry",
    [
        *(
            f'{{"dtype": {dtype}, "shape": {shape}, "data_offsets": {offsets}}}'
            for dtype, shape, offsets in [
                ('"BF16"', "[90, 90]", "[0, 16200]"),
                ('"F32"', "[7]", "[3, 9001]"),
                ('"F4"', "[90, 90]", "[0, 4050]"),
                ("[]", "[900]", "[0, 900]"),
                ('"F64"', f"[{2**70}]", f"[0, {2**73}]"),
                ('"U8"', "[-30, -30]", "[0, 900]"),
                ('"U8"', "[900.0]", "[0, 900]"),
                ('"U8"', '"ab"', "[0, 900]"),
                ('"U8"', [1] * 99 + [900], "[0, 900]"),
                ('"U8"', "[900]", "[-900, 0]"),
                ('"U8"', "[900]", "[900, 0]"),
                ('"U8"', "[900]", f"[0.5, {10**400}]"),
                ('"U8"', "[900]", "[0]"),
            ]
        ),
        "null",
        '"\udcff"',
        "[" * 9999,
    ],
    ids=lambda entry: ascii(entry[:60]),
)
def test_a_header_that_lies_loses_neither_bytes_nor_size(entry):
    data = with_header(f'{{"a": {entry}, "b": {entry}}}'.encode(errors="surrogateescape"), TEXT)
    assert packed(data)[0] <= len(mixcode.compress(data, model=ByteModel())) + 4


@pytest.mark.parametrize("length", [0, 5, 99_999, 10**8, 2**56 - 1])
def test_a_length_that_lies_loses_no_bytes(length):
    data = struct.pack("<Q", length) + safetensors([weights(3000)])[8:]
    assert packed(data, 0, 2000)[1] == packed(data[3:], 0)[1] == 0


def test_safetensors_need_no_ml_dtypes():
    script = (
        "import sys, mixcode; sys.modules['ml_dtypes'] = None; data = sys.stdin.buffer.read();"
        "blob = mixcode.compress(data); assert mixcode.decompress(blob) == data; print(len(blob))"
    )
    data = safetensors([weights(200, 300)])
    run = subprocess.run(
        [sys.executable, "-c", script], input=data, capture_output=True, check=True
    )
    assert int(run.stdout) < 0.67 * len(data)


class Method:
    dtype = None

    def __init__(self, write=planning.WRITERS[v1.SCALED]):
        self.write = write

    def code(self, channel, symbols):
        if channel.reading:
            v1.read_values(channel, symbols, v1.SCALED)
        else:
            self.write(channel, symbols)


@settings(max_examples=200)
@given(
    st.sampled_from(["u1", "<u2", "<u4"]),
    st.lists(st.integers(1, 70), max_size=2),
    st.lists(st.integers(0, 2**32 - 1), min_size=3, max_size=3),
)
def test_the_scaled_code_keeps_any_bits(dtype, shape, masks):
    random = np.random.default_rng(masks[0])
    bits = random.integers(0, 2**32, shape) >> random.integers(0, masks[0] % 32 + 1, shape[-1:])
    bits = np.asarray(bits & masks[1] | masks[2] * (masks[0] % 2)).astype(dtype)
    back = mixcode.decode(mixcode.encode(bits, Method()), Method(), bits.shape, dtype=dtype)
    assert back.tobytes() == bits.tobytes()


@pytest.mark.parametrize("fields", [(16, 0, 0, 0), (0, 16, 0, 0), (0, 9, 128, 0), (1, 0, 0, 16)])
def test_keys_wider_than_their_values_are_refused(fields):
    def write(channel, symbols):
        channel.low_bits(0, 1)
        for field in fields:
            channel.count(field)

    with pytest.raises(mixcode.DamagedError, match="wider"):
        mixcode.decode(mixcode.encode([0], Method(write)), Method(), 9, dtype="u2")


class Tree:
    dtype = np.uint8

    def __init__(self, *nodes):
        self.nodes = list(nodes)

    def code(self, channel, symbols):
        code_tree(channel, symbols, self.nodes, ByteModel().code)


def test_an_array_whose_twin_was_dropped_is_coded_itself():
    array = Array(0, np.dtype("u1"), (900,))
    array.method, array.twin, array.write = REPEATED, Array(), planning.WRITERS[v1.TWO_PART]
    assert (
        mixcode.decode(mixcode.encode(TEXT[:900], Tree(array)), Tree(), 900).tobytes() == TEXT[:900]
    )


@pytest.mark.parametrize("twin", [1, 2])
def test_a_repeat_of_another_size_or_of_itself_is_refused(twin):
    first, second = Array(0, np.dtype("u1"), (400,)), Array(400, np.dtype("u1"), (500,))
    first.method, first.write = v1.TWO_PART, planning.WRITERS[v1.TWO_PART]
    second.method, second.code = REPEATED, lambda channel, *_: channel.count(twin)
    with pytest.raises(mixcode.DamagedError, match="repeats"):
        mixcode.decode(mixcode.encode(TEXT[:900], Tree(first, second)), Tree(), 900)
