"""The array model, version 2, as a code that other models can embed."""

from mixcode.models.arrays.v1 import code as v1
from mixcode.models.arrays.v1.structure.columns import Stages
from mixcode.models.arrays.v2.numbers import code_numbers
from mixcode.models.arrays.v2.planner import Planner
from mixcode.models.arrays.v2.records import find_record_columns


class ArrayCode(v1.ArrayCode):
    """A planner that is given must be of this version."""

    plain_planner = Planner()
    stages = Stages(find_record_columns, code_numbers)
