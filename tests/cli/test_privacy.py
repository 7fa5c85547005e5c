"""No output that shows users' data is more readable than they are."""

import os

import pytest
from click.testing import CliRunner
from running import folder, run  # noqa: F401

from mixcode.cli.lab import main


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(name):
    return os.stat(name).st_mode & 0o777


def test_a_trained_model_is_private(run):  # noqa: F811
    open("model", "w").close()
    assert not run("--train", "a", "-f", "-o", "model").returncode
    assert (mode("a"), mode("model")) == (0o644, 0o600)


@pytest.mark.parametrize(("given", "wanted"), [(0o644, 0o644), (0o640, 0o600), (0o600, 0o600)])
def test_mixlab_follows_its_inputs(tmp_path, given, wanted):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n},{n * 7 % 11}\n" for n in range(30)))
    (tmp_path / "flips").write_text("1101111011")
    for name in "t.csv", "flips":
        os.chmod(name, given)
    for command in (
        "explain t.csv -m kt --html out.html --plot out1.svg",
        "coins flips --plot out2.svg",
        "table t.csv --plot out3.svg",
        "fit t.csv --target y -o out.mix --plot out4.svg",
        "restore out.mix t.csv -o out.csv",
    ):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0, result.output
    assert [mode(path) for path in tmp_path.glob("out*")] == [wanted] * 7


def test_a_page_of_standard_input_is_private():
    CliRunner().invoke(main, "explain - -m kt --html out.html", input="secret")
    assert mode("out.html") == 0o600
