import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

import click
import pytest
from running import DATA, PROGRAM, TOY, folder, names, run, spawn
from toys import forge, join, noise, split, toys

import mixcode
from mixcode.cli import transfers

__all__ = ["folder", "run", "toys"]  # fixtures
pytestmark = [
    pytest.mark.usefixtures("toys"),
    pytest.mark.skipif(os.name != "posix", reason="uses pipes, signals and permissions"),
]


def test_a_file_goes_there_and_back_with_its_mode_and_time(run, folder):
    os.chmod("a", 0o640)
    os.utime("a", (1000, 2000))
    assert run(*TOY, "a").returncode == 0
    assert (folder / "a.mix").read_bytes() == mixcode.compress(DATA, model="toy")
    assert run("-d", "a.mix", "-o", "b").returncode == run("-t", "a.mix").returncode == 0
    assert (folder / "b").read_bytes() == DATA and names() == ["a", "a.mix", "b"]
    assert (stat.S_IMODE(os.stat("b").st_mode), os.stat("b").st_mtime) == (0o640, 2000)


def test_verbose_reports_exact_sizes_both_ways(run):
    said = run(*TOY, "-v", "a").stderr
    sizes = f"{os.path.getsize('a.mix')} / 350 bytes"
    assert sizes in said and sizes in run("-tv", "a.mix").stderr


def test_xz_s_spellings(run):
    text = b"the last level wins, " * 40
    with open("-b", "wb") as file:
        file.write(text)
    blob = run("-d9ezk", "-1", "-T1", "-M1GiB", "--to-stdout", "--", "-b").stdout
    assert blob == mixcode.compress(text, level=1)
    assert run(*TOY, "-S", ".z", "a").returncode == 0
    assert run("-9", "--uncompress", "--suffix=.z", "-c", "a.z").stdout == DATA
    assert run("-dcf", "a", "a.z").stdout == DATA * 2


def test_an_existing_output_is_kept_unless_forced(run, folder):
    (folder / "a.mix").write_bytes(b"old")
    refused = run(*TOY, "a")
    assert refused.returncode == 1 and "a.mix already exists" in refused.stderr
    assert run("-f", "--model", "coin:theta=1", "a").returncode == 1
    assert (folder / "a.mix").read_bytes() == b"old" and names() == ["a", "a.mix"]
    assert run(*TOY, "-f", "a").returncode == 0
    assert mixcode.decompress((folder / "a.mix").read_bytes()) == DATA


@pytest.mark.parametrize("output", ["a", "link", "./a"])
def test_the_input_is_never_its_own_output(run, folder, output):
    os.symlink("a", "link")
    assert run(*TOY, "-f", "--rm", "a", "-o", output).returncode == 1
    assert (folder / "a").read_bytes() == DATA


def test_other_files_go_on_and_an_error_outranks_a_warning(run):
    os.mkdir("folder")
    os.mkfifo("pipe")
    assert run(*TOY, "folder", "pipe", "a").returncode == 2
    result = run(*TOY, "-f", "absent", "a.mix", "a")
    assert result.returncode == 1 and "absent: No such" in result.stderr
    quiet = run("-dq", "a")
    assert (quiet.returncode, quiet.stderr) == (2, "")
    assert names() == ["a", "a.mix", "folder", "pipe"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda blob: blob[:-5], "truncated"),
        (lambda blob: blob[:-5] + bytes(5), "damaged"),
        (lambda blob: blob + b"junk", "damaged"),
        (lambda blob: DATA, "not a mixcode file"),
    ],
)
def test_a_bad_file_leaves_no_output_and_is_kept(run, folder, change, words):
    (folder / "b.mix").write_bytes(change(mixcode.compress(DATA, model="toy")))
    for mode in ("-d", "-t"):
        result = run(mode, "--rm", "b.mix")
        assert result.returncode == 1 and words in result.stderr
    assert names() == ["a", "b.mix"]


def test_limits(run):
    run(*TOY, "a")
    assert "--max-output" in run("-t", "--max-output", "0.25k", "a.mix").stderr
    assert "-M" in run("-t", "-M", "500", "a.mix").stderr


