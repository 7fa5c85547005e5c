"""Small records under a trained model."""

import contextlib
import hashlib
import io
import itertools
import json
import os
import pickle
import random
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fuzz
import numpy as np
import pytest
from goldens import FOLDER
from hypothesis import given
from hypothesis import strategies as st
from samples import draws, noise, text

import mixcode
from mixcode.models.trained.v1.prior import MAGIC

RECORDS = [
    json.dumps(
        {"id": int(n), "city": ["Oslo", "Lima", "Pune"][n % 3], "paid": bool(n % 2)}
    ).encode()
    for n in draws(1200, 10_000, "records")
]
SAMPLES, UNSEEN = RECORDS[:1000], RECORDS[1000:]


@pytest.fixture(scope="module")
def model():
    return mixcode.train(SAMPLES)


def test_a_record_costs_its_information_and_ten_bytes(model):
    blobs = [mixcode.compress(record, model=model) for record in UNSEEN]
    assert [mixcode.decompress(blob, model=model) for blob in blobs] == UNSEEN
    assert {mixcode.describe(blob).container_bytes for blob in blobs} == {10}
    assert sum(map(len, blobs)) / len(blobs) < 10 + 3.2  # 13.3 bits, and 2.6 that digits decide


def test_joined_records_read_as_one(model):
    blob = b"".join(mixcode.compress(record, model=model) for record in (b"", *UNSEEN[:5], b""))
    with mixcode.open(io.BytesIO(blob), model=model) as file:
        assert file.read() == b"".join(mixcode.recover(blob, model)) == b"".join(UNSEEN[:5])


@given(st.one_of(st.binary(), st.integers(0, 40_000).map(text), st.integers(0, 999).map(noise)))
def test_a_record_leaves_no_trace(model, record):
    before = mixcode.compress(UNSEEN[0] * 3, model=model)
    blob = mixcode.compress(record, model=model)
    assert mixcode.decompress(blob, model) == record and len(blob) <= len(record) + 18
    assert mixcode.compress(UNSEEN[0] * 3, model=model) == before


def test_threads_share_a_model(model):
    def round_trip(record):
        blob = mixcode.compress(record * 20, model=model)
        assert mixcode.decompress(blob, model) == record * 20
        return blob

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(round_trip, UNSEEN)) == list(map(round_trip, UNSEEN))


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "a")
    blob = mixcode.compress(UNSEEN[0], model=model)
    for other in mixcode.load_trained(tmp_path / "a"), pickle.loads(pickle.dumps(model)):
        assert mixcode.compress(UNSEEN[0], model=other) == blob
    assert mixcode.train(SAMPLES[::-1]).name == model.name
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("replacing", [False, True])
def test_a_saved_model_is_private(model, tmp_path, replacing):
    if replacing:
        (tmp_path / "a").touch()
        (tmp_path / "a").chmod(0o666)
    model.save(tmp_path / "a")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_and_not_replaced(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_bytes)
        model.save(pipe)
    assert pipe.is_fifo()
    assert read.result() == model.to_bytes()


def test_records_after_a_damaged_one_are_recovered(model):
    records = [b'{"id": %d, "paid": true}' % number for number in range(4)]
    blobs = [bytearray(mixcode.compress(each, model=model)) for each in records]
    blobs[1][11] ^= 1
    first, loss, *rest = mixcode.recover(b"".join(blobs), model)
    assert (first, loss.start, rest) == (records[0], len(first), records[2:])


def test_the_wrong_model_is_refused_by_name(model):
    blob, other = mixcode.compress(UNSEEN[0], model=model), mixcode.train([b"a"])
    with pytest.raises(mixcode.MissingModelError, match=f"{model.name}, not {other.name}"):
        mixcode.decompress(blob, other)
    for wrong in None, "kt":
        with pytest.raises(mixcode.MissingModelError, match=model.name):
            mixcode.decompress(blob, wrong)


def test_every_damaged_record_is_refused(model):
    blob = mixcode.compress(UNSEEN[0], model=model)
    for length in range(len(blob)):
        with pytest.raises(mixcode.TruncatedError):
            mixcode.decompress(blob[:length], model)
    for place, bit in itertools.product(range(len(blob) - 1), range(8)):
        with pytest.raises(mixcode.MixcodeError):
            mixcode.decompress(
                blob[:place] + bytes([blob[place] ^ 1 << bit]) + blob[place + 1 :], model
            )


@pytest.mark.parametrize("samples", [[], [b""], b"record", ["text"], [None]])
def test_bad_samples_are_refused(samples):
    with pytest.raises((mixcode.ArgumentError, mixcode.ArgumentTypeError)):
        mixcode.train(samples)


def test_a_damaged_model_is_refused(tmp_path):
    good, path, chance = (
        (FOLDER / "0.2.0/lines.trained").read_bytes(),
        tmp_path / "m",
        random.Random(0),
    )
    for file in (
        b"",
        good[:20],
        good[:-1],
        good + b"!",
        *(fuzz.scramble(good, chance) for _ in range(50)),
    ):
        path.write_bytes(file)
        with contextlib.suppress(mixcode.FormatError):  # zlib has several spellings of one thing
            assert mixcode.load_trained(path).side_data() == good[12:44] and len(file) == len(good)


def test_a_forged_model_is_refused_or_works(tmp_path):
    good, start = (FOLDER / "0.2.0/lines.trained").read_bytes(), len(MAGIC) + 1
    content, path, chance = zlib.decompress(good[start + 32 :]), tmp_path / "m", random.Random(0)
    outcomes = set()
    for _ in range(60):
        forged = bytearray(content)
        at = chance.randrange(chance.choice([20, len(content) - 400]))
        size = chance.choice([1, 400])
        forged[at : at + size] = chance.randbytes(size)
        path.write_bytes(good[:start] + hashlib.sha256(forged).digest() + zlib.compress(forged, 1))
        try:
            model = mixcode.load_trained(path)
        except mixcode.FormatError:
            outcomes.add("refused")
        else:
            assert mixcode.decompress(mixcode.compress(text(300), model=model), model) == text(300)
            outcomes.add("works")
    assert outcomes == {"refused", "works"}


def test_the_command(tmp_path):
    def run(*arguments):
        command = [Path(sys.executable).with_name("mixcode"), *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)

    for number, record in enumerate(RECORDS[:101]):
        (tmp_path / str(number)).write_bytes(record)
    assert run("--train", *map(str, range(100)), "-o", "model").returncode == 0
    assert run("-D", "model", "100").returncode == 0
    assert (tmp_path / "100.mix").stat().st_size < 20
    assert run("-dcfD", "model", "100.mix").stdout == RECORDS[100]
    assert b"trained model" in run("-dc", "100.mix").stderr
    assert b"not a trained model" in run("-dcD", "0", "100.mix").stderr
    assert run("--train", "0", "-fo", "0").returncode == run("--train", "0").returncode == 1
    assert (tmp_path / "0").read_bytes() == RECORDS[0]


def test_the_fields_that_a_view_leaves_out_are_not_learnt():
    def trained(secret):
        people = np.array([(age, secret) for age in range(40)], [("age", "i4"), ("name", "S8")])
        ages = people[["age"]]
        return mixcode.train([ages, ages[:9], ages[3]]).to_bytes()

    assert trained(b"password") == trained(b"")
