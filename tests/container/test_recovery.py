import pytest
from toys import forge, join, noise, split

import mixcode
from mixcode import Loss
from mixcode.container.format import wire
from mixcode.container.format.header import MAGIC

DATA = noise(400)


@pytest.fixture
def blocks(toys):
    return [join([block]) for block in split(mixcode.compress(DATA, model="toy"))]


def recovered(*parts):
    return list(mixcode.recover(b"".join(parts)))


def test_any_damaged_byte_costs_its_block_alone(blocks):
    expected = [DATA[:100], Loss(100, 200), DATA[200:300], DATA[300:]]
    for place in range(len(blocks[1]) - 1):  # the last byte is the coder's ending
        for damage in (bytes([blocks[1][place] ^ 0x80]), b"", b"more"):
            hurt = blocks[1][:place] + damage + blocks[1][place + 1 :]
            assert recovered(blocks[0], hurt, *blocks[2:]) == expected


def test_lost_beginnings_ends_and_runs(blocks):
    assert recovered(*blocks[2:]) == [Loss(0, 200), DATA[200:300], DATA[300:]]
    assert recovered(blocks[0], blocks[2][:-9], blocks[3]) == [
        DATA[:100],
        Loss(100, 300),
        DATA[300:],
    ]
    assert recovered(blocks[0], blocks[1][:9]) == [DATA[:100], Loss(100, None)]
    assert recovered(b"no blocks") == recovered(b"") == [Loss(0, None)]


def test_places_count_through_joined_streams(blocks):
    pieces = recovered(*blocks, blocks[0], *blocks[2:])
    assert [piece for piece in pieces if isinstance(piece, Loss)] == [Loss(500, 600)]
    assert recovered(blocks[0], *blocks)[:3] == [DATA[:100], Loss(100, None), DATA[:100]]


def test_a_file_stored_inside_a_lost_block_is_not_taken_for_its_content(toys):
    inner = noise(50) + mixcode.compress(noise(500, 1)) + noise(5000)
    outer = mixcode.compress(inner)
    assert mixcode.describe(outer).model == "stored" and mixcode.decompress(outer) == inner
    assert recovered(b"x" + outer[1:]) == [Loss(0, None)]


@pytest.mark.parametrize("sound", [False, True])
def test_false_headers_cost_work_in_proportion_to_the_file(blocks, monkeypatch, sound):
    false = MAGIC + b"\1" + wire.pack_number(8000)
    if sound:
        false = forge(mixcode.compress(b""), size=8000, payload_size=8000)
    sizes, read = [], wire.Cursor.read
    monkeypatch.setattr(wire.Cursor, "read", lambda *given: sizes.append(given[1]) or read(*given))
    pieces = recovered(false * 2000, *blocks)
    assert b"".join(piece for piece in pieces if isinstance(piece, bytes)) == DATA
    assert sum(sizes) < 15 * len(false * 2000)


def test_a_header_that_holds_the_magic_is_found(toys):
    blob = mixcode.compress_array(list(range(5)), "slabs", note=mixcode.compress(b"note") * 50)
    assert [len(piece) for piece in recovered(blob)] == [40]
