import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plugins import Says, round_trip

import mixcode
from mixcode.models import Categorical, Coin, Uniform

random = np.random.default_rng(0)


@pytest.mark.parametrize("count", [1, 1000], ids=["in place", "tabulated"])
@pytest.mark.parametrize(
    ("weights", "symbol", "bits"),
    [
        ([0, 1, 0], 1, 0),
        ([0, 3e-320, 0], 1, 0),
        ([0, 0.7], 1, 0),
        ([0.5, 0, 0.5], 2, 1),
        ([2, 2, 2, 2], 1, 2),
    ],
)
def test_exact_costs(weights, symbol, bits, count):
    ledger = round_trip([symbol] * count, Categorical(weights))
    assert ledger.coded_bits == bits * count
    assert ledger.ideal_bits == pytest.approx(bits * count, abs=1e-9)


@pytest.mark.parametrize("count", [1, 1000], ids=["in place", "tabulated"])
@pytest.mark.parametrize(
    "model", [Categorical([0.5, 0, 0.5]), Categorical(logits=[0, -math.inf, 0])]
)
def test_an_impossible_symbol_is_refused(model, count):
    with pytest.raises(mixcode.SymbolError, match=f"1 at position {count} has probability zero"):
        mixcode.encode([0] * count + [1], model)


def test_rare_symbols_are_coded_and_truly_priced():
    assert round_trip([1], Categorical([10**6, 1])).ideal_bits == pytest.approx(
        math.log2(10**6 + 1)
    )
    ledger = round_trip([1], Categorical(logits=[0, -1e4, 0]))
    assert ledger.ideal_bits == pytest.approx(1 + 1e4 / math.log(2))
    assert ledger.coded_bits <= 34


entries = st.one_of(st.floats(0, 1e308), st.floats(0, 1), st.sampled_from([0.0, 5e-324]))


@given(st.lists(entries, min_size=1, max_size=70).filter(any), st.randoms())
def test_any_row_in_one_call_or_many(row, chance):
    symbols = chance.choices(np.flatnonzero(row).tolist(), k=40)
    logs = np.log2([weight for weight in row if weight])
    ideal = sum(np.logaddexp2.reduce(logs) - math.log2(row[symbol]) for symbol in symbols)
    assert round_trip(symbols, Categorical(row)).ideal_bits == pytest.approx(ideal, abs=1e-8)

    bits, encoder = mixcode.encode(symbols, Categorical(row)), mixcode.Encoder()
    for symbol in symbols:
        encoder.write(symbol, Categorical(np.array(row)))
    assert encoder.finish() == bits == mixcode.encode(symbols, Categorical([row] * 40))
    decoder = mixcode.Decoder(bits)
    assert [decoder.read(Categorical(row)) for _ in symbols] == symbols


def test_logits_agree_with_weights_and_with_a_predictor():
    logits, symbols = random.normal(500, 3, (50, 21)), random.integers(21, size=50)
    ledger = round_trip(symbols, Categorical(logits=logits))
    weights = np.exp(logits - 500)
    costs = -np.log2(weights[np.arange(50), symbols] / weights.sum(axis=1))
    assert ledger.symbol_bits == pytest.approx(costs)
    stepwise = Says(*(Categorical(logits=row) for row in logits))
    assert mixcode.encode(symbols, stepwise) == mixcode.encode(symbols, Categorical(logits=logits))


@pytest.mark.parametrize("count", [6, 6000], ids=["in place", "tabulated"])
def test_a_table_with_an_index_and_offsets(count):
    table, offsets = random.random((3, 5)), np.array([-2, 0, 10**12])
    index, entries = random.integers(3, size=(2, count)), random.integers(5, size=(2, count))
    model = Categorical(table, index=index.astype(np.uint8), offset=offsets)
    round_trip(entries + offsets[index], model)
    expected = mixcode.encode(entries, Categorical(table[index]))
    assert mixcode.encode(entries + offsets[index], model) == expected


def test_rows_come_as_users_have_them():
    rows, symbols = random.integers(1, 99, (4, 1, 7)), random.integers(7, size=(4, 3))
    expected = mixcode.encode(symbols, Categorical(np.broadcast_to(rows, (4, 3, 7)).astype(float)))
    forms = [rows.astype(kind) for kind in ("u1", ">i4", "f2", "f4", "f8")]
    for form in (
        *forms,
        rows.tolist(),
        np.asfortranarray(rows / 1),
        np.broadcast_to(rows, (4, 3, 7)),
    ):
        assert mixcode.encode(symbols, Categorical(form)) == expected


@pytest.mark.parametrize("size", [50_000, 2**20])
def test_large_peaked_alphabets_waste_little(size):
    row = np.full(size, 0.001 / (size - 1))
    row[0] = 0.999
    symbols = np.append(random.choice(size, 10**6, p=row), size - 1)
    ledger = round_trip(symbols, Categorical(row))
    assert (ledger.coded_bits - ledger.ideal_bits) / len(symbols) < 1e-4 * size / 50_000


@given(st.lists(st.tuples(st.integers(1, 2**63), st.floats(0, 1)), min_size=1, max_size=20))
def test_uniform_sizes(pairs):
    sizes = np.array([size for size, _ in pairs], np.uint64)
    symbols = [min(int(size * place), size - 1) for size, place in pairs]
    ledger = round_trip(symbols, Uniform(sizes))
    assert ledger.ideal_bits == pytest.approx(sum(math.log2(size) for size, _ in pairs))
    assert ledger.coded_bits < ledger.ideal_bits + 2.01


def test_the_largest_uniform():
    assert round_trip([0, 2**63 - 1], Uniform(2**63)).coded_bits == 126


def bad_row(value):
    rows = np.ones((3, 40))
    rows[2, 33] = value
    return rows


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Categorical(bad_row(-1)), r"weights must .* -1.0 at position \(2, 33\)"),
        (lambda: Categorical(bad_row(np.nan)[2]), "weights must .* nan at position 33"),
        (lambda: Categorical(logits=bad_row(np.nan)), r"logits must .* position \(2, 33\)"),
        (lambda: Categorical(logits=bad_row(np.inf)), r"logits must .* position \(2, 33\)"),
        (lambda: Categorical(np.diag([1, 0, 1])), "weights are all zero in row 1"),
        (lambda: Categorical(logits=[-np.inf] * 2), "logits are all -inf"),
        (
            lambda: Categorical(np.ones((4, 2))),
            r"weights of shape \(4, 2\).* symbols of shape \(3,\)",
        ),
        (lambda: Categorical(np.ones(0)), "weights must have 1 to"),
        (lambda: Categorical(np.array(["a"])), "weights must be real numbers"),
        (lambda: Categorical(), "either weights or logits"),
        (lambda: Categorical(np.ones((2, 2)), index=[0, 2, 1]), "index must .* 2 at position 1"),
        (lambda: Categorical(np.ones((3, 2)), offset=[1, 2]), "offset"),
        (lambda: Coin([0.5, 1.5, 0.5]), "theta must .* 1.5 at position 1"),
        (lambda: Coin([0.5, 0.5]), r"theta of shape \(2,\)"),
        (lambda: Uniform(0), "size must"),
        (lambda: Uniform(2**64), "size must"),
        (lambda: Uniform(2.5), "size must be integers"),
    ],
)
def test_bad_parameters_are_named_with_their_position(make, complaint):
    with pytest.raises(mixcode.MixcodeError, match=complaint):
        mixcode.encode([0, 0, 0], make())
