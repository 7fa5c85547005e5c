import json
from decimal import Decimal
from html.parser import HTMLParser

import numpy as np
import pytest
import tiny_llama
from click.testing import CliRunner

import mixcode
from mixcode.cli.lab import main
from mixcode.cli.lab.files import shading
from mixcode.cli.lab.files.accounts import Account, weight_path
from mixcode.container.naming import coding
from mixcode.models import KT, Mixture

TEXT = "<script>alert('é & ☃')</script>\n\tthe end of the line\n" * 12
MODELS = ["two-part", "mixture", "nml", "best-tree", "kt:alphabet=256"]


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "$x_{$ <b>.txt").write_bytes(TEXT.encode())
    return path


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(coding, "DEFAULT_BLOCK_SYMBOLS", 400)


def explain(file, models, *arguments):
    chosen = [f"--model={model}" for model in models]
    return CliRunner().invoke(main, ["explain", *map(str, [file, *chosen, *arguments])])


@pytest.mark.parametrize("blocks", ["one", "many", "empty"])
def test_the_ledger_adds_up_to_the_real_file(file, blocks, request):
    if blocks == "many":
        request.getfixturevalue("small_blocks")
    if blocks == "empty":
        file.write_bytes(b"")
    found = json.loads(explain(file, MODELS, "--json").stdout)["models"]
    assert [each["name"] for each in found] == MODELS
    for each in found:
        size, ledger = len(mixcode.compress(file.read_bytes(), model=each["name"])), each["ledger"]
        assert sum(ledger.values()) == sum(sorted(ledger.values())) == 8 * size
        assert each["file_bytes"] == size
        assert (each["blocks"] > 1) == (blocks == "many")
        assert 0 <= ledger["termination"] < 2 * each["blocks"]
        assert abs(ledger["rounding"]) < 1e-3
    if blocks != "empty":
        assert found[0]["ledger"]["index"] == pytest.approx(found[0]["blocks"] * np.log2(9))


def test_the_shares_follow_from_the_ideal_lengths(file):
    names = ["kt", "nml", "mixture"]
    found = json.loads(explain(file, names, "--json").stdout)
    expected = mixcode.compare(mixcode.file_symbols(TEXT.encode(), "kt"), {n: n for n in names})
    assert {each["name"]: each["share"] for each in found["models"]} == pytest.approx(
        expected.shares
    )
    assert found["best"] == expected.best
    assert f"{expected.mixture_bits:,.6f}" in explain(file, names).stdout


def test_a_language_model_from_any_source(file):
    name = f"language:source={tiny_llama.folder()}"
    with tiny_llama.always_tokens():
        (found,) = json.loads(explain(file, [name], "--json").stdout)["models"]
        assert found["file_bytes"] == len(mixcode.compress(file.read_bytes(), model=name))


@pytest.mark.parametrize("stored", [False, True])
def test_a_level_is_accounted_for(stored):
    data = np.random.default_rng(0).bytes(500) if stored else TEXT.encode()
    found = Account(data, 1, 1)
    assert sum(found.ledger.values()) == 8 * len(mixcode.compress(data, 1))
    assert found.stretch_bits.sum() == pytest.approx(found.ledger["stored" if stored else "data"])


class Unmarked:
    """A code that does not say where its symbols end."""

    def code(self, channel, symbols):
        for index, symbol in enumerate(symbols):
            symbols[index] = channel.low_bits(symbol, 9)


def test_a_code_that_marks_no_symbols_is_averaged_and_not_shaded(monkeypatch):
    found = Account(b"abcde", Unmarked(), 2)
    assert found.stretch_bits.tolist() == [18, 18, 9]
    with pytest.raises(mixcode.ArgumentError, match="what each symbol costs"):
        list(shading.page("name", b"abcde", [found]))


def test_the_printed_lines_add_up_too(file, small_blocks):
    *lines, total = explain(file, ["two-part"]).stdout.split("two-part\n")[-1].splitlines()[:-2]
    numbers = [Decimal(line.split()[-1].replace(",", "")) for line in [*lines, total]]
    labels = [line.split()[0] for line in lines]
    assert labels == ["container", "index", "data", "rounding", "termination", "padding"]
    assert sum(numbers[:-1]) == numbers[-1]


def test_weights_start_afresh_with_each_block(small_blocks):
    path = weight_path(bytes(50) + b"\xff" * 20, "mixture")
    end, start = path.weights[path.places == 50]
    assert end == pytest.approx(Mixture().posterior([0] * 400))
    assert start == pytest.approx(np.full(9, 1 / 9))
    assert (path.places[-1], path.weights[-1].argmax()) == (70, 8)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.costs, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.costs += [float(value) for name, value in attributes if name == "title"]

    def handle_data(self, data):
        self.text += data


def test_the_page_keeps_text_as_text_and_gives_each_character_its_cost(file, tmp_path):
    file.write_bytes(data := TEXT.encode() + b"\xff\0")
    assert explain(file, ["nml", MODELS[-1]], "--html", tmp_path / "page.html").exit_code == 0
    page = Page((tmp_path / "page.html").read_text("utf-8"))
    assert not page.tags & {"script", "b"}
    assert TEXT + r"\xff\x00" in page.text
    assert file.name in page.text
    bits, at = mixcode.measure(data, KT(alphabet=256)).symbol_bits, TEXT.index("é")
    assert len(page.costs) == len(TEXT) + 2
    assert page.costs[at] == pytest.approx(bits[at] + bits[at + 1], abs=0.005)


@pytest.mark.parametrize("data", [TEXT.encode(), b"x", b""], ids=len)
def test_the_plot_takes_any_name_and_size(file, tmp_path, data):
    file.write_bytes(data)
    outputs = ["--plot", tmp_path / "cost.svg", "--html", tmp_path / "page.html"]
    assert explain(file, ["mixture"], *outputs).exit_code == 0
    drawing = (tmp_path / "cost.svg").read_text()
    assert "Cost along the file $x_{$ &lt;b&gt;.txt" in drawing
    assert ("Coin(0.9)" in drawing) == bool(data)


def test_typed_flips_are_pointed_to_the_other_command(file):
    file.write_text("1101111011\n")
    assert "mixlab coins" in explain(file, ["nml"]).stderr


def test_mistakes_are_named(file, tmp_path, monkeypatch):
    assert "no model named 'ctx'" in explain(file, ["ctx"]).stderr
    assert "model kt:alphabet=3: symbol 60 at position 0" in explain(file, ["kt:alphabet=3"]).stderr
    assert "also an input" in explain(file, ["nml"], "--html", file, "-f").stderr
    monkeypatch.setattr(shading, "MAX_BYTES", 10)
    assert "for --html" in explain(file, ["nml"], "--html", tmp_path / "page.html").stderr
