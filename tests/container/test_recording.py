"""A file is never written with one model and read with another."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

import mixcode
from mixcode.container.naming.notation import format_model, parse_model
from mixcode.errors import ArgumentError, MissingModelError, ModelError, VersionError
from mixcode.models import Coin, Mixture, TwoPart

DATA = b"some data"


def needs_model(model):
    blob = mixcode.compress(DATA, model=model)
    needed = mixcode.describe(blob).needs_model
    assert mixcode.decompress(blob, model if needed else None) == DATA
    if needed:
        with pytest.raises(MissingModelError, match="model="):
            mixcode.decompress(blob)
    return needed


def test_attributes_are_recorded_when_they_rebuild_the_model(toys):
    assert not needs_model(toys.Toy(key=5))
    assert not needs_model(toys.Secretive())


def test_attributes_are_not_trusted_otherwise(toys):
    assert needs_model(toys.Secretive(5))
    changed = toys.Toy()
    changed.table = np.ones(3)
    assert needs_model(changed)


def test_a_model_string_is_its_own_record(toys):
    assert not needs_model("secretive:secret=5")


def test_a_subclass_is_not_its_registered_base(toys):
    class Toy(toys.Toy):
        pass

    assert needs_model(Toy())
    assert needs_model(TwoPart([toys.Toy(), Toy()]))


def test_settings_that_leave_something_out_are_caught_when_writing(toys):
    assert not needs_model(toys.Forgetful())
    with pytest.raises(ModelError, match="leaves out"):
        mixcode.compress(DATA, model=toys.Forgetful(key=1))


def test_other_side_data_are_refused_by_name(toys):
    assert needs_model("keyed:key=1")
    with pytest.raises(MissingModelError, match="side data"):
        mixcode.decompress(mixcode.compress(DATA, model=toys.Keyed(key=1)), toys.Keyed(key=2))


def test_another_unregistered_model_fails_the_checksum(toys):
    blob = mixcode.compress(DATA, model=toys.Secretive(1))
    with pytest.raises(VersionError, match="model differs"):
        mixcode.decompress(blob, toys.Secretive(2))


def test_combinations_are_recorded_with_their_members_and_prior():
    assert not needs_model(Mixture([Coin(1 / 3), Coin(0.6)], prior=[1, 3]))
    assert needs_model(Coin(np.linspace(0.1, 0.9, 8 * len(DATA))))


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("mixture:restart=10", None),
        ("mixture:models=(coin:theta=0.2)+(coin:theta=0.8),prior=1+3,restart=7", None),
        ("mixture:models=coin:theta=0.2+mixture", "mixture:models=(coin:theta=0.2)+mixture"),
        ("mixture:models=mixture+", None),
        (" coin: theta = 1e+0 ", "coin:theta=1.0"),
        ("coin:a-b=true,c='coin,+',d=word", "coin:a_b=True,c='coin,+',d='word'"),
    ],
)
def test_model_strings(text, canonical):
    assert format_model(parse_model(text)) == (canonical or text)


@pytest.mark.parametrize(
    "text",
    ["coin", "coin:0.5", "coin:theta=", "coin:theta=2", "coin:theta=(1", "coin:theta=1,theta=1",
     "mixture:colour=1", "mixture:restart=0", "mixture:restart=x",
     "coin:a=" + "(" * 999 + ")" * 999],
    ids=lambda text: text[:24],
)  # fmt: skip
def test_bad_model_strings(text):
    with pytest.raises(ArgumentError):
        mixcode.load_model(text)


PLUGIN = """
class Sticky:
    def __init__(self, stay=0.9):
        self.stay, self.last = stay, 0

    def predict(self):
        return self.stay if self.last else 1 - self.stay

    def update(self, symbol):
        self.last = symbol
"""
INSTALLED = {
    "sticky.py": PLUGIN,
    "sticky-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: sticky\nVersion: 1\n",
    "sticky-1.dist-info/entry_points.txt": "[mixcode.models]\nsticky = sticky:Sticky\n",
}


def test_a_separate_package_in_a_fresh_environment(tmp_path):
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    paths = {"base": tmp_path / "env", "platbase": tmp_path / "env"}
    site = Path(sysconfig.get_path("purelib", "venv", paths))
    python = Path(sysconfig.get_path("scripts", "venv", paths)) / "python"
    ours = sysconfig.get_path("purelib")
    (site / "outer.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
    for name, content in INSTALLED.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(content)

    def run(python, *arguments, data):
        command = [python, "-m", "mixcode.cli.compressor", *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=False)

    data = bytes(200) + b"\xff" * 200
    blob = run(python, "--model", "sticky:stay=0.99", data=data).stdout
    assert 0 < len(blob) < 60
    assert run(python, "-d", data=blob).stdout == data
    without = run(sys.executable, "-d", data=blob)
    assert without.returncode == 1 and b"'sticky' is installed" in without.stderr
