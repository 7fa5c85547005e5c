import re

import pytest

from mixcode.cli.lab.reading import flips
from mixcode.cli.lab.reading.flips import read_flips
from mixcode.errors import ArgumentError


@pytest.mark.parametrize(
    "text",
    [
        "1101",
        "HHTH",
        "h h t h",
        "H-H-T-H",
        "Heads, heads, TAILS, head",
        "[1, 1, 0, 1]",
        "['H', 'H', 'T', 'H']",
        '\ufeff"1"\r\n"1"\r\n"0"\r\n"1"\r\n\r\n',
        "1;1;;\n0;1;;\n",
        "11\u00a001",
        "1\t1\r0\t1",
        "1,1\n0,1\n",
        "1.0\n1.0\n0.0\n1.0\n",
        "1.000e+00 1.000e+00 0.000e+00 1E+00",
    ],
)
def test_usual_spellings_give_the_same_flips(text, tmp_path):
    (tmp_path / "flips.txt").write_bytes(text.encode())
    for words in [text], text.split(), [str(tmp_path / "flips.txt")]:
        assert read_flips(words, "UTF-8").tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("11O1", "stray character 'O' at column 3"),
        ("10\n12\n", "stray character '2' at line 2, column 2"),
        ("1 -1 1", "stray character '-' at column 3"),
        ("1.0 0.5", "stray character '.' at column 6"),
        ("10.0", "stray character '.' at column 3"),
        ("toss\nH\nT", "stray character 'o' at line 1, column 2"),
        ("1\x1b[2J", r"stray character '\x1b' at column 2"),
        ("1 H", "'1' at column 1, but 'H' at column 3"),
        ("1,0\n0,0\n1,0\n", "decimal comma"),
        ("1,00;0,00", "decimal comma"),
        (" \n", "the list of flips is empty"),
        ("missing.txt", "'missing.txt' is no file"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(ArgumentError, match=re.escape(message)):
        read_flips([text], "UTF-8")


def test_another_encoding_must_be_named(tmp_path):
    (path := tmp_path / "flips.txt").write_text("H T", "utf-16")
    with pytest.raises(ArgumentError, match="--encoding utf-16"):
        read_flips([str(path)], "UTF-8")
    assert read_flips([str(path)], "utf-16").tolist() == [1, 0]


def test_a_file_named_like_flips_is_not_guessed_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "10").write_text("111")
    with pytest.raises(ArgumentError, match="both flips and a file"):
        read_flips(["10"], "UTF-8")
    assert read_flips(["10,"], "UTF-8").tolist() == [1, 0]
    assert read_flips(["./10"], "UTF-8").tolist() == [1, 1, 1]


def test_too_many_flips_are_refused(monkeypatch):
    monkeypatch.setattr(flips, "MAX_FLIPS", 3)
    with pytest.raises(ArgumentError, match="4 flips are over the limit of 3"):
        read_flips(["1101"], "UTF-8")
