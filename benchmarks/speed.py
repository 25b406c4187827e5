"""Counting, beside the fastest peer and scikit-learn. Prints Markdown tables, and any missed target on standard error.

Contenders take turns within one run, each through its public interface, and their values must agree. A time is the
best of its turns. Memory is the peak that NumPy allocates beyond the inputs. Exits with status 1 if a target is missed.
"""

import argparse
import compileall
import platform
import subprocess
import sys
import time
import tracemalloc
import warnings
from pathlib import Path

import large
import numpy as np
from workloads import SHAPES, WORKLOADS, Data

import baserate

SECONDS_EACH = 1.0


def race(contenders, tolerance):
    """Each contender's best time. A slow one sits out the later turns."""
    times, values = {name: [] for name in contenders}, {}
    for turn in range(300):
        for name, call in contenders.items():
            if len(times[name]) * min(times[name], default=0) < SECONDS_EACH * (2.5 if turn < 4 else 0.4):
                start = time.perf_counter()
                values[name] = call()
                times[name].append(time.perf_counter() - start)
    for name, value in values.items():
        if tolerance is not None:
            np.testing.assert_allclose(values["baserate"], value, rtol=tolerance, atol=1e-12, err_msg=name)
    return {name: min(each) for name, each in times.items()}


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def against(times):
    """The fastest peer, and our lead over it."""
    name = min((name for name in times if name != "baserate"), key=times.get)
    return name, times[name] / times["baserate"]


def print_row(workload, share, scale):
    """Race one workload, and return whether its target was met."""
    rows = max(int(workload.rows * scale), 1000)
    contenders = workload.contenders(Data.make(rows, share, "binormal"))
    times = race(contenders, workload.tolerance)
    peer, lead = against(times)
    met = lead >= workload.targets.get(share, 0)
    if not met:
        print(f"missed: {workload.title}, {share:.0%}: {lead:.2f} for {workload.targets[share]}", file=sys.stderr)
    others = []
    for shape in SHAPES[1:]:
        entrants = workload.contenders(Data.make(rows, share, shape))
        if len(entrants) > 2:
            entrants.pop("scikit-learn", None)
        others.append(f"{against(race(entrants, workload.tolerance))[1]:.1f}×")
    cells = [
        f"{workload.title}, {rows:,} rows",
        f"{share:.0%}",
        seconds(times["baserate"]),
        f"{peer} {seconds(times[peer])}",
        f"{lead:.1f}×",
        " / ".join(others),
        f"{times['scikit-learn'] / times['baserate']:.0f}×" if "scikit-learn" in times else "",
        f"{peak_megabytes(contenders['baserate']):.0f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return met


def in_memory(names, scale):
    print("| Workload | Positive | baserate | Fastest peer | Lead | Rounded / skewed | Over scikit-learn | MB |")
    print("|:--" + "|--:" * 7 + "|")
    met = [print_row(WORKLOADS[name], share, scale) for name in names for share in WORKLOADS[name].shares]
    return all(met)


def start_up():
    # An installed package has its bytecode, and so must a checkout.
    compileall.compile_dir(Path(baserate.__file__).parent, quiet=1)

    def importing(code):
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)

    codes = "import numpy", "import baserate", "from baserate import from_scores"
    times = race({code: importing(code) for code in codes}, None)
    print("\n| Start-up, with the interpreter's | Time | Against NumPy |\n|:--|--:|--:|")
    for code, taken in times.items():
        print(f"| `{code}` | {seconds(taken)} | {taken / times[codes[0]]:.2f} |")


def main():
    parts = [*WORKLOADS, "start-up", "large"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every number of rows by this")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}\n")
    met = in_memory([name for name in arguments.only if name in WORKLOADS], arguments.scale)
    if "start-up" in arguments.only:
        start_up()
    if "large" in arguments.only:
        print()
        met = large.run(arguments.scale) and met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
