"""The array model, version 2, as a code that other models can embed."""

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1 import code as v1
from mixcode.models.arrays.v1.planner import Split
from mixcode.models.arrays.v1.structure.columns import Columns, columns_of, split_along
from mixcode.models.arrays.v1.structure.members import as_numbers, is_wide
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v1.types import Array
from mixcode.models.arrays.v2.numbers import code_numbers
from mixcode.models.arrays.v2.planner import Planner
from mixcode.models.arrays.v2.records import MAX_RUNS, runs_of

JOINED = max(Split) + 1  # in place of the split of a wide record's bytes


class ArrayCode(v1.ArrayCode):
    """A planner that is given must be of this version."""

    plain_planner = Planner()
    code_numbers = staticmethod(code_numbers)

    def find_columns(self, channel: Channel, array: Array, planner: Planner) -> Columns:
        if not is_wide(array):
            return super().find_columns(channel, array, planner)
        opaque = array.view(f"V{array.itemsize}")
        if not (joins := planner.joins_fields(array)):
            planner.round_opaque(array, [(0, opaque.dtype)])
        split = code_number(channel, JOINED if joins else planner.split(as_numbers(opaque)), JOINED)
        if split != JOINED:
            columns, exactly = split_along(as_numbers(opaque), split), planner.for_field(opaque)
            return [(part, exactly) for column in columns for part in parts(column)]
        if len(runs := runs_of(array.dtype)) > MAX_RUNS:
            raise DamagedError("a record is split into too many runs of fields")
        return columns_of(channel, array, runs, planner)
