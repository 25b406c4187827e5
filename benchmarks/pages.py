"""Writing a simulation's table into the manual, between the two comments that mark its place on a page."""

import re
import sys
from pathlib import Path

PAGES = Path(__file__).resolve().parents[1] / "docs" / "coverage"
BLOCK = re.compile(
    r"<!-- table (?P<name>\w+), written by benchmarks/(?P<script>\w+\.py) -->\n(?P<table>.*?)<!-- end of table -->",
    re.DOTALL,
)


def markdown(rows):
    """The first row has the headings. A column that holds only numbers is aligned to the right."""
    headings, *body = ([str(cell) for cell in row] for row in rows)
    numeric = [all(re.fullmatch(r"[\d.,%e+-]*", row[i]) for row in body) for i in range(len(headings))]
    first, *others = ("| " + " | ".join(row) + " |" for row in (headings, *body))
    return "\n".join([first, "|" + "".join("--:|" if each else ":--|" for each in numeric), *others])


def publish(name, rows, *, full):
    """Print a table. If it comes from a `full` run, it also replaces the table of that name in the manual."""
    table = markdown(rows)
    print(f"\n{name}\n\n{table}", flush=True)
    if not full:
        print(f"This run was not the full one, so the manual's table {name} is unchanged.", file=sys.stderr)
        return
    for page in PAGES.glob("*.md"):
        text = page.read_text("utf-8")
        for block in BLOCK.finditer(text):
            if block["name"] == name:
                start, end = block.span("table")
                page.write_text(f"{text[:start]}\n{table}\n\n{text[end:]}", "utf-8", newline="\n")
                print(f"Wrote the table {name} to {page}.", file=sys.stderr)
                return
    raise LookupError(f"No page in {PAGES} has a place for the table {name}.")
