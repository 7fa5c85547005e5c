import json

import pytest
from bitarray import bitarray
from click.testing import CliRunner

import mixcode
from mixcode.cli.lab import main
from mixcode.models import Mixture, TwoPart


def coins(*arguments, **options):
    return CliRunner().invoke(main, ["coins", *map(str, arguments)], **options)


def test_the_bit_strings_decode_to_the_flips():
    found = json.loads(coins("-", "--json", input="HHTHH HHTHH\n").stdout)
    assert (found["ones"], found["flips"], found["best_coin"]) == (8, 10, 0.8)
    assert found["shares"][7] == found["kept_share"] == pytest.approx(67108864 / 201375525)
    for name, model in ("two_part", TwoPart()), ("mixture", Mixture()):
        assert (
            mixcode.decode(bitarray(found[name]["bits"]), model, 10).tolist() == [1, 1, 0, 1, 1] * 2
        )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["1101111011"], ["0.333252", "10.389206", "8.803893", "1.585313", "names coin 0.8"]),
        (["--ones", 80, "--flips", 100], ["75.362734", "75.240806", "0.121929"]),
        (["--ones", 8000, "--flips", 10000], ["2.5e-112", "..."]),
        (["--ones", 0, "--flips", 0], ["names coin 0.1", "0.111111"]),
    ],
)
def test_the_report(arguments, expected):
    report = coins(*arguments).stdout
    assert [text for text in expected if text not in report] == []


def test_the_plot_replaces_nothing_unless_forced(tmp_path):
    (plot := tmp_path / "shares.svg").write_text("mine")
    assert "already exists" in coins("1101111011", "--plot", plot).stderr
    assert plot.read_text() == "mine"
    assert coins("1101111011", "--plot", plot, "-f").exit_code == 0
    assert "keeps 33.3% (coin 0.8)" in plot.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["11x1"], "stray character 'x' at column 3"),
        ([], "give either"),
        (["--ones", 3], "both --ones and --flips"),
        (["11", "--ones", 1, "--flips", 2], "give either"),
        (["--ones", 3, "--flips", 2], "--ones 3 is more than --flips 2"),
        (["11", "--plot", "shares.doc"], "must end in .png"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    result = coins(*arguments)
    assert result.exit_code
    assert message in result.stderr


@pytest.mark.parametrize(("ones", "flips"), [(8, 10), (0, 0), (75, 100), (90_000, 100_000)])
def test_bits_back_costs_what_the_mixture_does(ones, flips):
    found = json.loads(coins("--ones", ones, "--flips", flips, "--json").stdout)
    back, mixture = found["bits_back"], found["mixture"]["ideal_bits"]
    assert back["ideal_bits"] == pytest.approx(mixture, abs=1e-6)
    assert abs(back["coded_bits"] - mixture) < 1.01
