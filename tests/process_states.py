"""Puts a thread in the floating-point states that other libraries leave it in."""

import ctypes
import platform

# Where glibc's fenv_t keeps the control register, the bits in it that are no status flags, and
# the bits for each state.
_OFFSET, _CONTROL, _BITS = {
    "x86_64": (7, ~0x3F, (0x8040, 0x8000, 0x40, 0x4000, 0x2000, 0x6000, 0)),
    "aarch64": (0, ~0, (1 << 24, 1 << 24, 1 << 24, 1 << 22, 2 << 22, 3 << 22, 0)),
}.get(platform.machine(), (0, 0, ()))
STATES = ("flush", "flush-results", "flush-inputs", "upward", "downward", "toward-zero", "strict")


def _environment():
    words = (ctypes.c_uint32 * 16)()
    ctypes.CDLL(None).fegetenv(words)
    return words


def control_word():
    return _environment()[_OFFSET] & _CONTROL


def enter(name):
    words = _environment()
    words[_OFFSET] |= _BITS[STATES.index(name)]
    ctypes.CDLL(None).fesetenv(words)
