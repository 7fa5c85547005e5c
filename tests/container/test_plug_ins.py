"""A plug-in's blocks are read back as they are written, and its edits are told from damage."""

import io
import itertools
from dataclasses import replace

import fuzz
import goldens
import numpy as np
import pytest
from samples import PLUG_INS, SAMPLES, Halves, comparable, restore
from toys import join, split

import mixcode
from mixcode.container.naming.coding import array_coding
from mixcode.errors import DamagedError, FormatError, ModelError, TruncatedError, VersionError
from mixcode.models import KT, Coin, FromCDF, Mixture, Restart, TwoPart
from mixcode.models.bytes.model import ByteModel

DATA = bytes(range(250))


class Lopsided:
    """Forgets to store what it reads."""

    dtype = np.uint8

    def code(self, channel, symbols):
        for symbol in symbols.tolist():
            channel.low_bits(symbol, 8)


class Greedy(ByteModel):
    def code(self, channel, symbols):
        for _ in range(1000 if channel.reading else 1):
            channel.low_bits(0, 8)


class Drifting:
    """Keeps its state where no copy starts afresh."""

    calls = itertools.count()

    def predict(self):
        return (next(self.calls) % 97 + 1) / 99

    def update(self, symbol):
        pass


def drifting_cdf(x):
    return float(np.clip((x + 1) / (300 + 100 * Drifting().predict()), 0, 1))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (Lopsided(), "Lopsided"),
        (Greedy(), "Greedy"),
        (mixcode.start(Lopsided()), "Lopsided"),
        (Restart(TwoPart([Lopsided()]), 100), "Lopsided"),
        (mixcode.start(Mixture([Drifting(), Drifting()])), "Drifting"),
        (FromCDF(drifting_cdf), "drifting_cdf"),
    ],
)
def test_nothing_unreadable_is_put_out(model, name):
    sink = io.BytesIO()
    refusal = pytest.raises(ModelError, match=f"read back.*{name}")
    with refusal, mixcode.open(sink, "wb", model=model) as file:
        file.write(DATA)
    assert not sink.getvalue()
    with pytest.raises(ModelError, match=f"read back.*{name}"):
        mixcode.compress_array(np.uint8([1, 0, 1] * 50), model)


@pytest.mark.parametrize("model", ["toy", "toy:restart=10", "two-part:models=toy+"])
def test_an_installed_plug_in_is_read_back(toys, monkeypatch, model):
    monkeypatch.setattr(toys.Toy, "code", Lopsided.code)
    with pytest.raises(ModelError, match=r"read back.*toy"):
        mixcode.compress(DATA, model=model)


def test_built_in_models_are_neither_read_back_nor_flagged():
    models = [each.options.get("model") for each in goldens.GOLDEN.values()]
    models += [mixcode.start(KT()), Coin(np.full(3, 0.5)), Restart(ByteModel(), 9)]
    assert not any(array_coding(model, None, ()).plug_ins for model in models)
    for name in "mixture", "restart", "stored":
        sample, golden = SAMPLES[name], goldens.FOLDER / "0.1.0" / f"{name}.mix"
        assert sample.compress(sample.golden_count) == golden.read_bytes()


def edit(toys, monkeypatch):
    monkeypatch.setattr(toys.Toy, "code", lambda _, *given: toys.code_bytes(*given, key=1))


@pytest.mark.parametrize("model", ["toy", "toy:restart=10"])
@pytest.mark.parametrize("read", [mixcode.decompress, fuzz.recover])
def test_an_edited_plug_in_is_named(toys, monkeypatch, model, read):
    blob = mixcode.compress(DATA, model=model)
    edit(toys, monkeypatch)
    with pytest.raises(VersionError, match=r"intact.*'toy' was changed.*`version`"):
        read(blob)


def test_a_plug_in_whose_parameters_changed_is_named(toys, monkeypatch):
    blob = mixcode.compress(DATA, model="toy")
    monkeypatch.setattr(toys.Toy, "__init__", lambda self: None)
    with pytest.raises(VersionError, match=r"intact.*'toy' was changed.*refuses its settings"):
        mixcode.decompress(blob)


def test_an_edited_plug_in_without_an_entry_point_is_named(monkeypatch):
    blob = mixcode.compress(DATA, model=Halves())
    monkeypatch.setattr(Halves, "code", Lopsided.code)
    with pytest.raises(VersionError, match=r"intact.*'Halves' was changed"):
        mixcode.decompress(blob, Halves())


def test_without_the_payload_s_checksum_both_causes_are_named(toys, monkeypatch):
    blocks = split(mixcode.compress(DATA, model="toy"))
    blob = join((replace(header, payload_checksum=None), payload) for header, payload in blocks)
    assert mixcode.decompress(blob) == DATA
    edit(toys, monkeypatch)
    with pytest.raises(DamagedError, match=r"damaged, or.*'toy' was changed.*`version`"):
        mixcode.decompress(blob)


def test_damage_is_not_blamed_on_the_plug_in(toys):
    first, (header, payload), last = split(mixcode.compress(DATA, model="toy"))
    blob = join([first, (header, payload[::-1]), last])
    with pytest.raises(DamagedError, match="damaged: the block of bytes 100:200"):
        mixcode.decompress(blob)
    before, loss, after = mixcode.recover(blob)
    assert (before, loss.start, loss.stop, after) == (DATA[:100], 100, 200, DATA[200:])


@pytest.mark.parametrize("name", PLUG_INS)
def test_a_golden_file_decodes(name):
    sample = PLUG_INS[name]
    blob = (goldens.FOLDER / "0.2.0" / "plug-ins" / f"{name}.mix").read_bytes()
    assert all(header.payload_checksum is not None for header, _ in split(blob))
    assert restore(blob, **sample.options) == comparable(sample.make(sample.golden_count))


@pytest.mark.parametrize("name", PLUG_INS)
def test_every_truncation_and_every_flipped_bit_is_damage(name):
    blob, options = PLUG_INS[name].small(), PLUG_INS[name].options
    for length in range(len(blob)):
        with pytest.raises(TruncatedError):
            restore(blob[:length], **options)
    for place, bit in itertools.product(range(len(blob)), range(8)):
        damaged = bytearray(blob)
        damaged[place] ^= 1 << bit
        with pytest.raises(FormatError) as caught:
            restore(damaged, **options)
        assert caught.type is not VersionError


@pytest.mark.parametrize("name", PLUG_INS)
def test_fuzzed_files(name):
    cases = itertools.islice(fuzz.cases([name], 0, (fuzz.with_payload, fuzz.with_fields)), 100)
    assert {"DamagedError", "VersionError"} <= {fuzz.outcome(read, blob) for _, read, blob in cases}
