"""`mixlab fit` and `mixlab restore`."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from regression_tables import teacher

import mixcode
from mixcode.cli.lab import main

INPUTS, TARGETS = teacher(1, 120)
LINES = ["a,b,y"] + [
    f"{a:.3f},{b:.3f},{y + 0:.2f}" for (a, b, _, _), y in zip(INPUTS, TARGETS, strict=True)
]
COLUMN = "".join(f"{line.split(',')[2]}\n" for line in LINES)


def mixlab(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", LINES)


@pytest.fixture
def report():
    result = mixlab("fit t.csv --target y -o y.mix")
    assert result.exit_code == 0
    return result.stdout


def test_the_report_matches_the_file(report):
    assert re.search(r"^ +1 +\d+ .* Gaussian  <- chosen$", report, re.MULTILINE)
    bits = {name: float(bits) for name, bits in re.findall(r"^(\w+) +(\d+\.\d) ", report, re.M)}
    message = bits.pop("message")
    assert sum(bits.values()) == pytest.approx(message, abs=0.3)
    assert 0 <= 8 * mixcode.describe(Path("y.mix").read_bytes()).payload_bytes - message < 8
    assert message < 120 * 6.2


def test_restore_needs_only_the_inputs_in_any_dialect(report):
    assert mixlab("restore y.mix t.csv").stdout == COLUMN
    write("other.csv", [";".join(line.split(",")[1::-1]).replace(".", ",") for line in LINES])
    assert mixlab("restore y.mix other.csv -o y.csv").exit_code == 0
    assert Path("y.csv").read_text() == COLUMN


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*LINES[:-1], "0.5,0.5,0"], "differ from those that y.mix was coded with"),
        ([LINES[0], *LINES[:0:-1]], "differ from"),
        (LINES[:-1], "coded with 120 rows, but other.csv has 119"),
        (["a,c,y", *LINES[1:]], "no column is named 'b'"),
    ],
)
def test_restore_refuses_other_inputs(report, lines, message):
    write("other.csv", lines)
    result = mixlab("restore y.mix other.csv -o y.csv")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not Path("y.csv").exists()


def test_restore_refuses_other_files(report):
    blob = Path("y.mix").read_bytes()
    foreign = mixcode.compress_array([1, 0], mixcode.models.Coin(0.5))
    for content in blob[:-9], blob[:-9] + bytes([blob[-9] ^ 1]) + blob[-8:], foreign, b"text":
        Path("bad.mix").write_bytes(content)
        result = mixlab("restore bad.mix t.csv")
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_nothing_is_replaced_unasked():
    Path("y.mix").write_text("precious")
    assert "already exists" in mixlab("fit t.csv --target y -o y.mix").stderr
    assert "also an input" in mixlab("fit t.csv --target y -f -o t.csv").stderr
    assert Path("y.mix").read_text() == "precious"
    assert mixlab("fit t.csv --target y -f -o y.mix").exit_code == 0
    assert mixlab("restore y.mix t.csv").stdout == COLUMN


def test_fewer_rows_than_inputs_and_constant_columns():
    write("t.csv", ["a,b,c,d,y", "1,5,2,9,7.5", "2,5,3,1,7.5"])
    assert mixlab("fit t.csv --target y -o y.mix").exit_code == 0
    assert mixlab("restore y.mix t.csv").stdout == "y\n7.5\n7.5\n"


@pytest.mark.parametrize("more", ["", "--ignore b"])
def test_names_stay_text_in_plots_and_spreadsheets(more):
    write("t.csv", ["$^$,b,=$_$", *LINES[1:]])
    assert mixlab(f"fit t.csv --target =$_$ -o y.mix --plot p.svg {more}").exit_code == 0
    assert "=$_$: " in Path("p.svg").read_text()
    assert mixlab("restore y.mix t.csv").stdout.startswith("'=$_$\n")
