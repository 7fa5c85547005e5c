import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mixcode.models.bytes.v1.x86 import convert_addresses

tricky = st.lists(st.sampled_from([0, 0, 0, 1, 5, 0x48, 0x8D, 0xE8, 0xE8, 0xFB, 0xFF, 0xFF]))


def converted(code, position, restoring=False):
    code = np.array(list(code), np.uint8)
    convert_addresses(code, position, restoring)
    return code.tobytes()


@given(tricky.map(lambda some: some * 9), st.sampled_from([0, 4, 2**24 - 9, 2**25 - 2000]))
def test_it_is_reversible(code, position):
    assert converted(converted(code, position), position, True) == bytes(code)


def test_calls_to_one_target_become_equal():
    calls = converted(b"".join(b"\xe8" + struct.pack("<i", 12 - 5 * i) for i in range(9)), 70_000)
    assert calls == calls[:5] * 9


def test_an_unlinked_call_stays_and_the_address_zero_comes_back():
    assert converted(b"\xe8\0\0\0\0", 300) == b"\xe8\0\0\0\0"
    call = b"\xe8" + struct.pack("<i", -301)
    assert converted(converted(call, 300), 300, True) == call
