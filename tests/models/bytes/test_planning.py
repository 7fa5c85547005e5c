import byte_samples as samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models.bytes.planning.cutting import cut, find_structures
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import LEVELS
from mixcode.models.bytes.planning.noise import find_noise
from mixcode.models.bytes.planning.plans import choose_depths
from mixcode.models.bytes.v1.mixing.tree import satisfies_kraft
from mixcode.models.bytes.v1.parts import MAX_PLANS, STORED
from mixcode.plugin import find_repeats


def as_array(data):
    return np.frombuffer(data, np.uint8).copy()


@pytest.mark.parametrize(
    ("kind", "structure"),
    [
        (samples.prose, ByteStructure(Kind.TEXT)),
        (samples.markup, ByteStructure(Kind.TEXT)),
        (samples.table, ByteStructure(Kind.TABLE, delimiter=ord(","))),
        (samples.genes, ByteStructure(Kind.GENES)),
        (samples.records, ByteStructure(Kind.RECORDS, stride=19)),
        (samples.picture, ByteStructure(Kind.RECORDS, stride=600, width=3)),
        (samples.sound, ByteStructure(Kind.SAMPLES, stride=2)),
        (samples.machine_code, ByteStructure(Kind.X86)),
    ],
)
def test_kinds_are_recognised(kind, structure):
    data = as_array(kind(100_000))
    assert set(find_structures(data, find_noise(data))) == {structure}


def test_many_strides_share_few_plans():
    rng = np.random.default_rng(0)
    parts = []
    for stride in range(11, 23):
        rows = rng.integers(0, 256, stride) + rng.integers(0, 2, (2**19 // stride, stride))
        parts.append(rows.astype(np.uint8).ravel())
    assert 4 < len(cut(np.concatenate(parts), LEVELS[6])[1]) <= MAX_PLANS


def test_only_the_compressed_member_is_stored():
    data = samples.prose(50_000) + samples.noise(50_000) + samples.prose(50_000, 1)
    before, member, _ = cut(as_array(data), LEVELS[6])[0]
    assert member.method == STORED
    assert abs(before.stop - 50_000) < 1024 > abs(member.stop - 100_000)


def test_headers_between_compressed_members_are_not_stored():
    header = b"endstream\nendobj\n%d 0 obj\n<< /Type /XObject /Filter /FlateDecode >>\nstream\n"
    data = b"".join(header % n + samples.noise(1500, n) for n in range(200))
    assert len(mixcode.compress(data, 1)) < 200 * (1500 + len(header) // 3)


@pytest.mark.parametrize("spread", [0.42, 0.5, 0.6])
def test_noise_with_uneven_counts_comes_near_its_entropy(spread):
    rng = np.random.default_rng(0)
    shares = np.exp(spread * rng.normal(size=256))
    shares /= shares.sum()
    entropy = -shares @ np.log2(shares) / 8
    data = rng.choice(256, 300_000, p=shares).astype(np.uint8).tobytes()
    assert 0.96 < entropy < 0.99
    assert len(mixcode.compress(data, 1)) < (entropy + 0.005) * len(data)


def test_noise_is_stored_whole_and_nothing_is_found_in_it():
    data = np.random.default_rng(0).bytes(1 << 24)
    assert len(mixcode.compress(data)) < len(data) + 20


def test_a_table_of_addresses_is_not_wide_text():
    addresses = 0x200000 + np.random.default_rng(0).integers(0, 1 << 16, 10_000)
    data = addresses.astype("<u8").view(np.uint8)
    assert {each.stride for each in find_structures(data, find_noise(data))} == {8}


def test_the_gaps_between_compressed_members_get_the_fastest_plan():
    data = as_array(b"".join(samples.prose(2000, i) + samples.noise(50_000, i) for i in range(4)))
    assert cut(data, LEVELS[9]) == cut(data, LEVELS[1])
    assert cut(data[:9000], LEVELS[9]) != cut(data[:9000], LEVELS[1])


@pytest.mark.parametrize(
    "data",
    [
        np.tile(np.random.default_rng(0).permutation(256), 40),
        np.cumsum(np.random.default_rng(0).integers(1, 9, 10_000)),
    ],
)
def test_even_byte_counts_alone_are_not_noise(data):
    assert not find_noise(data.astype(np.uint8)).any()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3000)), min_size=1, max_size=8))
def test_repeats_are_real_and_in_order(parts):
    data, done = as_array(b"x" + b"".join(samples.noise(size, seed) for seed, size in parts)), 0
    for start, stop, _, offset in find_repeats(data, 48).rows:
        assert max(done, offset + 1) <= start <= stop - 48
        assert np.array_equal(data[start:stop], data[offset:][: stop - start])
        done = stop


@given(st.dictionaries(st.integers(0, 255), st.integers(1, 10**6), min_size=1), st.booleans())
def test_a_tree_codes_every_byte_that_occurs(seen, digits_apart):
    counts = np.array([seen.get(byte, 0) for byte in range(256)])
    depths = choose_depths(counts, 2, digits_apart)
    assert satisfies_kraft(depths)
    assert all(depths[byte] for byte in seen)
    assert counts @ depths <= (1 if len(seen) <= 16 and not digits_apart else 2) * counts.sum()
