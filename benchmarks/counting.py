"""Each way of counting rows in memory, on the kinds of data that it could serve. Prints a Markdown table.

A way that is nowhere clearly the fastest should go.
"""

import itertools
import timeit

import numpy as np

from baserate._formulas import counting
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.ordering import distinct

ROWS = 10**7
WAYS = {
    "sorting": counting.by_sorting,
    "pieces": lambda ill, well: counting.in_pieces(ill.scores, well.scores),
    "lookup": lambda ill, well: counting.by_lookup(distinct(ill.scores), ill, well),
    "chosen": counting.count,
}


def timed(way, classes):
    if way is WAYS["pieces"] and not classes[0].is_plain:
        return ""
    return f"{1e3 * min(timeit.repeat(lambda: way(*classes), number=1, repeat=3)):.0f}"


def main():
    print(f"| {ROWS:,} rows, in ms | {' | '.join(WAYS)} |\n|:--{'|--:' * len(WAYS)}|")
    rng = np.random.default_rng(0)
    for kind, share in itertools.product(("distinct", "tied", "weighted", "tied and weighted"), (0.01, 0.5)):
        classes = []
        for shift, size in ((1.5, int(ROWS * share)), (0, int(ROWS * (1 - share)))):
            scores, weights = rng.normal(shift, size=size), rng.random(size) if "weighted" in kind else None
            classes.append(ClassRows(scores.round(3) if "tied" in kind else scores, None, weights))
        print(
            f"| {kind}, {share:.0%} positive | {' | '.join(timed(way, classes) for way in WAYS.values())} |", flush=True
        )


if __name__ == "__main__":
    main()
