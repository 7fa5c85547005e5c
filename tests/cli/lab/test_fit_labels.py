"""`mixlab fit` on a column of labels, and its prequential code."""

import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import mixcode
from mixcode.cli.lab import main

POINTS = np.random.default_rng(0).normal(size=(400, 2))
SIDES = np.where(POINTS[:, 0] > 0, "east", "west")


def mixlab(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def write(labels, points=POINTS):
    rows = (f"{a:.3f},{b:.3f},{label}\n" for (a, b), label in zip(points, labels, strict=True))
    Path("t.csv").write_text("a,b,y\n" + "".join(rows), "utf-8")


def lengths(options=""):
    report = mixlab(f"fit t.csv --target y -f -o y.mix {options}").stdout
    found = re.findall(r"^(two-part|prequential|no inputs) +([\d,]+)", report, re.M)
    return [int(bits.replace(",", "")) for _, bits in found]


def restored():
    return mixlab("restore y.mix t.csv").stdout.splitlines()[1:]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_file_is_the_prequential_code():
    write(SIDES)
    two_part, prequential, blind = lengths("--plot p.svg")
    assert max(two_part, prequential) < 70 < 395 < blind < 420
    assert 0 <= 8 * mixcode.describe(Path("y.mix").read_bytes()).payload_bytes - prequential < 8
    assert restored() == SIDES.tolist()
    assert f"prequential: {prequential} bits" in Path("p.svg").read_text()


def test_the_order_of_the_rows_is_not_taken_for_knowledge():
    write(np.sort(SIDES))
    assert min(lengths()) > 390


def test_labels_come_back_as_written_and_stay_text():
    labels = ["=1+1", "+", "-1", "-x", "é\tà", '"a,b"', "NA", "z"] * 50
    write(labels)
    lengths()
    assert restored() == ["'=1+1", "+", "-1", "'-x", "é\tà", '"a,b"', "NA", "z"] * 50


@pytest.mark.parametrize("labels", [["a", "A"] * 200, ["1", "1.0"] * 200, ["one"] * 400])
def test_the_option_takes_any_column_as_labels(labels):
    write(labels)
    lengths("--labels")
    assert restored() == labels


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("", "", "line 401, column 'y': the label is missing"),
        ("EAST", "", "line 401, column 'y': 'east' and 'EAST' differ only in case"),
        ("\uff45ast", "", "differ only in case, spacing or encoding"),
        ("east", "--accuracy 1", "holds labels"),
        ("x" * 20_000, "", "the limits for labels"),
    ],
    ids=["missing", "case", "form", "accuracy", "long"],
)
def test_refusals_name_the_cause(label, options, message):
    write([*SIDES[:-1], label])
    assert message in mixlab(f"fit t.csv --target y {options}").stderr


def test_numbers_can_be_written_in_the_prequential_code():
    values = [f"{5 * round(3 * a + b * b)}" for a, b in POINTS]
    write(values)
    two_part, prequential, _ = lengths("--prequential")
    assert 8 * mixcode.describe(Path("y.mix").read_bytes()).payload_bytes < prequential + 8
    assert prequential < two_part
    assert restored() == values


def test_restore_refuses_other_inputs():
    write(SIDES)
    lengths()
    write(SIDES, POINTS[::-1])
    assert "differ from those" in mixlab("restore y.mix t.csv").stderr
