import subprocess
import sys

# Only the first call in a process can deadlock, and quick turns between threads make it likely.
FIRST_CALLS_AT_ONCE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from parkfed.student.openvino_threads import compile_for_threads

import numpy as np
from openvino import Model, Type, opset13

batch = opset13.parameter([1], Type.f32)
run = compile_for_threads(Model([opset13.negative(batch)], [batch]), streams=2)
together = Barrier(8)

def negate(number):
    together.wait()
    return int(run(np.float32([number]))[0][0])

sys.setswitchinterval(1e-6)
print(*ThreadPoolExecutor(8).map(negate, range(8)))
"""


def test_threads_that_start_at_once_each_get_their_own_answer():
    command = [sys.executable, "-c", FIRST_CALLS_AT_ONCE]
    for _ in range(5):
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
        assert done.stdout == "0 -1 -2 -3 -4 -5 -6 -7\n"
