"""Tables as people save them give the clean table's numbers, or a message naming the cause."""

from decimal import Decimal

import pytest

from mixcode.cli.lab.regression.data import read_regression
from mixcode.errors import ArgumentError

CLEAN = "a,b,y\n1.5,1200,-0.25\n2.5,30,10.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, target="y", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_regression(path, target, **options)

    return read


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN, None),
        (CLEAN.upper(), None),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace(",", "\t"), None),
        (CLEAN.replace(",", " , "), None),
        (CLEAN.replace(",", ";").replace(".", ","), None),
        (CLEAN.replace("\n", ",,\n") + ",,,,\n\n", None),
        ('"a","b","y"\n"1,5","1200","−0,25"\n"2,5","30","10,5"', None),
        ("a,b,y\n15e-1,1.2E+03,-.2500\n+2.5,30.,1.05e1\n", None),
        ("y\n\n" + CLEAN, "above the header, which is line 3"),
        ("Results; y, by a\n" + CLEAN.replace(",", ";"), "above the header"),
        (CLEAN.replace("25\n", "25\n,,\n"), "empty line 3"),
        ('name,a,b,y\n"Doe, J\nr",1.5,1200,-0.25\n7,2.5,30,10.5\n', None),
        ('name,a,b,y\n"Doe, J\nr",1.5,1200,-0.25\nRoe,2.5,30,10.5\n', "column 'name'"),
        (",a,b,y\n0,1.5,1200,-0.25\n1,2.5,30,10.5\n", "column 1, which has no name"),
        (CLEAN.replace("1200", '"1,200"'), "'1,200' in column 'b' as 1200"),
        ("a;b;y\n1,5;1.200;-0,25\n2,5;30;10,5\n", "'1.200' in column 'b' as 1200"),
    ],
)
def test_same_numbers(read, text, note):
    data = read(text, ignored=["name"] if "\n7," in text else [])
    assert data.inputs.tolist() == [[1.5, 1200], [2.5, 30]]
    assert (data.steps.tolist(), data.recipe.accuracy) == ([-25, 1050], Decimal("0.01"))
    assert [note in each for each in data.notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("30", ""), "line 3, column 'b': the value is missing"),
        (CLEAN.replace("30", "NA"), "line 3, column 'b': the value is missing"),
        (CLEAN.replace("30", "3O"), "line 3, column 'b': '3O' is not a number"),
        (CLEAN.replace("30", "-inf"), "line 3, column 'b': '-inf' is not finite"),
        (CLEAN.replace("10.5", "1e999"), "line 3, column 'y': '1e999' is not finite"),
        (CLEAN.replace(",10.5", ""), "line 3, column 'y': the value is missing"),
        (CLEAN.replace("2.5", "2,5"), "line 3 has 4 cells"),
        (CLEAN.replace("2.5", '"2,5"'), "line 3, column 'a': '2,5' does not fit"),
        (CLEAN.replace("1.5", '"1.5'), "line 2: a quotation mark"),
        (CLEAN.replace("b", "a"), "columns 1 and 2 are both named 'a'"),
        (CLEAN.replace("y", "y1"), "did you mean 'y1'"),
        (CLEAN.replace("y", "cost"), "seems to hold 'a', 'b', 'cost'"),
        (CLEAN.replace("-0.25", "0.12345678901234567"), "line 2, .* --accuracy"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("a;y\n1,200;3\n", "line 2, column 'a': '1,200' may hold decimals or thousands"),
        ("a;y\n1;3.500\n", "line 2, column 'y': '3.500' may hold"),
        ("a,y\n", "no rows"),
        ("a,y\nx,1\n", "no numeric column"),
        ("", "no header"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(ArgumentError, match=message):
        read(text)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;y\n1,200;3\n", mark=",").inputs.tolist() == [[1.2]]
    assert read("a;y\n1,200;3\n", mark=".").inputs.tolist() == [[1200]]
    assert read("é,y\n1,3\n".encode("cp1252"), encoding="cp1252").recipe.inputs == ("é",)


def test_a_late_decimal_sets_the_accuracy(read):
    data = read("a,y\n" + "1,2\n" * 5000 + "1,2.0001\n")
    assert (data.recipe.accuracy, data.steps[-1]) == (Decimal("0.0001"), 20001)


def test_rounding_is_reported(read):
    data = read(CLEAN, accuracy=Decimal("0.1"))
    assert data.steps.tolist() == [-2, 105]
    assert data.notes == ["rounded 1 of the values in column 'y' to multiples of 0.1"]


@pytest.mark.parametrize("cells", [["1.50", "-2.00"], ["1.5", "200"], ["1.0", "0.125"], ["0", "0"]])
def test_values_are_spelt_as_they_came(read, cells):
    data = read("a,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert [data.recipe.spell(steps) for steps in data.steps.tolist()] == cells


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (",0,1\n0,1.5,7\n1,2.5,8\n", "1"),  # as pandas saves an array
        (",a,ok,y\n0,1.5,y,7\n1,2.5,n,8\n", "y"),
        ("0;1\n1,5;7,0\n2,5;8,0\n", "1"),
        ("y\n2020,y\n1.5,7\n2.5,8\n", "y"),
        ("Target,y\n\na,note,y\n1.5,y,7\n2.5,n,8\n", "y"),
    ],
)
def test_only_a_header_is_taken_for_the_header(read, text, target):
    data = read(text, target)
    assert (data.inputs.tolist(), data.steps.tolist()) == ([[1.5], [2.5]], [7, 8])


@pytest.mark.parametrize("text", ["a,y\n1,2\n3,4\n", "a;y\n2,5;7,1\n3,5;4,1\n", "a,y\nb,2\nc,4\n"])
def test_a_value_is_not_taken_for_a_name(read, text):
    with pytest.raises(ArgumentError, match="no column is named '2'"):
        read(text, "2")


def test_a_text_cell_may_be_long(read):
    assert read(f"a,essay,y\n1,{'word ' * 30_000},7\n").steps.tolist() == [7]
