import os
import subprocess
import sys

import pytest

SORT = """
import os, threading
import numpy as np
cores, seen = os.sched_getaffinity(0), []
from mixcode.models.fast_bytes.planning import burrows_wheeler

def sort():
    burrows_wheeler._suffix_array(np.frombuffer(b"mississippi" * 99, np.uint8))
    seen.append(os.sched_getaffinity(0))

seen.append(os.sched_getaffinity(0))
sort()
thread = threading.Thread(target=sort)
thread.start()
thread.join()
assert seen == [cores] * 3, seen
"""


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="no cores to lose"
)
@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
def test_openmp_pins_no_thread(setting):
    subprocess.run([sys.executable, "-c", SORT], env=os.environ | setting, check=True)
