"""ARM64 code is found wherever it lies, gets shorter, and any words come back."""

import gzip

import numpy as np
import pytest
from byte_samples import arm64_code, noise, prose
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import ByteModel, FileModel
from mixcode.models.bytes.planning.cutting import find_structures
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.noise import find_noise
from mixcode.models.file.v2.arm64 import Arm64
from mixcode.models.file.v2.tree import code_tree

CODE = arm64_code(200_000)


def size(data, level=6):
    blob = mixcode.compress(data, level)
    assert mixcode.decompress(blob) == data
    return len(blob)


def proposed(data):
    return FileModel().survey()(data, False)[1]._plan.nodes


def step(code, origin=0):
    node = Arm64(0, len(code))
    node.origin = origin
    node.take(np.frombuffer(code, np.uint8))
    return node


def through(node, code):
    class Tree:
        dtype = np.uint8

        def code(self, channel, symbols):
            code_tree(channel, symbols, [] if channel.reading else [node], ByteModel(1).code)

    bits = mixcode.encode(np.frombuffer(code, np.uint8), Tree())
    return mixcode.decode(bits, Tree(), len(code)).tobytes()


@given(st.lists(st.integers(0, 2**32 - 1), max_size=9), st.integers(0, 2**31), st.integers(0, 99))
def test_any_words_come_back(words, origin, seed):
    code = np.array(words, "<u4").tobytes() + noise(8000, seed)
    assert through(step(code, origin), code) == code


@pytest.mark.parametrize(
    ("word", "turned"),
    [
        (0x97FFFFFF, "94000bff"),  # bl .-4
        (0xB0000003, "90180004"),  # adrp x3, .+4096
        (0x54000041, "54080002"),  # b.ne .+8
        (0xB5000043, "b5180002"),  # cbnz x3, .+8
        (0x14000021, "14000021"),  # b .+132
        (0xAA1303E0, "aa13001f"),  # mov x0, x19
    ],
)
def test_each_class_of_instruction_on_the_fourth_page(word, turned):
    assert step(word.to_bytes(4, "little"), 3072).content.tobytes().hex() == turned


@pytest.mark.parametrize(("length", "content"), [(8, 4), (8, 12), (6, 6), (8, 0)])
def test_a_reader_refuses_what_is_not_as_many_whole_words(length, content):
    class Reader:
        reading = True

    with pytest.raises(mixcode.DamagedError, match="ARM64"):
        Arm64(0, length, np.zeros(content, np.uint8)).code(Reader(), np.zeros(length, np.uint8), {})


@pytest.mark.parametrize("level", [0, 1, 6])
def test_code_is_much_shorter_than_as_bytes(level):
    assert size(CODE, level) < 0.7 * len(mixcode.compress(CODE, model=ByteModel(6)))


@pytest.mark.parametrize("lead", [0, 1, 514, 3003])
@pytest.mark.parametrize("skipped", [0, 6000])
def test_the_code_and_its_pages_are_found_without_a_header(lead, skipped):
    (node,) = proposed(prose(lead + 9)[:lead] + CODE[skipped:] + prose(50_000))
    assert node.start - lead < 1000 > abs(node.stop - lead + skipped - len(CODE))
    assert 4 * node.origin % 4096 == (node.start - lead + skipped) % 4096


def test_the_byte_model_knows_what_the_step_leaves():
    content = step(CODE).content
    assert set(find_structures(content, find_noise(content))) == {ByteStructure(Kind.ARM64)}


def test_addresses_run_on_across_a_table():
    first, second = proposed(CODE[:100_000] + noise(40_000) + CODE[140_000:])
    assert 4 * (second.origin - first.origin) == second.start - first.start


def test_a_second_copy_of_a_library_costs_little():
    library = CODE + bytes(30_001)
    assert size(2 * library) < size(library) + 100


def test_code_is_found_in_a_deflate_stream():
    assert size(gzip.compress(CODE)) < 1.05 * size(CODE)


def test_code_is_found_in_every_block():
    model = FileModel()
    model.block_size = 50_001
    blob = mixcode.compress(CODE, model=model)
    assert len(mixcode.describe(blob).blocks) >= 4
    assert mixcode.decompress(blob) == CODE
    assert len(blob) < 1.2 * size(CODE)


def test_unlinked_code_and_chance_returns_are_left_alone():
    words = np.frombuffer(CODE, "<u4")
    assert not proposed(np.where(words >> 26 == 0x25, 0x94000000, words).astype("<u4").tobytes())
    assert not proposed(b"\xc0\x03\x5f\xd6".join(noise(30_000, seed) for seed in range(9)))
