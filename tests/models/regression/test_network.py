import functools
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regression_tables import ACCURACY, signal, teacher

import mixcode
from mixcode.errors import ArgumentError, MissingModelError, MixcodeError, SymbolError
from mixcode.models import Network
from mixcode.models.regression.planning.objective.lengths import real_parts


@functools.cache
def fitted_teacher(hidden, rows, noise="gaussian"):
    inputs, targets = teacher(hidden, rows, noise=noise)
    return inputs, targets, Network(inputs, ACCURACY).fit(targets)


def assert_decodes(targets, fitted):
    bits = mixcode.encode(targets, fitted)
    reader = Network(fitted.inputs, fitted.accuracy, key=fitted.key)
    np.testing.assert_array_equal(mixcode.decode(bits, reader, len(targets)), targets)
    return len(bits)


def plain_lengths(targets, fitted, keys):
    ledgers = [mixcode.measure(targets, fitted.rounded(key, plain=True)) for key in range(keys)]
    return np.array([sum(real_parts(ledger).values()) for ledger in ledgers])


KINDS = [(0, 100, "gaussian"), (3, 300, "gaussian"), (1, 400, "heavy"), (1, 400, "varying")]


@pytest.mark.parametrize("kind", KINDS)
def test_expected_length_is_the_mean_of_real_messages(kind):
    _, targets, fitted = fitted_teacher(*kind)
    lengths = plain_lengths(targets, fitted, 256)
    assert not fitted.sampled
    assert abs(lengths.mean() - fitted.expected_bits) < 0.5 + 4 * lengths.std() / 16
    assert lengths.max() < fitted.expected_bits + 8 * lengths.std() + 16
    assert abs(fitted.taylor_bits - fitted.expected_bits) < 1


@pytest.mark.parametrize("kind", KINDS)
def test_tuned_message_decodes_and_beats_plain_rounding(kind):
    _, targets, fitted = fitted_teacher(*kind)
    ledger = mixcode.measure(targets, fitted)
    assert set(ledger.parts) == {"structure", "hyperparameters", "accuracies", "weights", "data"}
    assert ledger.ideal_bits <= plain_lengths(targets, fitted, 1)[0] + 0.01
    assert ledger.ideal_bits < fitted.expected_bits + 6
    assert 0 <= assert_decodes(targets, fitted) - ledger.ideal_bits < 2.1
    assert_decodes(targets, fitted.rounded(7, plain=True))


@pytest.mark.parametrize("hidden", [0, 1, 3])
def test_the_teacher_is_recovered(hidden):
    fits = [Network(x, ACCURACY).fit(y) for x, y in (teacher(hidden, 300, n) for n in range(5))]
    assert [fitted.hidden for fitted in fits] == [hidden] * 5
    entropy = 300 * math.log2(math.sqrt(2 * math.pi * math.e) * 0.1 / ACCURACY)
    assert np.mean([fitted.expected_bits for fitted in fits]) < entropy + 35 + 50 * hidden


def test_twin_units_are_merged():
    assert fitted_teacher(3, 10000)[2].hidden == 3


def test_sizes_bracket_the_choice():
    _, _, fitted = fitted_teacher(3, 300)
    assert min(fitted.sizes, key=lambda size: size.expected_bits).hidden == 3
    assert {0, 3, 4} <= {size.hidden for size in fitted.sizes}
    assert not fitted.weights.inner[:, 3].any()  # the teacher ignores that input


@pytest.mark.parametrize(
    ("noise", "option", "name"),
    [("heavy", "heavy_tails", "Student t"), ("varying", "varying_noise", "Gaussian, varying")],
)
def test_noise_is_chosen_by_length(noise, option, name):
    inputs, targets, fitted = fitted_teacher(1, 400, noise)
    without = Network(inputs, ACCURACY, **{option: False}).fit(targets)
    assert fitted.noise.startswith(name)
    assert not without.noise.startswith(name)
    assert fitted.expected_bits < without.expected_bits - 30
    assert fitted_teacher(3, 300)[2].noise == "Gaussian"


def test_predictions_are_calibrated_on_new_rows():
    _, _, fitted = fitted_teacher(1, 400, "varying")
    inputs, targets = teacher(1, 4000, noise="varying")
    mean, std = fitted.predict(inputs)
    assert np.abs(mean - signal(inputs, 1)).mean() < 0.02
    assert np.std((targets - mean) / std) == pytest.approx(1, abs=0.1)
    cost = mixcode.measure(targets, fitted.distribution(inputs)).ideal_bits / 4000
    assert cost == pytest.approx(math.log2(math.sqrt(2 * math.pi * math.e) * 10), abs=0.08)


def test_doubt_grows_away_from_the_data():
    inputs = np.linspace(0, 1, 30)
    fitted = Network(inputs, 0.1).fit(20 * inputs + np.random.default_rng(0).normal(size=30))
    near, far = fitted.predict([0.5, 50]).std
    assert far > 10 * near


def awkward_columns():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 2))
    line = 5 * inputs[:, 0]
    noisy = np.rint(line + 3 * rng.normal(size=300))
    columns = {  # each with a ceiling on its length in bits
        "constant": (np.full(300, 7.0), 50),
        "exact": (np.rint(line), 130),
        "coarse": (np.rint(line + 0.15 * rng.normal(size=300)), 250),
        "rare": (np.float64(rng.random(300) < 0.04), 150),
        "outlier": (np.where(np.arange(300) == 9, 1e12, noisy), 1300),
        "far from zero": (noisy + 1e14, 1300),
        "wide": (np.rint(1e13 * rng.normal(size=300)), 300 * 46),
    }
    return [pytest.param(inputs, *column, id=name) for name, column in columns.items()]


