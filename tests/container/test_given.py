"""Bytes given a reference, and versions within a stream."""

import io
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from byte_samples import prose
from hypothesis import given
from hypothesis import strategies as st
from running import PROGRAM, folder, run
from samples import program
from toys import join, noise, split

import mixcode
from mixcode import ArgumentError, Loss, MissingModelError
from mixcode.container.pipeline import far, reader
from mixcode.entropy.writer import new_writer
from mixcode.models.patch.v1 import Patch, code_literals

__all__ = ["folder", "run"]  # fixtures

OLD = noise(100_000)
NEW = OLD[:500] + b"an insertion" + OLD[500:60_000] + OLD[61_000:]


def cost(new, old, level=6, **options):
    blob = mixcode.compress(new, None if options else level, given=old, **options)
    assert mixcode.decompress(blob, given=old) == new
    return len(blob)


def in_blocks(size):
    model = mixcode.models.FileModel(1)
    model.block_size = size
    return model


def changed(data, count, seed):
    rng, data = np.random.default_rng(seed), np.frombuffer(data, np.uint8).copy()
    data[rng.choice(len(data), count, False)] += rng.integers(1, 256, count, np.uint8)
    return data.tobytes()


def versions(count, size, changes):
    found = [noise(size)]
    while len(found) < count:
        found.append(changed(found[-1], changes, len(found)))
    return found


@pytest.mark.parametrize("level", [0, 6])
def test_a_patch_costs_what_changed(level):
    assert cost(NEW, OLD, level) < 75
    assert cost(changed(OLD, 500, 0), OLD, level) < 2.5 * 500 + 50
    assert cost(OLD, OLD, level) < 50


def test_addresses_that_moved_together_cost_a_fraction_of_a_byte():
    old, new = program(200_000), program(200_000, 48)
    differing = np.count_nonzero(np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8))
    assert differing > 13_000 and cost(new, old) < differing / 20


@pytest.mark.parametrize("size", [3000, 300_000])
def test_a_reference_that_shares_only_words_teaches(size):
    new = prose(size, 1)
    assert cost(new, prose(200_000)) < len(mixcode.compress(new)) - 400


@pytest.mark.parametrize("new", [prose(20_000), program(300_000), noise(999, 1), b""], ids=len)
@pytest.mark.parametrize("old", [OLD, bytes(9999), b""], ids=len)
def test_an_unrelated_reference_costs_only_its_name(new, old):
    assert cost(new, old) <= 1.005 * len(mixcode.compress(new)) + 16


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9000), st.integers(0, 2000))))
def test_any_patchwork_comes_back(pieces):
    old = prose(5000) + program(4000)
    sources = old, changed(old, 300, 0), program(9000, 16)
    new = b"".join(sources[number][start:][:size] for number, start, size in pieces[:12])
    assert cost(new, old, 1) <= len(new) + 40


def test_a_plan_that_could_not_learn_every_byte_is_damage():
    data = np.frombuffer(prose(30_000), np.uint8)
    part = mixcode.models.ByteModel().plan_part(data)  # whose tree has only these bytes
    with pytest.raises(mixcode.DamagedError, match="leaves out a byte"):
        code_literals(new_writer(), data, data, Patch(part=part), None)


def test_every_form_of_reference_and_every_reader_agree(tmp_path):
    (path := tmp_path / "old").write_bytes(OLD)
    blob = mixcode.compress(NEW, model=in_blocks(30_000), given=OLD)
    assert len(blob) < 260 and mixcode.describe(blob).given.size == len(OLD)
    for old in path, str(path), bytearray(OLD), np.frombuffer(OLD, "<u4").reshape(50, -1):
        assert mixcode.compress(NEW, model=in_blocks(30_000), given=old) == blob
        assert b"".join(mixcode.recover(blob, given=old)) == NEW
    assert mixcode.Decompressor(given=path).decompress(blob) == NEW
    with ProcessPoolExecutor(1) as pool:
        assert mixcode.compress(NEW, model=in_blocks(30_000), given=path, executor=pool) == blob
        assert mixcode.decompress(blob, given=path, executor=pool) == NEW
    with mixcode.open(io.BytesIO(blob), given=path) as file:
        file.seek(70_000)
        assert file.read() == NEW[70_000:]


