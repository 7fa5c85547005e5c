import os
import stat
import subprocess
import sys

import pytest

from mixcode.cli.output import safe_output

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def refuse(*arguments):
    raise PermissionError


@pytest.mark.parametrize("links", [True, False])
def test_the_name_appears_only_at_the_end(tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr(os, "link", refuse)
    path = tmp_path / ("n" * 250)
    with safe_output(path, sync=True) as file:
        file.write(b"new")
        assert not path.exists()
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_keeps_the_old_file_even_when_forced(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), safe_output(path, force=True) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_name_taken_in_the_meantime_is_not_replaced(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(FileExistsError, match="-f replaces it"), safe_output(path):
        path.write_bytes(b"theirs")
    assert path.read_bytes() == b"theirs"
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_the_output_is_private_until_it_takes_the_source_s_mode_and_time(tmp_path):
    source, path = tmp_path / "in", tmp_path / "out"
    source.touch()
    source.chmod(0o4640)
    os.utime(source, (1000, 2000))
    with safe_output(path, like=source.stat()) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert path.stat().st_mtime == 2000


@posix
def test_a_group_that_cannot_be_set_gains_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fchown", refuse)
    like = os.stat_result((0o100660, 0, 0, 1, 0, os.getgid() + 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
    with safe_output(tmp_path / "out", like=like):
        pass
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_to_and_never_replaced(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    with safe_output(path, force=True) as file:
        file.write(b"through")
    assert os.read(reader, 99) == b"through"
    assert path.is_fifo()
    os.close(reader)


def test_a_signal_while_mixlab_writes_leaves_nothing(tmp_path):
    script = (
        "import signal; from mixcode.cli.output import watched_output\n"
        "with watched_output('out', False, []): signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -15
    assert not list(tmp_path.iterdir())
