"""The format stands without the writer's planning."""

import subprocess
import sys

import numpy as np
import pytest

import mixcode
from mixcode.models import ArrayModel
from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.v1.code import ArrayCode
from mixcode.models.arrays.v1.planner import Planner

WALK = np.random.default_rng(0).normal(size=3000).cumsum()
RECORDS = np.rec.fromarrays([WALK.round(2), WALK.astype("i2"), (WALK > 0).astype("S5")]).view(
    np.ndarray
)

READ = """
import sys, mixcode
print(mixcode.decompress_array(sys.stdin.buffer.read()).size)
print(*sys.modules)
"""


class Unsurveyed(Planner):
    """The plainest answers, but with floats as keys rather than as bits."""

    def floats(self, values, domain):
        plan = super().floats(values, domain)
        plan.as_bits = False
        return plan


@pytest.mark.parametrize("max_error", [None, 0.1])
def test_a_reader_never_imports_planning(max_error):
    blob = mixcode.compress_array(RECORDS, max_error=max_error)
    run = subprocess.run([sys.executable, "-c", READ], input=blob, capture_output=True, check=True)
    size, *modules = run.stdout.decode().split()
    assert int(size) == RECORDS.size
    assert "mixcode.models.arrays.v1.code" in modules
    assert "mixcode.models.arrays.planning" not in modules
    assert "mixcode.models.survey" not in modules


@pytest.mark.parametrize("planner", [None, Unsurveyed()])
@pytest.mark.parametrize("array", [RECORDS, WALK.astype("f4").reshape(50, 60), WALK[:9]])
def test_other_choices_read_back_and_cost_more(array, planner):
    bits = mixcode.encode(array, ArrayCode(planner))
    assert mixcode.decode(bits, ArrayModel(), array.shape, array.dtype).tobytes() == array.tobytes()
    assert len(bits) > len(mixcode.encode(array, ArrayModel()))


def test_the_embedded_code_writes_what_the_model_does():
    embedded = mixcode.encode(RECORDS, ArrayCode(SurveyPlanner()))
    assert embedded == mixcode.encode(RECORDS, ArrayModel())
