import io
import math
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from flips import with_ones

import mixcode
from mixcode.models import KT, NML, ArrayModel, Coin, Mixture, Network, TwoPart, Uniform, nine_coins

FLIPS = [1, 1, 0, 1, 1, 1, 1, 0, 1, 1]
COINS = {coin.theta: coin for coin in nine_coins()}
NAME = "<b>$x_{$ & \x1b"


@pytest.mark.parametrize(
    ("ones", "flips", "best", "two_part", "mixture", "saving", "kept"),
    [
        (8, 10, 0.8, 10.389206, 8.803893, 1.585313, 0.333252),
        (0, 0, 0.1, 3.169925, 0, 3.169925, 0.111111),
        (750, 1000, 0.7, 823.341203, 822.967248, 0.373955, 0.771664),
        (8000, 10_000, 0.8, 7222.450874, 7222.450874, 2.5e-112, 1),
    ],
)
def test_the_nine_coins(ones, flips, best, two_part, mixture, saving, kept):
    found = mixcode.compare(with_ones(ones, flips), COINS)
    assert found.best == best
    assert (found.two_part_bits, found.mixture_bits, found.shares[best]) == pytest.approx(
        (two_part, mixture, kept), abs=1e-6
    )
    assert found.saving_bits == pytest.approx(saving, rel=0.02, abs=0)


def test_under_a_prior_the_lengths_are_those_of_the_real_codes():
    prior = [9, 8, 7, 6, 5, 40, 3, 0, 1]
    by_name = dict(reversed(list(zip(COINS, prior, strict=True))))
    mixture, two_part = Mixture(prior=prior), TwoPart(prior=prior)
    for given in prior, np.multiply(prior, 4e306), by_name, pd.Series(by_name):
        found = mixcode.compare(iter(FLIPS), COINS, given)
        assert found.best == list(COINS)[two_part.choice(FLIPS)] == 0.6
        assert list(found.shares.values()) == pytest.approx(mixture.posterior(FLIPS))
        assert found.two_part_bits == pytest.approx(mixcode.measure(FLIPS, two_part).ideal_bits)
        assert found.mixture_bits == pytest.approx(mixcode.measure(FLIPS, mixture).ideal_bits)


def test_codes_strings_and_started_models():
    running = mixcode.start(KT())
    found = mixcode.compare(FLIPS, {"code": NML(), "text": "kt", "a": running, "b": running})
    assert found.ledgers["code"] == mixcode.measure(FLIPS, NML())
    assert found.ledgers["text"] == found.ledgers["a"] == found.ledgers["b"]
    assert found.ledgers["text"].ideal_bits == pytest.approx(9.255166)
    assert (found.best, running.predict()) == ("text", 0.5)


def test_a_model_that_rules_the_symbols_out_has_no_share():
    found = mixcode.compare(FLIPS, {"heads": Coin(1), "zeros": Uniform(1), "fair": Coin(0.5)})
    assert (found.shares, found.ledgers["heads"]) == ({"heads": 0, "zeros": 0, "fair": 1}, None)
    assert found.two_part_bits == found.mixture_bits == pytest.approx(10 + math.log2(3))
    assert str(found).splitlines()[1].split() == ["heads", "0.000000", "ruled", "out"]


@pytest.mark.parametrize(
    ("models", "prior", "message"),
    [
        ([KT()], None, "must be a dict"),
        ({}, None, "at least one"),
        ({"a": "ctx"}, None, "'a': .*no model named 'ctx'"),
        ({"a": KT}, None, "'a': KT is a class"),
        ({"a": ArrayModel(max_error=1)}, None, "'a': a lossy model"),
        ({"a": Coin(1)}, None, "every model .* 'a': symbol 0 at position 2"),
        ({"a": Coin(1), "b": KT()}, [1, 0], "every model with a prior above 0"),
        ({"a": KT()}, {"b": 1}, "the models' names"),
        *(({"a": KT()}, prior, "one number for each") for prior in ([1, 1], ["1"], 1)),
        *(({"a": KT()}, [weight], "finite") for weight in (0, -1, math.nan, math.inf)),
    ],
)
def test_a_mistake_is_named(models, prior, message):
    with pytest.raises(mixcode.MixcodeError, match=message):
        mixcode.compare(FLIPS, models, prior)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.words = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.words += data.split()


class Labelled:
    def code(self, channel, symbols):
        Coin(0.5).code(channel, symbols, NAME)


def drawing(result):
    result.plot().savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


@pytest.mark.parametrize("kind", ["comparison", "ledger"])
def test_names_stay_text(kind):
    found = mixcode.compare(FLIPS, {NAME: Labelled(), "other": Coin(0.1)})
    result = found if kind == "comparison" else found.ledgers[NAME]
    page = Page(result._repr_html_())
    assert r"<b>$x_{$ & \x1b" in str(result)
    assert (page.tags, page.words) == ({"table", "tr", "th", "td"}, str(result).split())
    assert r"&lt;b&gt;$x_{$ &amp; \x1b" in drawing(result)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_plot_of_many_keeps_the_largest_shares():
    found = mixcode.compare(FLIPS, {f"p{n}": Coin(n / 100) for n in range(100)})
    (axes,) = found.plot().axes
    bars = {
        name.get_text(): bar.get_width()
        for name, bar in zip(axes.get_yticklabels(), axes.patches, strict=True)
    }
    assert bars.items() < found.shares.items()
    assert sorted(bars.values()) == sorted(found.shares.values())[-40:]
    assert "the largest 40 of 100" in axes.get_xlabel()


def test_a_fitted_network_shows_its_sizes():
    inputs = np.random.default_rng(0).normal(size=(60, 1))
    fitted = Network(inputs, max_hidden=1).fit(np.round(9 * np.tanh(3 * inputs[:, 0])))
    (chosen,) = (line for line in str(fitted).splitlines() if "chosen" in line)
    assert chosen.split()[0] == str(fitted.hidden) and f"{fitted.expected_bits:,.1f}" in chosen
    assert Page(fitted._repr_html_()).words == str(fitted).split()
    assert "Expected length" in drawing(fitted)