def test_rm_deletes_after_syncing_and_comparing(run, monkeypatch):
    import toy_models

    events, sync, unlink = [], os.fsync, os.unlink
    monkeypatch.setattr(os, "fsync", lambda file: events.append("sync") or sync(file))
    monkeypatch.setattr(os, "unlink", lambda path: events.append(path) or unlink(path))
    assert run(*TOY, "--rm", "a").returncode == 0
    assert names() == ["a.mix"] and len(toy_models.decoded) == 4
    assert events[-2:] == ["sync", "a"]
    assert run("-d", "--rm", "a.mix").returncode == 0 and names() == ["a"]


@pytest.mark.parametrize("flags", [["-k"], ["-c"], ["-o", "-"], ["-o", os.devnull], ["-t"]])
def test_rm_keeps_what_has_no_lasting_copy(run, flags):
    run(*TOY, "--rm", *flags, "a")
    assert "a" in names()


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_rm_skips_links(run, make_link):
    make_link("a", "b")
    assert run(*TOY, "--rm", "b").returncode == 2 and names() == ["a", "b"]


@pytest.mark.parametrize("swap", [True, False])
def test_rm_keeps_a_source_that_was_swapped_or_grew(run, folder, monkeypatch, swap):
    convert = transfers.Transfer.convert

    def meddle(*arguments):
        convert(*arguments)
        if swap:
            os.rename("a", "old")
        with open("a", "ab") as file:
            file.write(b"new")

    monkeypatch.setattr(transfers.Transfer, "convert", meddle)
    assert run(*TOY, "--rm", "a").returncode == 1
    assert (folder / "a").read_bytes().endswith(b"new")


def test_recover_saves_the_rest_and_lists_the_loss(run, folder):
    blob = bytearray(mixcode.compress(DATA, model="toy"))
    blob[blob.index(split(bytes(blob))[1][1]) + 5] ^= 1
    (folder / "b.mix").write_bytes(blob)
    result = run("--recover", "b.mix")
    assert result.returncode == 2 and "bytes 100-199" in result.stderr
    assert (folder / "b").read_bytes() == DATA[:100] + bytes(100) + DATA[200:]
    assert spawn("--recover", input=blob).stdout == (folder / "b").read_bytes()
    assert run("--recover", "a", "-o", "c").returncode == 1 and "c" not in names()


def test_recover_writes_no_more_zeros_than_is_plausible_or_allowed(run, folder):
    (folder / "far.mix").write_bytes(forge(mixcode.compress(b"end", model="toy"), offset=1 << 40))
    result = run("--recover", "-c", "far.mix")
    assert (result.returncode, result.stdout) == (2, b"end") and "left out" in result.stderr
    (folder / "b.mix").write_bytes(join(split(mixcode.compress(DATA, model="toy"))[2:]))
    assert run("--recover", "-c", "--max-output=350", "b.mix").stdout == bytes(200) + DATA[200:]
    for name in ("b.mix", "far.mix"):
        result = run("--recover", "--max-output=349", name)
        assert result.returncode == 1 and "--max-output" in result.stderr
    assert names() == ["a", "b.mix", "far.mix"]


def test_recover_writes_nothing_if_nothing_is_intact(run, folder):
    (folder / "b.mix").write_bytes(forge(mixcode.compress(b"data", model="toy"), checksum=0))
    result = run("--recover", "-c", "b.mix")
    assert (result.returncode, result.stdout) == (1, b"")


@pytest.mark.parametrize("name", ["/dev/fd/{}", "link"])
def test_an_output_that_names_a_descriptor_is_added_to(run, folder, name):
    (folder / "log").write_bytes(b"old")
    with open("log", "ab") as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        name = name.format(log.fileno())
        assert run(*TOY, "-f", "a", "-o", name).returncode == 0
        assert run(*TOY, "-f", "--rm", "a", "-o", name).returncode == 1
        assert run(*TOY, "-f", "--rm", name, "-o", "b").returncode == 2
    assert (folder / "log").read_bytes() == b"old" + mixcode.compress(DATA, model="toy")
    assert names() == ["a", "link", "log"]


def test_dev_stdout_shares_its_place_with_the_shell(folder):
    with open("log", "wb", buffering=0) as log:
        log.write(b"before")
        assert spawn(*TOY, "-f", "a", "-o", "/dev/stdout", stdout=log).returncode == 0
        log.write(b"after")
    assert (folder / "log").read_bytes() == b"before%safter" % mixcode.compress(DATA, model="toy")


