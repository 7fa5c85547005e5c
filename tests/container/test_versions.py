"""One name has several versions, and what a reader lacks is never called damage."""

import io
import sys
import zlib

import fuzz
import pytest
from samples import built_in_names
from toys import forge, join, split

import mixcode
from mixcode import DamagedError, MissingModelError, VersionError
from mixcode.container import registry
from mixcode.container.format import wire
from mixcode.container.format.header import Header, seal
from mixcode.container.format.records import Record
from mixcode.models.bytes.model import ByteModel

DATA = bytes(range(40))
SOURCE = """
class Old:
    def __init__(self, chance=0.3):
        self.chance = chance

    def predict(self):
        return self.chance

    def update(self, symbol):
        pass


class New(Old):
    version = 2

    def predict(self):
        return 1 - self.chance


class Rival(Old):
    pass
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs entry points such as "lean=Old" in place of the last ones, and gives the module."""
    (tmp_path / "leaning.py").write_text(SOURCE)
    (info := tmp_path / "leaning-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: leaning\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)

    def install(*entries):
        lines = [entry.replace("=", "=leaning:") for entry in entries]
        (info / "entry_points.txt").write_text("\n".join(["[mixcode.models]", *lines]))
        registry.installed.cache_clear()
        return __import__("leaning")

    yield install
    del sys.modules["leaning"]
    registry.installed.cache_clear()


def record_of(blob):
    return split(blob)[0][0].record


@pytest.mark.parametrize("old_name", ["lean.v1", "lean"])
@pytest.mark.parametrize("model", ["lean", "lean:restart=50", "mixture:models=lean+kt"])
def test_old_files_open_and_new_ones_use_the_newest(install, model, old_name):
    install("lean=Old")
    old = mixcode.compress(DATA, model=model)
    install(f"{old_name}=Old", "lean=New")
    new = mixcode.compress(DATA, model=model)
    assert split(old)[0][1] != split(new)[0][1]
    assert mixcode.decompress(old + new) == DATA + DATA
    install("lean=Old")
    with pytest.raises(VersionError, match="version 2 of the model 'lean', not version 1"):
        mixcode.decompress(new)


def test_an_old_version_can_still_be_written(install):
    leaning = install("lean.v1=Old", "lean=New")
    for model in leaning.Old(), "lean.v1":
        record = record_of(mixcode.compress(DATA, model=model))
        assert (record.name, record.version) == ("lean", 1)


def test_a_name_that_only_looks_like_a_version_is_a_name(install):
    install("lean.v7=Old")
    blob = mixcode.compress(DATA, model="lean.v7")
    assert (record_of(blob).name, mixcode.decompress(blob)) == ("lean.v7", DATA)


def test_two_of_one_version_are_refused(install):
    install("lean=Old", "lean.v1=Rival")
    with pytest.raises(MissingModelError, match="two of them as version 1"):
        mixcode.load_model("lean")


def test_a_stranger_adds_no_version_to_a_built_in_name(install):
    install("kt.v2=New", "kt=New")
    assert type(mixcode.load_model("kt")) is mixcode.models.KT


@pytest.mark.parametrize("reader_has", [(), ("lean=Old",)])
@pytest.mark.parametrize("writer_has", [(), ("lean=New",)])
def test_a_supplied_model_must_have_the_file_s_version(install, writer_has, reader_has):
    leaning = install(*writer_has)
    blob = mixcode.compress(DATA, model=leaning.New())
    install(*reader_has)
    assert mixcode.decompress(blob, leaning.New()) == DATA
    with pytest.raises(VersionError, match=r"version 2 of the model '(lean|Old)', not version 1"):
        mixcode.decompress(blob, leaning.Old())


def test_an_older_reader_knows_every_built_in_name_for_a_word():
    assert {name.partition(".")[0] for name in built_in_names()} <= set(wire.WORDS)


def append(blob):
    with mixcode.open(io.BytesIO(blob), "ab"):
        pass


READERS = [mixcode.decompress, fuzz.recover, fuzz.read_in_pieces, fuzz.read_after_a_seek]
CODED = b"\x03" + bytes(4) + b"\x01\x00"  # the fields before the record of a block of one byte
NEWER_HEADERS = {
    "format": seal(b"anything", version=2),
    "flag": seal(wire.pack_number(1 << 40) + bytes(5)),
    "word": seal(CODED + wire.pack_number(2 * 999) + b"\x00"),
    "tag": seal(CODED + b"\x02\x02\x00\x63"),
    "dtype": seal(b"\x21" + bytes(4) + wire.pack_word("posit16") + b"\x00"),
}


@pytest.mark.parametrize("read", [*READERS, mixcode.describe, mixcode.decompress_array, append])
@pytest.mark.parametrize("novelty", NEWER_HEADERS)
def test_a_newer_header(novelty, read):
    for before in b"", join([(Header(1, 1, zlib.crc32(b"x")), b"x")]):
        with pytest.raises(VersionError, match="newer version"):
            read(before + NEWER_HEADERS[novelty])


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "record", [Record("kt", 9), Record("kt", 1, {"colour": 1}), Record("future")], ids=repr
)
def test_a_newer_model(record, read):
    blob = mixcode.compress(DATA, model="kt")
    for outer in record, Record("restart", 1, {"model": record, "every": 9}):
        newer = forge(blob, record=outer)
        with pytest.raises(VersionError, match=record.name):
            read(newer)
        assert mixcode.describe(newer).size == len(DATA)


def test_an_unknown_method_is_believed_only_of_a_payload_with_a_checksum(monkeypatch):
    def refuse(*_):
        raise VersionError("no method 7")

    blob = forge(mixcode.compress(DATA, model="kt"), record=Record("bytes"), bits=False)
    monkeypatch.setattr(ByteModel, "code", refuse)
    with pytest.raises(DamagedError, match="no method 7"):
        mixcode.decompress(blob)
    assert list(mixcode.recover(blob)) == [mixcode.Loss(0, len(DATA))]
    with pytest.raises(VersionError, match=r"^no method 7"):
        mixcode.decompress(forge(blob, payload_checksum=zlib.crc32(split(blob)[0][1])))
