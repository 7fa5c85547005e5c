"""Whether a writer that nobody closed was only forgotten, or was cut off by an exception."""

import sys
from opcode import opname
from types import FrameType


def last_uncaught() -> BaseException | None:
    """The last exception that reached the top of the main thread."""
    return getattr(sys, "last_value", None)


def drops_exception(frame: FrameType | None) -> bool:
    """Whether the frame that set off a finalizer is letting go of an exception.

    Then only the traceback held the object. Nothing else shows that a thread or a child process has
    failed. With no frame, Python itself is dropping a `SystemExit`, as click makes of Ctrl-C.
    """
    if frame is None:
        return True
    code, place = frame.f_code.co_code, frame.f_lasti
    steps = [opname[step] for step in code[max(place - 4, 0) : place + 3 : 2]]
    unbinds = steps[0] == "POP_EXCEPT" and steps[-1].startswith("DELETE")  # `except … as name`
    return unbinds or opname[code[place]] == "POP_EXCEPT"
