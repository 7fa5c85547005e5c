import numpy as np
import pytest

import mixcode
from mixcode import Stack
from mixcode.models import BitsBack, Categorical, Coin, Gaussian, Laplace, Mixture, Uniform

THETAS = np.arange(1, 10) / 10


def chances(flips):
    return THETAS ** flips.sum() * (1 - THETAS) ** (len(flips) - flips.sum())


def nine_coins(posterior=lambda flips: Categorical(chances(flips))):
    return BitsBack(Uniform(9), lambda coin: Coin(THETAS[coin]), posterior)


def bits_an_item(items, model, below=b""):
    stack = Stack(below)
    stack.push(items, model)
    reader = Stack(stack.finish())
    assert np.array_equal(reader.pop(model, items.shape), items)
    assert reader.finish().tobytes() == below
    return (len(stack) - 8 * len(below)) / len(items)


def gaussian_bits(values, variance, accuracy):
    return mixcode.measure(values, Gaussian(0, variance**0.5, accuracy)).ideal_bits / len(values)


def test_the_exact_posterior_wins_back_the_two_part_waste():
    items = np.tile([1, 1, 0, 1, 1, 1, 1, 0, 1, 1], (10_000, 1))
    mixture = mixcode.measure(items[0], Mixture()).ideal_bits
    assert round(mixture, 2) == 8.80
    assert abs(bits_an_item(items, nine_coins()) - mixture) < 0.01


def test_a_certain_posterior_is_the_two_part_code():
    items = np.tile([1, 1, 0, 1, 1, 1, 1, 0, 1, 1], (2000, 1))
    best = nine_coins(lambda flips: Categorical(np.arange(9) == chances(flips).argmax()))
    assert abs(bits_an_item(items, best) - 10.39) < 0.02


def test_the_ledger_shows_what_was_paid_and_refunded():
    items = np.random.default_rng(0).integers(2, size=(200, 10))
    ledger = mixcode.measure(items, nine_coins())
    assert ledger.parts.keys() == {"prior", "data", "refund"}
    assert ledger.parts["prior"] == pytest.approx(200 * np.log2(9))
    assert ledger.parts["refund"] < -300
    mixture = sum(mixcode.measure(item, Mixture()).ideal_bits for item in items)
    assert ledger.ideal_bits == pytest.approx(mixture)
    assert 0 < ledger.coded_bits - mixture < 40
    assert np.array_equal(Stack(ledger.message).pop(nine_coins(), (200, 10)), items)


def test_continuous_latents_need_no_bins():
    items = mixcode.round_to_grid(np.random.default_rng(0).normal(0, 2**0.5, (1500, 3)), 0.01)
    model = BitsBack(
        Gaussian(np.zeros(3), 1),
        lambda z: Gaussian(z, 1, 0.01),
        lambda x: Gaussian(x / 2, 0.5**0.5),
    )
    assert abs(bits_an_item(items, model) - gaussian_bits(items, 2, 0.01)) < 0.07


def test_a_prior_may_take_bits_back_too():
    """Three Gaussians of variance 1, one upon another, with exact posteriors."""
    items = mixcode.round_to_grid(np.random.default_rng(0).normal(0, 3**0.5, 1500), 0.01)
    upper = BitsBack(Gaussian(0, 1), lambda z: Gaussian(z, 1), lambda z: Gaussian(z / 2, 0.5**0.5))
    model = BitsBack(
        upper, lambda z: Gaussian(z, 1, 0.01), lambda x: Gaussian(x * 2 / 3, (2 / 3) ** 0.5)
    )
    assert abs(bits_an_item(items, model) - gaussian_bits(items, 3, 0.01)) < 0.05


