"""How long `baserate app` takes from a file's arrival on the page to the first answer.

    python benchmarks/app.py [--rows 10000]
    python benchmarks/app.py --screenshot docs/images/app.png

Needs Playwright, and chromium on PATH. Each run starts a new server and gives the file as soon as the page has loaded,
so that loading the libraries counts. Exits with status 1 if a median is over 5 s.
"""

import argparse
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

MOST_SECONDS = 5
RUNS = 3


@contextmanager
def app_page(browser, **viewport):
    command = [sys.executable, "-m", "baserate", "app", "--no-browser", "--language", "en"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page = browser.new_page(viewport=viewport or None)
            page.goto(server.stdout.readline().strip())
            yield page
            page.close()
        finally:
            server.send_signal(signal.SIGINT)


def seconds_to_answer(browser, path):
    with app_page(browser) as page:
        start = time.perf_counter()
        page.set_input_files("#file", path)
        page.fill("#prevalence", "1%")
        page.click("#run")
        page.frame_locator("#report").locator("body[data-charts=drawn]").wait_for()
        return time.perf_counter() - start


def measure(browser, folder, rows):
    rng = np.random.default_rng(0)
    ill = rng.random(rows) < 0.3
    others = {f"other{i}": rng.normal(size=rows).round(2) for i in range(7)}
    table = pl.DataFrame({"id": np.arange(rows), "disease": ill.astype(int), "marker": rng.normal(1.5 * ill), **others})
    table.write_csv(folder / "study.csv")
    table.write_excel(folder / "study.xlsx")
    for name in ("study.csv", "study.xlsx"):
        median = statistics.median(seconds_to_answer(browser, folder / name) for _ in range(RUNS))
        print(f"{rows:,} rows of {table.width} columns, {name}: {median:.1f} s")
        yield median


def screenshot(browser, image):
    with app_page(browser, width=960, height=900) as page:
        page.click("#example")
        page.fill("#prevalence", "1%")
        page.locator("#form").screenshot(path=image)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--screenshot", type=Path, metavar="PATH", help="draw the README's image instead")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        if given.screenshot:
            screenshot(browser, given.screenshot)
            return 0
        return int(max(measure(browser, Path(folder), given.rows)) > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