def test_flushing_and_appending(tmp_path):
    with mixcode.open(path := tmp_path / "new.mix", "wb", given=OLD) as file:
        file.write(NEW)
        file.flush()
        unfinished = path.read_bytes()
    path.write_bytes(unfinished)
    with mixcode.open(path, "ab", given=OLD) as file:
        file.write(OLD)
    assert mixcode.decompress(path.read_bytes(), given=OLD) == NEW + OLD
    assert path.stat().st_size < 160


@pytest.mark.parametrize("other", [NEW, None], ids=["another", "none"])
def test_appending_takes_the_same_reference(tmp_path, other):
    (path := tmp_path / "new.mix").write_bytes(blob := mixcode.compress(NEW, given=OLD))
    with pytest.raises(MissingModelError, match="reference"):
        mixcode.open(path, "ab", given=other)
    assert path.read_bytes() == blob


@pytest.mark.parametrize("level", [0, 6])
def test_a_memory_limit_that_writes_also_reads(level):
    new, old = prose(3000, 1), prose(50_000)
    for limit in range(200_000, 40_000_000, 200_000):
        with suppress(mixcode.LimitError):
            blob = mixcode.compress(new, level, given=old, memory_limit=limit)
            break
    assert mixcode.decompress(blob, given=old, memory_limit=limit) == new


def test_the_file_model_measures_given_any_array_of_bytes():
    old, model = np.frombuffer(OLD, np.uint8), mixcode.models.FileModel()
    expected = mixcode.measure(NEW, model, given=OLD)
    for each in old.tolist(), old.reshape(50, -1), old.repeat(2)[::2]:
        assert mixcode.measure(NEW, model, given=each) == expected
    with pytest.raises(ArgumentError, match="not bytes"):
        mixcode.measure(NEW, model, given=[1, 256])


@pytest.mark.parametrize("new", [NEW, noise(99, 1), b""], ids=len)
def test_a_missing_or_different_reference_is_refused_by_name(new):
    blob = mixcode.compress(new, given=OLD)
    digest = mixcode.describe(blob).given.digest.hex()
    for old in None, changed(OLD, 1, 0), OLD[:-1]:
        with pytest.raises(MissingModelError, match=f"100,000 bytes with SHA-256 {digest}"):
            mixcode.open(io.BytesIO(blob), given=old).read(1)


def test_a_reference_that_changes_leaves_no_finished_file():
    compressor = mixcode.Compressor(given=(old := bytearray(OLD)))
    compressor.compress(NEW)
    compressor.flush(end=False)
    old[0] ^= 1
    with pytest.raises(ArgumentError, match="changed while"):
        compressor.flush()


def test_open_empties_nothing_before_it_refuses(tmp_path):
    (path := tmp_path / "old").write_bytes(OLD)
    for options in {"given": path}, {"given": b"", "model": "two-part"}:
        with pytest.raises(ArgumentError, match="reference"):
            mixcode.open(path, "wb", **options)
    with path.open("r+b") as file, pytest.raises(ArgumentError, match="would be lost"):
        mixcode.open(file, "wb", given=path)
    assert path.read_bytes() == OLD