def test_a_likelihood_may_take_bits_back_too():
    items = mixcode.round_to_grid(np.random.default_rng(0).normal(0, 3**0.5, 1500), 0.01)

    def given(top):
        return BitsBack(
            Gaussian(top, 1),
            lambda z: Gaussian(z, 1, 0.01),
            lambda x: Gaussian((x + top) / 2, 0.5**0.5),
        )

    model = BitsBack(Gaussian(0, 1), given, lambda x: Gaussian(x / 3, (2 / 3) ** 0.5))
    assert abs(bits_an_item(items, model) - gaussian_bits(items, 3, 0.01)) < 0.05


def test_a_count_gives_items_of_the_likelihoods_shape():
    model = BitsBack(Laplace(0, 1), lambda z: Gaussian([z, -z], 1), lambda x: Gaussian(x[0], 1))
    stack, items = Stack(), np.array([[1, -1], [0, 2], [-4, 3]], np.int8)
    stack.push(items, model)
    assert np.array_equal(stack.pop(model, 3), items)


def test_an_item_that_fails_is_named_and_changes_nothing():
    below, items = np.random.default_rng(0).bytes(40), np.zeros((30, 10), int)
    items[3, 5] = 2
    stack = Stack(below)
    with pytest.raises(mixcode.SymbolError, match="in item 3"):
        stack.push(items, nine_coins())
    assert stack.finish().tobytes() == below
    failing = BitsBack(Uniform(np.full(9, 99)), lambda _: 1 / 0, lambda _: Uniform(99))
    with pytest.raises(ZeroDivisionError):
        stack.pop(failing, 5)
    assert stack.finish().tobytes() == below


def test_other_coders_refuse_it_by_name():
    with pytest.raises(mixcode.ModelError, match=r"needs a mixcode\.Stack"):
        mixcode.encode(np.zeros((1, 10), int), nine_coins())


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ((Uniform(9), Coin(0.5), Coin(0.5)), "must be functions"),
        (([1, 2], Coin, Coin), "the prior must be a distribution"),
        ((Coin(0.5), lambda _: 0.5, lambda _: Coin(0.5)), "a likelihood must be"),
        ((Coin(0.5), lambda _: Coin(0.5), lambda _: Coin([0.5] * 4)), "the latent's shape"),
    ],
)
def test_wrong_parts_are_named(parts, cause):
    with pytest.raises(mixcode.MixcodeError, match=cause):
        Stack().push([[0, 1]], BitsBack(*parts))


def clipping(latent):
    return Gaussian(np.maximum(latent, 0, out=latent), 2)


@pytest.mark.parametrize(
    "model",
    [
        BitsBack(Gaussian(1, 1, 1.0), lambda z: Gaussian(THETAS[z], 2), lambda _: Uniform(3)),
        BitsBack(Uniform(9), lambda z: Gaussian(THETAS[z], 2), lambda _: Gaussian(4, 0.5, 1.0)),
        BitsBack(Gaussian([0, 0], 1), clipping, lambda x: Gaussian(x / 3, 1)),
    ],
)
def test_both_sides_give_the_likelihood_the_same_latent(model):
    assert bits_an_item(np.random.default_rng(0).integers(-3, 3, (50, 2)), model) < 12


@pytest.mark.parametrize("posterior", [Coin(0.5), Gaussian(0, 1, 1.0), Gaussian(0, 1, 0.25)])
def test_a_posterior_that_could_not_refund_the_priors_grid_is_refused(posterior):
    nested = BitsBack(Coin(0.5), lambda z: Gaussian(z, 1), lambda _: Coin(0.5))
    for prior in Gaussian(0, 2), nested:
        with pytest.raises(mixcode.ArgumentError, match="give both the same"):
            Stack().push([1], BitsBack(prior, lambda z: Gaussian(z, 1), lambda _: posterior))


def test_a_count_is_refused_where_the_shape_is_needed():
    stack, model = Stack(), nine_coins()
    stack.push(np.ones((3, 10), int), model)
    for count, cause in (3, "the items' shape"), (-1, "negative"), (2.0, "an integer"):
        with pytest.raises(mixcode.MixcodeError, match=cause):
            stack.pop(model, count)
    assert stack.pop(model, np.array([3, 10])).all()
