"""The report's size, how long it takes to write, and how fast it follows the slider.

    python benchmarks/report.py [--rows 100 10000000] [--groups 12]
    python benchmarks/report.py --screenshot docs/images/report.png

Needs Playwright, and chromium on PATH. Latency runs from a slider's input event until the frame that holds the new
text and the charts on the screen has been rendered. Exits with status 1 if a page is over 6 MB or a median over 50 ms.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.special import expit

import baserate as br

MOST_BYTES = 6_000_000
MOST_MS = 50
WDBC = Path(__file__).parents[1] / "examples" / "wdbc.csv"
SCREENS = {
    "top": "main",
    "subgroups": "#subgroups-card",
    "dots": "#icons-card",
    "against prevalence": "#cells-card",
    "calibration": "#reliability-card",
}

# A message posted from the frame's last callback arrives once that frame's layout and paint are done.
DRAG = """async (name) => {
  const slider = document.getElementById(`${name}-slider`);
  const [low, high] = [Number(slider.min), Number(slider.max)];
  const times = [];
  for (let i = 0; i < 40; i++) {
    await new Promise((done) => setTimeout(done, 30));
    const start = performance.now();
    slider.value = low + ((high - low) * ((i * 7) % 20 + 0.5)) / 20;
    slider.dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => {
      const channel = new MessageChannel();
      channel.port1.onmessage = done;
      channel.port2.postMessage(null);
    }));
    times.push(performance.now() - start);
  }
  return times;
}"""


def open_page(browser, path, **options):
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, **options})
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-charts=drawn]")
    return page


def measure(browser, path, rows, groups=0):
    rng = np.random.default_rng(0)
    labels = rng.random(rows) < 0.3
    scores = expit(rng.normal(1.5 * labels) - 1)
    result = (
        br.evaluate(labels, scores, by=rng.integers(groups, size=rows)) if groups else br.from_scores(labels, scores)
    )
    start = time.perf_counter()
    br.report(result, path, prevalences=[0.01], calibration=bool(groups))
    size = path.stat().st_size
    print(f"{rows:,} rows, {groups} groups: {size / 1e6:.2f} MB, written in {time.perf_counter() - start:.1f} s")
    page, medians = open_page(browser, path), []
    for screen, selector in SCREENS.items():
        if not page.is_visible(selector):
            continue
        page.eval_on_selector(selector, "part => part.scrollIntoView()")
        for slider in ("prevalence", "threshold"):
            times = page.evaluate(DRAG, slider)
            page.wait_for_selector("body[data-charts=drawn]")
            medians.append(statistics.median(times))
            slow = statistics.quantiles(times, n=20)[-1]
            print(f"  {screen:<20}{slider:<12}median {medians[-1]:3.0f} ms, 95th percentile {slow:3.0f} ms")
    page.close()
    return size <= MOST_BYTES and max(medians) <= MOST_MS


def screenshot(browser, path, image):
    br.report(br.from_scores("diagnosis", "radius", data=WDBC, pos_label="malignant"), path, prevalences=[0.05])
    open_page(browser, path).screenshot(path=image)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000_000])
    parser.add_argument("--groups", type=int, default=12, help="for a page of 24,000 rows with calibration")
    parser.add_argument("--screenshot", type=Path, metavar="PATH", help="draw the README's image instead")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        path = Path(folder) / "report.html"
        if given.screenshot:
            screenshot(browser, path, given.screenshot)
            return 0
        met = [measure(browser, path, rows) for rows in given.rows] + [measure(browser, path, 24_000, given.groups)]
        return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