@pytest.mark.skipif(os.name != "posix", reason="uses links")
def test_the_command_never_touches_the_reference(run, folder):
    (folder / "old").write_bytes(OLD)
    (folder / "new").write_bytes(NEW)
    os.symlink("old", "link")
    assert run("--patch-from=old", "--rm", "new").returncode == 0
    assert b"reference (--given) of 100,000 bytes" in run("-l", "new.mix").stdout
    for arguments in (
        ["-d", "new.mix"],
        ["-d", "--given", "a", "new.mix"],
        ["-df", "--given", "link", "new.mix", "-o", "old"],
        ["-f", "--given", "old", "a", "-o", "link"],
        ["--given", "link", "--rm", "old"],
    ):
        refused = run(*arguments)
        assert refused.returncode == 1 and "reference" in refused.stderr
    assert sorted(os.listdir()) == ["a", "link", "new.mix", "old"]
    assert run("-d", "--rm", "--given", "old", "new.mix").returncode == 0
    assert ((folder / "old").read_bytes(), (folder / "new").read_bytes()) == (OLD, NEW)


@pytest.mark.parametrize("block", [90_000, 170_000, 450_000])
def test_each_version_in_a_stream_costs_what_it_changed(block):
    data = b"".join(versions(9, 100_000, 300))
    blob = mixcode.compress(data, model=in_blocks(block))
    assert len(blob) < 100_000 + 8 * 300 * 4
    assert mixcode.decompress(blob) == data
    with mixcode.open(io.BytesIO(blob)) as file:
        for place in 890_000, 300_000, 700_000:
            file.seek(place)
            assert file.read(999) == data[place:][:999]


def test_versions_in_a_lone_block():
    data = b"".join(versions(5, 1_000_000, 3000))
    assert len(blob := mixcode.compress(data, 0)) < 1_000_000 + 4 * 3000 * 4
    assert mixcode.decompress(blob) == data


def test_a_short_copy_of_what_was_itself_copied_stays():
    first = noise(150_000)
    second = first[:100_000] + noise(50, 1) + first[5000:25_000]
    assert len(mixcode.compress(first + second, model=in_blocks(150_000))) < 150_400


def test_runs_of_one_number_are_left_to_the_model():
    blocks = np.full((2, 20_000), -999.9, np.float32)
    blocks[:, ::1000] = np.random.default_rng(0).normal(size=(2, 20))
    blob = mixcode.compress(blocks.tobytes(), model=in_blocks(80_000))
    assert not any(header.copying for header, _ in split(blob))


def test_a_seek_among_versions_is_bounded(monkeypatch):
    monkeypatch.setattr(far, "MAX_ANCESTORS", 4)
    each = versions(12, 50_000, 150)
    blob, decoded = mixcode.compress(b"".join(each), model=in_blocks(50_000)), []
    decode = reader.decode_block
    monkeypatch.setattr(reader, "decode_block", lambda *a: decoded.append(1) or decode(*a))
    with mixcode.open(io.BytesIO(blob)) as file:
        file.seek(11 * 50_000)
        assert file.read() == each[-1]
    assert len(decoded) == 5


def test_a_lost_version_takes_only_later_ones():
    each = versions(4, 50_000, 150)
    blocks = split(mixcode.compress(b"".join([*each, OLD[::-1]]), model=in_blocks(50_000)))
    blocks[2] = blocks[2][0], bytes(len(blocks[2][1]))
    pieces = list(mixcode.recover(join(blocks)))
    assert pieces[:2] == each[:2] and isinstance(pieces[2], Loss) and pieces[2].start == 100_000
    assert b"".join(pieces[-2:]) == OLD[::-1]


def test_noise_in_a_short_period_is_not_copied():
    data = changed(noise(100) * 6000, 2400, 0)
    copying, apart = (
        len(mixcode.compress(data, model=in_blocks(300_000), independent=independent))
        for independent in (False, True)
    )
    assert copying < apart + 20


@pytest.mark.skipif(os.name != "posix", reason="uses /dev/stdin")
def test_one_pipe_cannot_be_both_the_input_and_the_reference():
    done = subprocess.run([*PROGRAM, "--given", "/dev/stdin"], input=NEW, capture_output=True)
    assert done.returncode == 1 and b"reference" in done.stderr and not done.stdout


def test_a_sliver_in_common_is_left_in_place():
    new = prose(1_000_000) + OLD[:4500]
    assert 0 <= cost(new, OLD, 1) - len(mixcode.compress(new, 1)) < 20
