import gc
import os
import subprocess
import sys
import threading

import pytest
from toys import SITE

import mixcode

TEXT = "to be or not to be, " * 40
DATA = {"wb": TEXT.encode(), "wt": TEXT}


@pytest.mark.parametrize("mode", DATA)
@pytest.mark.parametrize("owned", [True, False])
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # of the file that the test leaves open
def test_a_file_in_a_cycle_keeps_its_data(toys, tmp_path, mode, owned):
    path = tmp_path / "a.mix"
    cycle = [mixcode.open(path if owned else path.open("wb"), mode, model="toy")]
    cycle[0].write(DATA[mode])
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert path.read_bytes() == mixcode.compress(DATA["wb"], model="toy")


def test_a_file_that_its_own_worker_collects(toys, tmp_path):
    dropped, closed = threading.Event(), threading.Event()

    class Collecting(toys.Toy):
        def code(self, channel, symbols):
            dropped.wait()
            gc.collect()
            super().code(channel, symbols)

    class Target:
        data = b""

        def write(self, data):
            self.data += data

        def flush(self):
            closed.set()

    gc.disable()
    try:
        cycle = [mixcode.open(target := Target(), "wb", model=Collecting(), threads=2)]
        cycle[0].write(bytes(150))
        cycle.append(cycle)
        del cycle
        dropped.set()
        assert closed.wait(30)
    finally:
        gc.enable()
    assert mixcode.decompress(target.data, Collecting()) == bytes(150)


def run(folder, script):
    done = subprocess.run(
        [sys.executable, "-X", "dev", "-W", "ignore::ResourceWarning", "-c", script],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(SITE)},
        capture_output=True,
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")


def test_files_left_open_are_finished_in_silence_when_python_exits(tmp_path):
    run(
        tmp_path,
        f"""
import mixcode, threading
files = [mixcode.open(mode, mode) for mode in ("wb", "wt")]
files.append(mixcode.open(mixcode.open("nested", "wb"), "wt"))
for file, data in zip(files, [{DATA["wb"]!r}, {TEXT!r}, {TEXT!r}]):
    file.write(data)
threading.Thread(target=lambda kept=files[0]: threading.Event().wait(), daemon=True).start()
""",
    )
    blob = mixcode.compress(DATA["wb"])
    assert (tmp_path / "wb").read_bytes() == (tmp_path / "wt").read_bytes() == blob
    assert mixcode.decompress((tmp_path / "nested").read_bytes()) == blob


def test_later_exit_handlers_may_still_write(toys, tmp_path):
    run(
        tmp_path,
        """
import atexit
atexit.register(lambda: (log.write(" late"), log.flush(), log.write(" later")))
import mixcode
log = mixcode.open("log", "wt", model="toy")
log.write("early")
""",
    )
    assert mixcode.decompress((tmp_path / "log").read_bytes()) == b"early late later"


FORKING = """
import io, os, sys, mixcode
def fork(child):
    if not os.fork():
        child()
        sys.exit()
    assert os.wait()[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_its_parents_files_alone(toys, tmp_path):
    script = """
files = [mixcode.open("text", "wt", model="toy", threads=1)]
files += [mixcode.open(open("passed", "wb"), "wt", model="toy", threads=1)]
files += [io.TextIOWrapper(mixcode.open("wrapped", "wb", model="toy", threads=1))]
with mixcode.open("within", "wt", model="toy", threads=1) as within:
    for file in *files, within:
        file.write("before " * 50)
    fork(lambda: None)
    fork(lambda: (within.flush(), within.close()))
    for file in *files, within:
        file.write("after")
        file.close()
"""
    run(tmp_path, FORKING + script)
    for name in "text", "passed", "wrapped", "within":
        assert mixcode.decompress((tmp_path / name).read_bytes()) == b"before " * 50 + b"after"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_only_one_process_goes_on_with_a_file(toys, tmp_path):
    script = """
quiet, rival = (mixcode.open(name, "wb", model="toy") for name in ("quiet", "rival"))
quiet.write(b"before "), rival.write(b"before ")
fork(lambda: (quiet.write(b"child"), rival.write(b"child")))
quiet.close()
(text := mixcode.open("text", "wt", model="toy", threads=1)).write("before " * 50)
fork(lambda: (text.write("child"), text.close()))
rival.write(b"parent")
try:
    rival.close()
except mixcode.ArgumentError as error:
    with open("error", "w") as report:
        report.write(str(error))
os._exit(0)  # as a daemon's parent does
"""
    run(tmp_path, FORKING + script)
    assert mixcode.decompress((tmp_path / "text").read_bytes()) == b"before " * 50 + b"child"
    for name in "quiet", "rival":
        assert mixcode.decompress((tmp_path / name).read_bytes()) == b"before child"
    assert "another process" in (tmp_path / "error").read_text()
