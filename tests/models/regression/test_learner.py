import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_wine

import mixcode
from mixcode.models import BayesLinear, Learner
from mixcode.models.regression.planning.survey import find_picture
from mixcode.models.regression.v1.learning.inputs import Picture


def bits(targets, inputs, *arguments, **options):
    """Of a message that another instance has decoded."""
    ledger = mixcode.measure(targets, Learner(inputs, *arguments, **options))
    model = Learner(inputs, *arguments, **options)
    assert np.array_equal(mixcode.decode(ledger.message, model, len(targets)), targets)
    assert len(ledger.symbol_bits) == len(targets)
    return ledger.coded_bits


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_digits_cost_a_twentieth_of_the_uniform_code():
    digits = load_digits()
    order = np.random.default_rng(0).permutation(1797)
    assert bits(digits.target[order], digits.images[order], classes=10) < 300


def test_images_are_told_from_tables():
    grey = load_digits().images
    assert find_picture(grey.reshape(-1, 64)) == Picture(8)
    coloured = np.stack([grey, grey[::-1], np.roll(grey, 1, 0)], axis=-1)
    assert find_picture(coloured.reshape(-1, 192)) == Picture(24, 3)
    smooth, alike = normal(500, 64).cumsum(axis=1), normal(500, 64) + 3 * normal(500, 1)
    for table in normal(500, 64), smooth, alike, load_wine().data, np.ones((9, 36)):
        assert find_picture(table) == Picture()


@pytest.mark.parametrize(
    ("rows", "columns", "classes"), [(3000, 10, 2), (2000, 50, 10), (300, 3, 200), (20, 300, 3)]
)
def test_noise_costs_hardly_more_than_the_uniform_code(rows, columns, classes):
    labels = np.random.default_rng(1).integers(classes, size=rows)
    uniform = rows * np.log2(classes)
    assert uniform - 20 < bits(labels, normal(rows, columns), classes=classes) < 1.01 * uniform + 20


def test_hidden_layers_learn_what_a_line_cannot():
    inputs = normal(1000, 2)
    labels = (inputs[:, 0] * inputs[:, 1] > 0).astype(int)
    assert bits(labels, inputs, classes=2, hidden=()) > 950
    for hidden in None, (16,), (32, 17, 8):
        assert bits(labels, inputs, classes=2, hidden=hidden) < 220


def test_useless_inputs_cost_little():
    inputs = normal(2000, 40)
    labels = np.digitize(inputs[:, 0], [-1, 0, 1])
    assert bits(labels, inputs, classes=4) < 500


def test_a_wild_input_does_not_hide_its_column():
    inputs = normal(1000)
    labels = (inputs > 0.5).astype(int)
    inputs[500] = -1e300
    assert bits(labels, inputs, classes=2) < 100


def test_values_cost_little_more_than_their_noise():
    inputs, noise = np.hsplit(normal(2000, 4), [3])
    values = np.sin(2 * inputs[:, 0]) * inputs[:, 1] + 0.1 * noise[:, 0]
    entropy = np.log2(10 * np.sqrt(2 * np.pi * np.e))
    assert 0 < bits(mixcode.round_to_grid(values, 0.01), inputs, 0.01) / 2000 - entropy < 0.6


def test_a_linear_table_costs_no_more_than_the_linear_mixture():
    inputs, values = load_diabetes(return_X_y=True)
    assert bits(values, inputs, 1) < 1.01 * len(mixcode.encode(values, BayesLinear(inputs)))


def test_values_that_were_rounded_coarsely_cost_no_last_digit():
    inputs, noise = normal(2, 2000)
    coarse = np.rint(3 * inputs + 2 * noise).astype(int)
    assert bits(10 * coarse, inputs, 1) < bits(coarse, inputs, 1) + 0.25 * 2000


@pytest.mark.parametrize(
    "values", [[], [7], [0] * 50, [2**53, -(2**53), 0, 1] * 9, [3] * 40 + [10**15] + [3] * 9]
)
@pytest.mark.parametrize("columns", [0, 1, 70])
def test_odd_values_come_back(values, columns):
    inputs = normal(len(values), columns)
    blob = mixcode.compress_array(np.array(values, np.int64), Learner(inputs, 1))
    assert mixcode.decompress_array(blob, model=Learner(inputs, 1)).tolist() == values


def test_a_file_refuses_other_inputs_and_networks():
    inputs, labels = normal(30, 2), np.arange(30, dtype=np.uint8) % 3
    blob = mixcode.compress_array(labels, Learner(inputs, classes=3))
    assert mixcode.decompress_array(blob, model=Learner(inputs, classes=3)).dtype == np.uint8
    for other in Learner(inputs + 1, classes=3), Learner(inputs, classes=3, hidden=[4]):
        with pytest.raises(mixcode.MissingModelError):
            mixcode.decompress_array(blob, model=other)


@pytest.mark.parametrize("label", [3, -1, 0.5])
def test_a_label_outside_the_classes_is_refused(label):
    with pytest.raises(mixcode.SymbolError):
        mixcode.encode([0, label], Learner([0, 1], classes=3))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give classes"),
        ({"classes": 2, "accuracy": 1}, "give classes"),
        ({"classes": 2.5}, "classes must be"),
        ({"classes": 2, "hidden": (0,)}, "hidden must hold"),
        ({"classes": 2, "hidden": [(8,), (8, 8)]}, "hidden must hold"),
        ({"classes": 2, "hidden": (9999, 9999)}, "weights"),
    ],
)
def test_wrong_settings_are_named(options, cause):
    with pytest.raises(mixcode.ArgumentError, match=cause):
        Learner([0, 1], **options)


def test_a_value_off_the_grid_is_named():
    with pytest.raises(mixcode.SymbolError, match=r"^the value 0\.123 at position 1 is not"):
        mixcode.encode([0, 0.123], Learner([1, 2], 0.1))
