"""The byte engine as a predictor."""

import hashlib
import pickle
from dataclasses import replace

import byte_samples
import numpy as np
import pytest
from samples import noise, text

import mixcode
from mixcode.models import KT, ByteModel, BytePredictor, Mixture, Restart, Switching
from mixcode.models.bytes.v1.predictor import fixed_plan, pack_plan

PROSE = byte_samples.prose(6000)


def size(data, model):
    bits = mixcode.encode(data, model)
    assert mixcode.decode(bits, model, len(data), np.uint8).tobytes() == data
    return len(bits)


@pytest.mark.parametrize("kind", ["prose", "markup", "table", "machine_code"])
def test_it_is_about_as_short_as_the_code(kind):
    data = getattr(byte_samples, kind)(60_000)
    assert size(data, BytePredictor()) < 1.06 * size(data, ByteModel())


def test_it_keeps_the_contract():
    mixcode.check_model(BytePredictor(1))
    mixcode.check_model(BytePredictor(like=PROSE), PROSE[:500] * 2 + bytes(range(256)))


def test_asking_teaches_it_nothing():
    asked, told = (mixcode.plugin.working_copy(BytePredictor(3)) for _ in range(2))
    for byte in byte_samples.machine_code(2000) * 2:
        assert asked.predict().sum() == pytest.approx(1, abs=1e-4) and asked.predict().all()
        asked.update(byte)
        told.update(byte)
    assert (asked.predict() == told.predict()).all()


def test_a_copy_of_a_started_one_goes_on_alike():
    running = mixcode.start(BytePredictor(3))
    mixcode.encode(PROSE, running)
    copy = mixcode.start(running)
    assert mixcode.encode(noise(999) * 2, copy) == mixcode.encode(noise(999) * 2, running)


def test_it_combines():
    engine, counts = BytePredictor(1), KT(alphabet=256)
    alone = size(PROSE, engine)
    assert size(PROSE, Mixture([engine, counts])) <= alone + 3
    assert size(PROSE, Switching([engine, counts])) <= alone + 20
    twice = mixcode.measure(PROSE * 2, Restart(engine, len(PROSE))).ideal_bits
    assert twice == pytest.approx(2 * mixcode.measure(PROSE, engine).ideal_bits)


def test_a_sample_chooses_contexts_that_the_file_keeps():
    data = byte_samples.records(30_000)
    blob = mixcode.compress(data, model=BytePredictor(like=data))
    assert mixcode.decompress(blob) == data
    assert len(blob) < 0.95 * len(mixcode.compress(data, model="byte-predictor"))


def test_a_samples_plan_is_frozen():
    """Bare bits rest on it. Before retuning the planner, give `plan_like` a copy of the old one."""
    kinds = "prose", "table", "genes", "records", "sound", "picture", "machine_code", "noise"
    samples = [b"", *(getattr(byte_samples, kind)(20_000) for kind in kinds)]
    plans = [BytePredictor(n, each).settings()["plan"] for each in samples for n in range(1, 10)]
    assert hashlib.sha256(b"".join(plans)).hexdigest()[:16] == "98e1ddc51b547cb9"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": 0}, "from 1 to 9"),
        ({"like": "data.csv"}, "bytes themselves"),
        ({"like": np.arange(99)}, "uint8"),
        ({"like": PROSE, "plan": b"a"}, "not both"),
        ({"plan": 7}, "must be bytes"),
        ({"plan": b""}, "not one that settings"),
        ({"plan": pack_plan(replace(fixed_plan(1), flag_range=3))}, "no match flag"),
        ({"plan": pack_plan(replace(fixed_plan(1), depths=(0,) + (2,) * 255))}, "no byte"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(mixcode.MixcodeError, match=message):
        BytePredictor(**arguments)


def test_a_code_in_a_mixture_is_pointed_to_it():
    with pytest.raises(mixcode.ModelError, match=r"a ByteModel, is a code.*BytePredictor"):
        Mixture([ByteModel(), KT(alphabet=256)])


def test_a_trained_model_gives_one():
    trained, other = mixcode.train(PROSE.split(b"e")), mixcode.train([text(999)])
    model, record = pickle.loads(pickle.dumps(trained.predictor())), PROSE[3000:3200]
    before = size(record, trained)
    assert size(record, model) < min(1.1 * before, 0.7 * size(record, BytePredictor()))
    assert size(record, trained) == before
    blob = mixcode.compress(record, model=model)
    assert mixcode.decompress(blob, trained.predictor()) == record
    for wrong in None, other.predictor():
        with pytest.raises(mixcode.MissingModelError):
            mixcode.decompress(blob, wrong)
