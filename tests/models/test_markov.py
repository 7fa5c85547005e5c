import collections
import copy
import math
import pickle
import tracemalloc

import numpy as np
import pytest
from flips import real_code
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import KT, Markov, Mixture, Restart, TwoPart
from mixcode.plugin import restore, working_copy

LETTERS = np.random.default_rng(0).integers(0, 5, 3000)


def expected_bits(symbols, order, alphabet):
    """The Dirichlet mixture's length in each context."""
    padded = [0] * order + list(symbols)
    following = collections.defaultdict(collections.Counter)
    for place, symbol in enumerate(symbols):
        following[tuple(padded[place : place + order])][symbol] += 1
    nats = 0.0
    for counts in following.values():
        nats += math.lgamma(counts.total() + alphabet / 2) - math.lgamma(alphabet / 2)
        nats -= sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in counts.values())
    return nats / math.log(2)


@given(
    st.sampled_from([(0, 2), (3, 2), (64, 2), (2, 1), (2, 3), (1, 256), (8, 256), (3, 70_000)]),
    st.lists(st.sampled_from([0, 1, 2, -1]) | st.integers(0, 255)),
)
def test_the_length_is_that_of_kt_in_each_context(shape, numbers):
    symbols = [number % shape[1] for number in numbers] * 3
    found = real_code(symbols, Markov(*shape)).ideal_bits
    assert found == pytest.approx(expected_bits(symbols, *shape), abs=1e-6)


@pytest.mark.parametrize("shape", [(1, 256), (2, 40), (8, 256), (14, 2), (64, 2)])
def test_counts_survive_growth_within_the_stated_memory(shape):
    symbols, model = (
        np.tile(np.random.default_rng(0).integers(0, shape[1], 16_500), 2),
        Markov(*shape),
    )
    assert real_code(symbols, model).ideal_bits == pytest.approx(expected_bits(symbols, *shape))
    running = mixcode.start(model)
    mixcode.encode(symbols[:16_500], running)
    assert 4 * running.heap.handle[1] <= model.memory(16_500)


@pytest.mark.parametrize("alphabet", [2, 5])
def test_order_0_is_kt(alphabet):
    symbols = LETTERS % alphabet
    assert mixcode.encode(symbols, Markov(0, alphabet)) == mixcode.encode(
        symbols, KT(0.5, alphabet)
    )
    mixcode.check_model(Markov(2, alphabet))


@pytest.mark.parametrize("shape", [(8, 256), (60, 2)])
def test_memory_grows_with_the_contexts_seen_and_is_given_back(shape):
    symbols = np.random.default_rng(0).integers(0, shape[1], 20_000)
    mixcode.encode(symbols, mixcode.start(Markov(*shape)))
    tracemalloc.start()
    running = mixcode.start(Markov(*shape))
    mixcode.encode(np.ones_like(symbols), running)
    few = tracemalloc.get_traced_memory()[0]
    mixcode.encode(symbols, running)
    many = tracemalloc.get_traced_memory()[0]
    del running
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert max(few, left) < 30_000 < 24 * len(symbols) < many < 150 * len(symbols)


def trained(model):
    running = mixcode.start(model)
    mixcode.encode(LETTERS[:1000], running)
    return running


@pytest.mark.parametrize("every", [None, 700, 500])
@pytest.mark.parametrize(
    "duplicate",
    [mixcode.start, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))],
    ids=["start", "deepcopy", "pickle"],
)
def test_a_copy_carries_on_by_itself(duplicate, every):
    model = Restart(Markov(3, 5), every) if every else Markov(3, 5)
    expected, original = mixcode.measure(LETTERS, model).symbol_bits[1000:], trained(model)
    first, second = duplicate(original), duplicate(original)
    assert (mixcode.measure(LETTERS[1000:], first).symbol_bits == expected).all()
    assert (mixcode.measure(LETTERS[1000:], original).symbol_bits == expected).all()
    del original, first
    assert (mixcode.measure(LETTERS[1000:], second).symbol_bits == expected).all()


def test_a_restart_goes_back_to_what_its_member_knew():
    known, rest = list(LETTERS[:1000]), LETTERS[1000:].reshape(-1, 500)
    fresh = sum(expected_bits(stretch, 3, 5) for stretch in rest)
    assert real_code(rest.ravel(), Restart(Markov(3, 5), 500)).ideal_bits == pytest.approx(fresh)
    more = sum(expected_bits([*known, *each], 3, 5) - expected_bits(known, 3, 5) for each in rest)
    found = real_code(rest.ravel(), Restart(trained(Markov(3, 5)), 500))
    assert found.ideal_bits == pytest.approx(more)


def test_as_a_member():
    symbols, members = np.tile(LETTERS[:200], 5), [Markov(order, 5) for order in range(7)]
    lengths = [expected_bits(symbols, order, 5) + math.log2(7) for order in range(7)]
    assert real_code(symbols, TwoPart(members)).ideal_bits == pytest.approx(min(lengths))
    mixed = -np.logaddexp2.reduce(np.negative(lengths))
    assert real_code(symbols, Mixture(members)).ideal_bits == pytest.approx(mixed)


def test_restoring_from_a_copy_that_moved_on_is_refused():
    target, saved = working_copy(Markov(3, 5)), working_copy(Markov(3, 5))
    mixcode.kernel(lambda target, saved: restore(target, saved))(target, saved)
    saved.update(1)
    with pytest.raises(mixcode.ModelError, match="left as is"):
        target.update(1)


@pytest.mark.parametrize("model", [Markov(64), Mixture([Markov(63), Markov(64)])], ids=repr)
def test_a_default_file_of_the_highest_order_fits_the_default_limit(model):
    blob = mixcode.compress(bytes(2 << 20), model=model)
    assert mixcode.decompress(blob) == bytes(2 << 20)
    with pytest.raises(mixcode.LimitError):
        mixcode.decompress(blob, memory_limit=500 << 20)


def test_what_flushed_blocks_carry_on_counts_against_the_limit():
    compressor = mixcode.Compressor(model="markov:order=64")
    blocks = [compressor.compress(bytes(1000)) + compressor.flush(end=False) for _ in range(20)]
    blob = b"".join(blocks) + compressor.flush()
    assert mixcode.decompress(blob) == bytes(20_000)
    with pytest.raises(mixcode.LimitError):
        mixcode.decompress(blob, memory_limit=10 << 20)


def test_mistakes_are_named():
    with pytest.raises(mixcode.SymbolError, match="symbol 3 at position 1"):
        mixcode.encode([0, 3], Markov(1, 3))
    for arguments in (65,), (9, 256), (-1,), (1.5,):
        with pytest.raises(mixcode.ArgumentError, match="order must be a whole number from 0 to"):
            Markov(*arguments)
