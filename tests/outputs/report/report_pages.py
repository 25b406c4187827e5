"""A report open in a real browser, and the library's answers to compare it with."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from baserate._formulas.measures import MEASURES
from baserate._outputs.tables.paper import in_print
from baserate._wording.labels import estimate_parts
from baserate._wording.numbers import whole

WDBC = Path(__file__).parents[3] / "examples" / "wdbc.csv"


def scored(n=120, seed=1, share=0.4):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < share
    return y, np.round(rng.normal(1.4 * y), 2)


class Page:
    """Notes every console error and every request, so that a test can end by finding none."""

    def __init__(self, browser, path, fragment="", width=1280, **media):
        self.path, self.problems = path, []
        self.tab = browser.new_page()
        self.tab.set_default_timeout(4000)  # TMP
        self.tab.set_viewport_size({"width": width, "height": 800})
        self.tab.emulate_media(**media)
        self.tab.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        self.tab.on("pageerror", lambda error: self.problems.append(error.stack))
        own = (path.as_uri(), "data:", "blob:")
        self.tab.on("request", lambda request: request.url.startswith(own) or self.problems.append(request.url))
        self.tab.goto(path.as_uri() + fragment)

    def text(self, selector):
        return self.tab.text_content(selector)

    def box(self, name):
        return self.tab.input_value(f"#{name}-box")

    def threshold(self):
        return float(self.box("threshold").replace("∞", "inf"))

    def type(self, name, text):
        self.tab.fill(f"#{name}-box", str(text))
        self.tab.press(f"#{name}-box", "Enter")

    def drawn(self):
        self.tab.wait_for_selector("body[data-charts=drawn]", state="attached")

    def rows(self, table):
        """Without the smaller lines beneath."""
        self.drawn()
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.firstChild?.textContent ?? ''))"
        return self.tab.eval_on_selector_all(f"#{table} tbody tr", script)

    def lines(self, chart):
        """A chart's series, once it is checked that each line of them is drawn."""
        self.drawn()
        plain = "s => ({name: s.name, dash: s.dash, x: [...s.x], y: [...s.y]})"
        series = self.tab.evaluate(f"name => Figures[name](Controls.current()).series.map({plain})", chart)
        drawn = self.tab.locator(f"#{chart}-plot .line").count()
        assert drawn == sum(each["dash"] not in ("points", "dots") for each in series)
        return series

    def ticks(self, chart, axis):
        self.drawn()
        return self.tab.locator(f"#{chart}-plot .{axis}.tick").all_text_contents()

    def download(self, selector):
        with self.tab.expect_download() as waiting:
            self.tab.click(selector)
        return Path(waiting.value.path()).read_bytes()

    def csv(self, table):
        return list(csv.DictReader(io.StringIO(self.download(f"[data-csv={table}]").decode("utf-8-sig"))))

    def records(self, *tables):
        """What the tables' CSV files would hold at the present state, without the wait for a download."""
        script = "tables => tables.flatMap(name => Tables.records(name, Controls.current()))"
        return self.tab.evaluate(script, list(tables))

    def agrees_with(self, matrix, population=10_000, **options):
        """Every measure, limit and cell is the library's, both in full and as it is shown."""
        self.drawn()
        # With one class, there is no population at another prevalence.
        has_people = not np.isnan(matrix.expected_counts(population).tp + matrix.expected_counts(population).fp)
        assert self.tab.is_visible("#matrix-card") == self.tab.is_visible("#tree-card") == has_people
        every = self.records("moving", "fixed", *["matrix"] * has_people)
        if (best := matrix.optimism_corrected(seed=options.get("seed", 0))) is not matrix:
            observed = {r["measure"]: r for r in every if r["estimate"] == "apparent"}
            for row in matrix.summary(**options).to_dicts():
                assert_same(observed[row["measure"]], row)
        kind, matrix = "apparent" if best is matrix else "corrected", best
        records = {r["measure"]: r for r in every if r["estimate"] == kind}
        script = "rows => rows.map(row => [row.dataset.measure, [...row.cells].map(cell => cell.textContent)])"
        shown = dict(self.tab.eval_on_selector_all(":is(#moving, #fixed) tbody tr", script))
        rows = [row for row in matrix.summary(**options).to_dicts() if "indeterminate" not in row["measure"]]
        assert [row["measure"] for row in rows] == list(MEASURES)
        for row in rows:
            name = row["measure"]
            assert_same(records[name], row)
            value, limits = map(in_print, estimate_parts(name, row["value"], row["low"], row["high"]))
            assert shown[name][1] == value
            if row["method"]:
                assert shown[name][2] == limits
        for cell, people in vars(matrix.expected_counts(population)).items() if has_people else ():
            assert records[f"expected_{cell}"]["value"] == pytest.approx(people, rel=1e-9, nan_ok=True)
            assert self.text(f"[data-cell={cell}] b") == whole(people)

    def areas_agree_with(self, curve, **options):
        records = {(record["estimate"], record["measure"]): record for record in self.records("moving", "fixed")}
        for row in curve.summary(**options).to_dicts():
            assert_same(records["apparent", row["measure"]], row)


def assert_same(record, row):
    assert record.get("method") in (row["method"], "binormal"), row
    for key in ("value", "low", "high"):
        expected = None if row[key] is None else pytest.approx(row[key], rel=1e-9, abs=1e-14, nan_ok=True)
        assert record.get(key) == expected, (key, row)
