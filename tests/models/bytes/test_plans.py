"""The format allows far more plans than the levels use. Each must decode."""

import hashlib
from dataclasses import replace
from unittest import mock

import byte_samples as samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import ByteModel
from mixcode.models.bytes.planning import cutting
from mixcode.models.bytes.planning.plans import choose_depths
from mixcode.models.bytes.v1 import parts
from mixcode.models.bytes.v1 import plan as plan_module
from mixcode.models.bytes.v1.contexts.catalogue import NAMES
from mixcode.models.bytes.v1.parts import COPY, FIRST_PLAN, STORED, Piece
from mixcode.models.bytes.v1.plan import LONGEST_STRIDE, WIDTHS, Plan
from mixcode.models.bytes.v1.tables import TableSizes

DATA = np.frombuffer(samples.archive(700), np.uint8)


def encode_as(data, pieces, plans):
    chosen = parts.PartPlan(pieces, plans, TableSizes(10, 12, 11))
    with mock.patch.object(cutting, "cut", return_value=chosen):
        return mixcode.encode(data, ByteModel())


def round_trip(data, pieces, plans):
    bits = encode_as(data, pieces, plans)
    assert np.array_equal(mixcode.decode(bits, ByteModel(), len(data)), data)
    return bits


def size_under(data, **settings):
    data = np.frombuffer(data, np.uint8)
    return round_trip(data, [Piece(FIRST_PLAN, len(data))], [Plan(**settings)]).nbytes


def tree_for(data):
    return choose_depths(np.bincount(data, minlength=256), most_steps=3, digits_apart=False)


@st.composite
def plans(draw):
    numbers = {name: draw(st.integers(0, 2**width - 1)) for name, width in WIDTHS.items()}
    plan = Plan(
        counted=tuple(draw(st.lists(st.sampled_from(NAMES), max_size=13))),
        direct=tuple(draw(st.lists(st.sampled_from(NAMES), max_size=7))),
        delimiter=draw(st.sampled_from(b"\n, \0")),
        stride=draw(st.sampled_from([0, 0, 0, 1, 2, 8, 9, 19, LONGEST_STRIDE])),
        width=draw(st.integers(1, 8)),
        **numbers,
    )
    plan = replace(
        plan,
        expected_bytes=plan.expected_bytes or 1,
        selectors=min(plan.selectors, len(plan.direct)),
    )
    return plan if plan.x86 or draw(st.booleans()) else replace(plan, depths=tree_for(DATA))


@given(plans(), plans(), st.lists(st.integers(1, len(DATA) - 1), unique=True, max_size=8))
def test_any_plans_decode_across_any_pieces(first, second, stops):
    pieces = [
        Piece((FIRST_PLAN, FIRST_PLAN + 1, STORED)[i % 3], stop)
        for i, stop in enumerate([*sorted(stops), len(DATA)])
    ]
    round_trip(DATA, pieces, [first, second])


def test_predictions_are_frozen():
    """If this digest changes, files written before can no longer be read."""
    digest = hashlib.sha256()
    for first in range(0, len(NAMES), 10):
        names = NAMES[first : first + 10]
        lines = Plan(names, names[:3], selectors=2, expected_bytes=3, flag_range=9)
        lines = replace(lines, error_threshold=3, delimiter=44)
        plans = [replace(lines, depths=tree_for(DATA)), replace(lines, stride=2 + first, x86=1)]
        cuts = [
            (FIRST_PLAN, 2200, 0),
            (COPY, 2700, 1),
            (FIRST_PLAN + 1, 4200, 0),
            (STORED, 4901, 0),
        ]
        cuts += [(FIRST_PLAN + 1, 6300, 0), (FIRST_PLAN, len(DATA), 0)]
        digest.update(round_trip(DATA, [Piece(*each) for each in cuts], plans).tobytes())
    assert digest.hexdigest()[:16] == "8dde3e9b8ba6bf63"


@pytest.mark.parametrize("level", [1, 6])
def test_tuned_code_gives_the_bits_of_shared_code(level):
    with mock.patch.object(plan_module, "Constant", wraps=mixcode.Constant) as constant:
        tuned = mixcode.encode(DATA, ByteModel(level))
    assert constant.called
    with mock.patch.object(plan_module, "_TUNED", set()):
        assert mixcode.encode(DATA, ByteModel(level)) == tuned


def test_large_logits_do_not_make_the_weights_run_away():
    slow, fast = (
        size_under(samples.sound(100_000), counted=("o0", "o1"), weight_rate=rate)
        for rate in (7, 15)
    )
    assert fast < 1.05 * slow


def test_slices_do_not_change_the_bits():
    whole = mixcode.encode(DATA, ByteModel())
    with mock.patch.object(parts, "_SLICE", 37):
        assert mixcode.encode(DATA, ByteModel()) == whole


@pytest.mark.parametrize(
    ("kind", "context", "settings", "gain"),
    [
        (samples.markup, "nestword", {}, 0.8),
        (samples.table, "fieldfirst", {"delimiter": 44}, 0.98),
        (samples.table, "abovecolumn", {"delimiter": 44}, 0.92),
        (samples.records, "abovecolumn", {"stride": 19}, 0.8),
        (samples.picture, "planeerror", {"stride": 600, "width": 3}, 0.8),
        (samples.sound, "sample", {"stride": 2}, 0.75),
        (samples.machine_code, "o2", {"x86": 1}, 0.55),
    ],
)
def test_each_feature_finds_its_structure(kind, context, settings, gain):
    data = kind(60_000)
    without = size_under(data, counted=("o3", "o1"))
    assert size_under(data, counted=("o3", "o1", context), **settings) < gain * without


@pytest.mark.parametrize(
    "plan",
    [
        Plan(expected_bytes=0),
        Plan(NAMES[:14], expected_bytes=3),
        Plan(selectors=1),
        Plan(delimiter=256),
        Plan(stride=LONGEST_STRIDE + 1),
        Plan(depths=(1,) * 256),
    ],
)
def test_impossible_plans_are_refused(plan):
    with pytest.raises(mixcode.DamagedError, match="impossible"):
        encode_as(DATA, [Piece(FIRST_PLAN, len(DATA))], [plan])


@pytest.mark.parametrize("piece", [Piece(COPY, 10, 1), Piece(STORED, 10**6), Piece(99, 10)])
def test_impossible_pieces_are_refused(piece):
    with pytest.raises(mixcode.DamagedError, match="outside"):
        encode_as(DATA, [piece], [])
