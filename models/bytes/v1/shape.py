"""How many of each thing a plan mixes."""

from typing import NamedTuple

from mixcode import Constant
from mixcode.models.bytes.v1.mixing.softmax import GROUP
from mixcode.models.bytes.v1.plan import Plan

FIXED_BIASES = 2  # by node, and by the expected lanes

# The first five fields of a shape. These get machine code of their own, which gives the
# same results faster. Any other shape runs on shared code, so a file cannot force compilations.
_TUNED = {(1, 2, 1, 1, 0), (1, 3, 2, 2, 1), (2, 4, 2, 2, 2)}


class MixerShape(NamedTuple):
    expected_bytes: int
    counted: int
    direct: int
    selectors: int
    history_length: int
    history_biases: int
    contexts: int
    groups: int
    fixed_sets: int  # of weights: by node, and by each match
    sets: int
    biases: int


def shape_of(plan: Plan) -> MixerShape:
    expected_bytes, counted, direct = plan.expected_bytes, len(plan.counted), len(plan.direct)
    given = expected_bytes, counted, direct, plan.selectors, plan.history_length
    groups = -(-(expected_bytes + counted) // GROUP)
    history_biases, fixed_sets = counted if plan.history_length else 0, 1 + min(expected_bytes, 2)
    sets = fixed_sets + plan.selectors + counted
    derived = history_biases, counted + direct, groups, fixed_sets, sets, FIXED_BIASES + direct
    return MixerShape(*map(Constant if given in _TUNED else int, given + derived))
