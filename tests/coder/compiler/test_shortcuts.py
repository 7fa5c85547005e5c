"""The compiler's short cuts give what Numba gives, and spare the work that they should."""

import gc
import itertools
import operator

import numba
import numpy as np
import pytest
from numba import types
from numba.core.errors import TypingError

import mixcode
from mixcode.compiler.backend import library, resolution
from mixcode.compiler.storage.store import collector_paused
from mixcode.models import TwoPart

KINDS = types.boolean, types.uint8, types.int64, types.uint64, types.float32, types.literal(3)
FLOATS = types.Array(types.float64, 1, "C")


def own(function):
    """As a kernel of the package, which may take the short pipeline."""
    function.__module__ = "mixcode.compiler"
    return mixcode.kernel(function)


def result_of(context, function, kinds):
    try:
        return context.resolve_function_type(function, kinds, {}).return_type
    except TypingError:
        return None


@pytest.mark.parametrize(
    "name", ["add", "isub", "floordiv", "truediv", "pow", "rshift", "and_", "lt", "eq", "is_"]
)
def test_operators_have_the_types_that_numba_gives(name):
    shared, function = library.contexts()[0], getattr(operator, name)
    for kinds in itertools.product(KINDS, repeat=2):
        assert result_of(resolution.Typing(), function, kinds) == result_of(shared, function, kinds)


@pytest.mark.parametrize(
    "pair", [(np.uint8(200), np.int8(-3)), (np.uint64(2**63), 5), (-2.7, np.nan), (True, False)]
)
def test_int_min_and_max_agree_with_numba(pair):
    def extremes(a, b):
        return int(a), min(a, b), max(b, a, 1)

    np.testing.assert_equal(mixcode.kernel(extremes)(*pair), numba.njit(extremes)(*pair))


@own
def _total(values):
    total = 0.0
    for value in values:
        total += value
    return total


@own
def _same(values):
    return values


@own
def _through_temporaries(values):
    return _total(_same(values * 2.0)) + _total(_same(values + 1.0)[1:])


def counts_references(kernel):
    module = library.version(kernel, (FLOATS,)).library._own_module()
    return any(function.name in ("NRT_incref", "NRT_decref") for function in module.functions)


def test_only_a_function_that_owns_arrays_counts_references():
    assert _through_temporaries(np.arange(4.0)) == 12.0 + 9.0
    assert not counts_references(_total)
    assert counts_references(_same)
    assert counts_references(_through_temporaries)


def test_the_collector_is_left_as_it_was():
    with pytest.raises(KeyError), collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_a_ledger_holds_the_message():
    flips = [1, 1, 0, 1, 1, 1, 1, 0, 1, 1]
    assert mixcode.measure(flips, TwoPart()).message.to01() == "11010110111"
