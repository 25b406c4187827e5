"""Work in blocks reuses its memory."""

import platform
import subprocess
import sys

import pytest

BOOTSTRAP_FAULTS = """
import resource, numpy as np, baserate as br

labels = np.arange(100_000) % 2
curve = br.from_scores(labels, np.random.default_rng(0).normal(labels))
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
curve.interval("roc_auc", method="bootstrap")
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the behaviour is glibc's")
def test_each_draw_does_not_fault_its_arrays_in_again():
    # In a fresh process, because any large array freed earlier hides the fault.
    faults = int(subprocess.check_output([sys.executable, "-c", BOOTSTRAP_FAULTS]))
    pages_in_one_array_a_draw = 2000 * 50_000 * 8 // 4096
    assert faults < pages_in_one_array_a_draw
