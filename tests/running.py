"""Running the command in a folder of its own."""

import os
import signal
import subprocess
import sys

import pytest
from toys import SITE, noise

from mixcode.cli.compressor import command

DATA = noise(350)
PROGRAM = [sys.executable, "-m", "mixcode.cli.compressor"]
TOY = ("--model", "toy")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(SITE), prepend=os.pathsep)
    (tmp_path / "a").write_bytes(DATA)
    return tmp_path


@pytest.fixture
def run(capfdbinary, monkeypatch):
    """The command within this process, which is much quicker than starting one."""
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def run(*arguments):
        status = command.main(list(arguments), standalone_mode=False)
        output, messages = capfdbinary.readouterr()
        return subprocess.CompletedProcess(arguments, status, output, messages.decode())

    return run


def spawn(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*PROGRAM, *arguments], check=False, **options)


def names():
    return sorted(os.listdir())
