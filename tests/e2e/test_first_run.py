"""What a second process compiles on a first run is what a map then uses."""

import subprocess
import sys

from tests.running import environment

_PROGRAM = """
import landpulse
from landpulse.compiling import rehearse
from landpulse_classifier.learners import boosting
from landpulse_classifier.trees import kernels
from landpulse_patterns.rules import measures
from landpulse_patterns.topics import inference
from landpulse_patterns.windows import geometry

used = [boosting._grow, boosting._descend, kernels._add_stk, measures._between, measures._count]
used += [inference._infer, geometry._lay_out, geometry._distances_to]
rehearse()
print({len(kernel.signatures) for kernel in used})
landpulse.build(landpulse.helsinki(), cell_size=100).close()
print({len(kernel.signatures) for kernel in used})
"""


def test_a_map_needs_no_other_version_of_a_rehearsed_kernel():
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM], env=environment(), capture_output=True, text=True
    )
    assert done.stdout.split() == ["{1}", "{1}"], done.stderr
