"""How many of each thing a plan mixes."""

from typing import NamedTuple

from mixcode import Constant
from mixcode.models.bytes.engine.softmax import GROUP
from mixcode.models.bytes.plan import Plan

FIXED_BIASES = 2  # by page, and by the guessed lanes

# The first five fields of a shape. These get machine code of their own, which gives the
# same results faster. Any other shape runs on shared code, so a file cannot force compilations.
_TUNED = {(1, 2, 1, 1, 0), (1, 3, 2, 2, 1), (2, 4, 2, 2, 2)}


class Shape(NamedTuple):
    guesses: int
    counted: int
    direct: int
    selectors: int
    habit_lanes: int
    habits: int
    contexts: int
    groups: int
    fixed_sets: int  # of weights: by page, and by each match
    sets: int
    biases: int


def shape_of(plan: Plan) -> Shape:
    given = plan.guesses, len(plan.counted), len(plan.direct), plan.selectors, plan.habit_lanes
    guesses, counted, direct, selectors, habit_lanes = given
    groups = -(-(guesses + counted) // GROUP)
    habits, fixed_sets = counted if habit_lanes else 0, 1 + min(guesses, 2)
    sets = fixed_sets + selectors + counted
    derived = habits, counted + direct, groups, fixed_sets, sets, FIXED_BIASES + direct
    return Shape(*map(Constant if given in _TUNED else int, given + derived))
