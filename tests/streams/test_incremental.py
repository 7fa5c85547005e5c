import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toys import noise

import mixcode
from mixcode.errors import DamagedError, ForeignError, LimitError, SymbolError

DATA = noise(330)


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize("size", [1, 7, 100, 1000])
def test_pieces_give_the_one_shot_bytes(toys, size):
    compressor = mixcode.Compressor(model="toy")
    blob = b"".join(map(compressor.compress, pieces(DATA, size))) + compressor.flush()
    assert blob == mixcode.compress(DATA, model="toy")
    for late in (compressor.flush, lambda: compressor.compress(b"")):
        with pytest.raises(ValueError, match="ended"):
            late()


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 600), st.integers(1, 400) | st.just(-1))
def test_decompressor_keeps_the_promises_of_lzma_s(toys, size, max_length):
    feed = pieces(mixcode.compress(DATA, model="toy") + b"rest", size)
    decompressor, output = mixcode.Decompressor(), b""
    while not decompressor.eof:
        hungry = decompressor.needs_input
        piece = decompressor.decompress(feed.pop(0) if hungry else b"", max_length)
        assert hungry or piece
        assert max_length < 0 or len(piece) <= max_length
        output += piece
    assert output == DATA
    assert decompressor.unused_data + b"".join(feed) == b"rest"
    with pytest.raises(EOFError):
        decompressor.decompress(b"")


def test_a_max_length_of_zero_decodes_nothing(toys):
    decompressor = mixcode.Decompressor()
    assert decompressor.decompress(mixcode.compress(DATA, model="toy"), 0) == b""
    assert not (decompressor.needs_input or decompressor.eof or toys.decoded)


def test_a_flush_that_does_not_end_makes_all_decodable(toys):
    compressor, decompressor = mixcode.Compressor(model="toy"), mixcode.Decompressor()
    for piece in (DATA, b"", DATA[:100]):
        assert (
            decompressor.decompress(compressor.compress(piece) + compressor.flush(False)) == piece
        )
    assert decompressor.decompress(compressor.flush()) == b"" and decompressor.eof


def test_a_failed_compressor_never_ends_its_stream():
    compressor = mixcode.Compressor(model="coin:theta=1")
    compressor.compress(b"\0")
    with pytest.raises(SymbolError):
        compressor.flush(end=False)
    with pytest.raises(ValueError, match="earlier error"):
        compressor.flush()


def test_a_failed_decompressor_stays_failed(toys):
    blob = bytearray(mixcode.compress(DATA, model="toy"))
    blob[50] ^= 1
    decompressor = mixcode.Decompressor()
    for data in (blob, b""):
        with pytest.raises(DamagedError):
            decompressor.decompress(data)
    with pytest.raises(ForeignError):
        mixcode.Decompressor().decompress(b"P")
    with pytest.raises(LimitError):
        mixcode.Decompressor(max_output=99).decompress(blob[:50])
