import array
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import join, noise, split

import mixcode
from mixcode import errors
from mixcode.models import Coin, Mixture, Restart, TwoPart, nine_coins

FLIPS = np.packbits(np.random.default_rng(0).random(1_000_000) < 0.8).tobytes()


@pytest.mark.parametrize("size", [0, 1, 99, 100, 101, 200, 1001])
def test_blocks_round_trip_whatever_the_threads(toys, size):
    data = noise(size)
    blob = mixcode.compress(data, model="toy", threads=1)
    assert len(split(blob)) == max(1, -(-size // 100))
    assert mixcode.compress(data, model="toy", threads=3) == blob
    assert mixcode.decompress(blob, threads=1) == mixcode.decompress(blob, threads=3) == data


@given(st.binary(max_size=300))
def test_short_input_grows_by_at_most_24_bytes(data):
    blob = mixcode.compress(data)
    assert mixcode.decompress(blob) == data
    assert mixcode.describe(blob).container_bytes <= 24
    assert len(blob) <= len(data) + 24


def test_a_level_stores_what_it_cannot_shrink_but_a_named_model_is_always_used():
    data = noise(5000)
    assert mixcode.compress(data).endswith(data)
    assert mixcode.describe(mixcode.compress(data)).model == "stored"
    assert len(mixcode.compress(data, model="coin:theta=0.9")) > 1.5 * len(data)


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("coin:theta=0.8", Coin(0.8)),
        ("mixture", Mixture(nine_coins())),
        ("two-part", TwoPart(nine_coins())),
        ("mixture:restart=10", Restart(Mixture(nine_coins()), 10)),
        ("two-part:restart=10", Restart(TwoPart(nine_coins()), 10)),
    ],
)
def test_a_coin_model_costs_its_bits_and_at_most_40_bytes(text, model):
    flips = np.unpackbits(np.frombuffer(FLIPS, np.uint8))
    bits = mixcode.encode(flips, model).tobytes()
    blob = mixcode.compress(FLIPS, model=text)
    assert blob == mixcode.compress(FLIPS, model=model)
    assert blob.endswith(bits) and len(blob) - len(bits) <= 40
    assert mixcode.decompress(blob) == FLIPS
    assert len(mixcode.compress_array(flips.astype(int), model)) - len(bits) <= 40
    found = mixcode.describe(blob)
    assert (found.model, found.payload_bytes, found.compressed_size) == (text, len(bits), len(blob))


def test_the_two_codes_files_differ_by_the_theoretical_gap():
    ones = np.unpackbits(np.frombuffer(FLIPS, np.uint8)).reshape(-1, 10).sum(axis=1)[:, None]
    theta = np.arange(1, 10) / 10
    terms = theta**ones * (1 - theta) ** (10 - ones)
    gap = np.log2(terms.sum(axis=1) / terms.max(axis=1)).sum() / 8
    two_part = mixcode.compress(FLIPS, model="two-part:restart=10")
    mixture = mixcode.compress(FLIPS, model="mixture:restart=10")
    assert len(two_part) - len(mixture) == pytest.approx(gap, abs=3)


@pytest.mark.parametrize(
    "buffer",
    [
        bytearray(b"abc"),
        memoryview(b"abcdef")[::2],
        array.array("d", [1.5, 2]),
        np.arange(6, dtype=">u2").reshape(2, 3).T,
        np.zeros((0, 3)),
        np.array(["2020-01-01"], "M8[D]"),
        np.float32(3),
    ],
)
def test_any_buffer_is_its_bytes(toys, buffer):
    expected = buffer.tobytes() if hasattr(buffer, "tobytes") else bytes(buffer)
    assert mixcode.decompress(bytearray(mixcode.compress(buffer, model="toy"))) == expected


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"data": "text"}, errors.ArgumentTypeError),
        ({"data": [1, 0]}, errors.ArgumentTypeError),
        ({"data": 5}, errors.ArgumentTypeError),
        ({"data": np.array([None])}, errors.ArgumentTypeError),
        ({"level": 10}, errors.ArgumentError),
        ({"level": 3, "model": "toy"}, errors.ArgumentError),
        ({"model": object()}, errors.ModelError),
        ({"model": Coin}, errors.ModelError),
        ({"model": "absent"}, errors.MissingModelError),
        ({"model": "toy", "threads": -1}, errors.ArgumentError),
        ({"model": "toy", "executor": 2}, errors.ArgumentTypeError),
        ({"model": "toy:block_size=-1"}, errors.ModelError),
    ],
)
def test_bad_arguments_are_refused_by_name(toys, arguments, error):
    with pytest.raises(error):
        mixcode.compress(**{"data": b"", **arguments})


def test_an_impossible_symbol_is_named_with_its_place():
    with pytest.raises(errors.SymbolError, match="17"):
        mixcode.compress(b"\xff\xff\xbf", model="coin:theta=1")


def test_joined_files_decode_as_one_and_no_junk_may_follow(toys):
    first, second = (mixcode.compress(noise(250, seed), model="toy") for seed in (1, 2))
    assert mixcode.decompress(first + second) == noise(250, 1) + noise(250, 2)
    assert mixcode.describe(first + second).streams == 2
    for junk in (b"\0\1", b"junk" * 9, second[:-1], second[:2], second[:-1] + b"\x55"):
        with pytest.raises(errors.FormatError):
            mixcode.decompress(first + junk)


@pytest.mark.parametrize("order", ["ac", "bc", "ab", "bac", "aabc", "aBc", "abcc", "abABC"])
def test_blocks_that_are_dropped_moved_or_from_another_file(toys, order):
    ours, theirs = (split(mixcode.compress(noise(300, seed), model="toy")) for seed in (1, 2))
    blocks = dict(zip("abcABC", ours + theirs, strict=True))
    with pytest.raises(errors.FormatError):
        mixcode.decompress(join(blocks[letter] for letter in order))


def test_foreign_and_empty_files():
    with pytest.raises(errors.ForeignError):
        mixcode.decompress(b"\xfd7zXZ\0")
    with pytest.raises(errors.TruncatedError):
        mixcode.decompress(b"")


def test_output_is_capped_over_all_streams_before_it_is_decoded(toys):
    blob = mixcode.compress(noise(80), model="toy") * 2
    assert len(mixcode.decompress(blob, max_output=160)) == 160
    toys.decoded.clear()
    with pytest.raises(errors.LimitError, match="max_output"):
        mixcode.decompress(blob, max_output=159)
    assert len(toys.decoded) == 1


def test_describe_accounts_for_every_byte_of_a_buffer_or_a_file(toys):
    blob = mixcode.compress(noise(250), model="toy")
    for found in map(mixcode.describe, (blob, io.BytesIO(blob))):
        assert [(block.start, block.size) for block in found.blocks][1:] == [(100, 100), (200, 50)]
        assert found.container_bytes + found.payload_bytes == len(blob)
    with pytest.raises(errors.TruncatedError):
        mixcode.describe(blob[:-1])
    assert not toys.decoded