@pytest.mark.parametrize(("inputs", "targets", "ceiling"), awkward_columns())
def test_length_stays_true_where_densities_fail(inputs, targets, ceiling):
    fitted = Network(inputs).fit(targets)
    lengths = plain_lengths(targets, fitted, 64)
    assert abs(lengths.mean() - fitted.expected_bits) < 0.5 + 4.5 * lengths.std() / 8
    assert all(size.model_bits > 0 and size.data_bits >= 0 for size in fitted.sizes)
    assert assert_decodes(targets, fitted) < ceiling


@settings(max_examples=8)
@given(st.data(), st.integers(1, 6), st.integers(0, 8))
def test_any_small_table_round_trips(data, rows, columns):
    cells = st.floats(allow_nan=False, allow_infinity=False)
    inputs = data.draw(st.lists(cells, min_size=rows * columns, max_size=rows * columns))
    targets = data.draw(st.lists(st.integers(-(2**50), 2**50), min_size=rows, max_size=rows))
    fitted = Network(np.reshape(inputs, (rows, columns)), effort=0.02).fit(targets)
    assert 0 < assert_decodes(targets, fitted) < fitted.expected_bits + 64


def test_it_follows_the_plug_in_interface():
    _, targets, fitted = fitted_teacher(0, 100)
    mixcode.check_model(fitted, targets)


def test_an_unfitted_model_fits_as_it_encodes():
    inputs, targets, fitted = fitted_teacher(0, 100)
    assert mixcode.encode(targets, Network(inputs, ACCURACY)) == mixcode.encode(targets, fitted)
    assert len(mixcode.decode(mixcode.encode([], Network([])), Network([]), 0)) == 0


def test_work_is_bounded_and_reported():
    inputs, targets = teacher(3, 300)
    shares = []
    hasty = Network(inputs, ACCURACY, effort=0.005).fit(targets, lambda *at: shares.append(at[0]))
    assert not hasty.complete
    assert hasty.hidden < 3
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
    assert Network(inputs, ACCURACY, max_hidden=1).fit(targets).hidden == 1


def test_a_file_refuses_other_inputs():
    inputs, targets, fitted = fitted_teacher(3, 300)
    blob = mixcode.compress_array(targets, fitted)
    reader = Network(np.asfortranarray(inputs), ACCURACY)
    np.testing.assert_array_equal(mixcode.decompress_array(blob, model=reader), targets)
    with pytest.raises(MissingModelError):
        mixcode.decompress_array(blob, model=Network(inputs[::-1], ACCURACY))


DECODE = """
import sys, numpy as np, mixcode
from mixcode.models import Network
from mixcode.models.regression.planning.search.stages import Search
del Search.run
saved = np.load(sys.argv[1])
decoded = mixcode.decode(saved["bits"].tobytes(), Network(saved["inputs"], 0.01), 400)
assert (decoded == saved["targets"]).all()
"""


def test_another_cpu_decodes_without_training(tmp_path):
    inputs, targets, fitted = fitted_teacher(1, 400, "varying")
    bits = np.frombuffer(mixcode.encode(targets, fitted).tobytes(), np.uint8)
    np.savez(tmp_path / "saved.npz", bits=bits, inputs=inputs, targets=targets)
    other = {"NUMBA_CPU_NAME": "generic", "OPENBLAS_NUM_THREADS": "2"}
    command = [sys.executable, "-c", DECODE, tmp_path / "saved.npz"]
    subprocess.run(command, env=os.environ | other, check=True)


@given(st.binary(max_size=120))
def test_any_payload_gives_targets_or_a_named_error(payload):
    try:
        decoded = mixcode.decode(payload, Network(teacher(0, 20)[0]), 20)
    except mixcode.errors.FormatError:
        return
    assert np.isfinite(decoded).all()


class DataFrame(list):
    def __init__(self, columns):
        super().__init__([range(len(columns))])
        self.columns = columns


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network([[1, 2], [3, np.inf]]), r"inputs\[1, 1\] is inf"),
        (lambda: Network([["a"]]), "inputs must be real numbers"),
        (lambda: Network([1j]), "complex"),
        (lambda: Network(np.zeros((2, 2, 2))), "shaped"),
        (lambda: Network(np.zeros((1, 2001))), "limit"),
        (lambda: Network([1], 0), "accuracy"),
        (lambda: Network([1], effort=0), "effort"),
        (lambda: Network([1], key=-1), "key"),
        (lambda: Network([1, 2]).fit([1, np.nan]), r"targets\[1\] is nan"),
        (lambda: Network([1, 2]).fit([1, 2, 3]), "2 rows"),
        (lambda: Network([]).fit([]), "no rows"),
        (lambda: Network([1, 2]).fit([0.1, 0.3]), "give an accuracy"),
        (lambda: Network(np.array(["2020", "NaT"], "M8[D]")), r"inputs\[1\] is nan"),
        (lambda: Network(DataFrame("ab")).fit([1]).predict(DataFrame("ba")), "in that order"),
        (lambda: Network([1, 2]).fit([1, 2]).predict([[1, 2]]), "expected 1 inputs"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(MixcodeError, match=message):
        call()


def test_encoding_refuses_to_round():
    with pytest.raises(SymbolError):
        mixcode.encode([0.25, 1], Network([1, 2], 0.1))
    with pytest.raises(ArgumentError):
        mixcode.encode([1, 2, 3], Network([1, 2]))