def test_the_list_and_names_that_would_steer_a_terminal(run):
    run("--model", "mixture:restart=10", "a", "-o", "\x1b[2J.mix")
    size = os.path.getsize("\x1b[2J.mix")
    row = run("-l", "\x1b[2J.mix").stdout.decode().splitlines()[1].split()
    assert row[2:] == [str(size), "350", f"{size / 350:.3f}", "mixture:restart=10", r"\x1b[2J.mix"]


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["-l", "a.mix"]])
def test_light_commands_import_nothing_heavy(run, arguments):
    run(*TOY, "a")
    result = spawn(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0 and b"mixcode" in result.stderr
    assert not any(name in result.stderr for name in (b"numba", b"tqdm"))


def test_a_usage_error_is_an_error():
    assert spawn("-o", "x", "a", "a").returncode == 1


@pytest.mark.skipif(not shutil.which("tar") or sys.platform != "linux", reason="needs GNU tar")
def test_tar_both_ways(folder):
    program = " ".join([*PROGRAM, "-1"])
    subprocess.run(["tar", "-I", program, "-cf", "t.tar.mix", "a"], check=True)
    os.remove("a")
    subprocess.run(["tar", "-I", program, "-xf", "t.tar.mix"], check=True)
    assert (folder / "a").read_bytes() == DATA


def as_from_a_terminal():
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGQUIT", "SIGUSR1", "SIGALRM", "SIGKILL"])
def test_a_signal_leaves_the_input_and_no_output(folder, name):
    number = getattr(signal, name)
    process = subprocess.Popen(
        [*PROGRAM, "--rm", "--model", "slow:begun=begun", "a"],
        stderr=subprocess.PIPE,
        preexec_fn=as_from_a_terminal,
    )
    while not os.path.exists("begun") and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    assert process.communicate(timeout=30)[1] == b"" and process.returncode == -number
    left = [file for file in names() if name != "SIGKILL" or not file.endswith(".part")]
    assert left == ["a", "begun"] and (folder / "a").read_bytes() == DATA


def test_a_full_disk(folder):
    import resource

    mixcode.compress(DATA, model="toy")  # so that the command finds its code compiled
    result = spawn(
        *TOY, "--rm", "a", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
    )
    assert result.returncode == 1 and result.stderr.count(b"\n") == 1
    assert names() == ["a"]


def test_a_closed_pipe_ends_the_command_silently():
    reading, writing = os.pipe()
    os.close(reading)
    result = spawn(*TOY, "-c", "a", stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_a_terminal_shows_progress_but_takes_no_compressed_data():
    ours, theirs = os.openpty()
    assert b"terminal" in spawn(*TOY, "-c", "a", stdout=theirs).stderr
    assert b"terminal" in spawn("-d", stdin=theirs).stderr
    slow = "slow:begun=begun,seconds=0.5"
    assert spawn("--model", slow, "-T1", "a", stderr=theirs).returncode == 0
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert b"%" in shown and b"ratio" in shown


def test_non_blocking_pipes_are_waited_for():
    data = noise(300_000)
    blob = mixcode.compress(data)
    (stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
    os.set_blocking(stdin, False)
    os.set_blocking(stdout, False)
    with subprocess.Popen([*PROGRAM, "-d"], stdin=stdin, stdout=stdout) as process:
        os.close(stdin)
        os.close(stdout)
        with open(feed, "wb", buffering=0) as writer:
            writer.write(blob[:-1])  # more than a pipe holds, so the command is reading by now
            time.sleep(0.1)
            writer.write(blob[-1:])
        time.sleep(0.1)
        with open(drain, "rb") as reader:
            assert reader.read() == data
    assert process.returncode == 0


def test_an_output_spelt_as_a_directory_is_refused(run):
    with pytest.raises(click.UsageError, match="directory"):
        run(*TOY, "-o", "new/", "a")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_help_to_a_full_disk_is_a_plain_error():
    with open("/dev/full", "wb") as full:
        done = spawn("--help", stdout=full)
    assert (done.returncode, done.stderr) == (1, b"mixcode: No space left on device\n")
