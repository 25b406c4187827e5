"""The page in a second browser, through Selenium."""

import csv
import shutil

import numpy as np
import pytest
from report_pages import WDBC, scored

import baserate as br

# Run before the page's own script, so that no error is missed.
WATCH = "<script>var problems = []; addEventListener('error', (event) => problems.push(event.message));</script>"


class Firefox:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, result, **options):
        path = self.folder / f"page{len(list(self.folder.iterdir()))}.html"
        br.report(result, path, **options)
        path.write_text(path.read_text("utf-8").replace("<body>", f"<body>{WATCH}", 1), "utf-8")
        self.driver.get(path.as_uri())
        self.drawn()

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def drawn(self):
        self.until(lambda: self.find("body").get_attribute("data-charts") == "drawn")
        assert self.driver.execute_script("return problems") == []

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def type(self, name, text):
        from selenium.webdriver import Keys

        self.find(f"#{name}-box").send_keys(Keys.CONTROL, "a")
        self.find(f"#{name}-box").send_keys(text, Keys.ENTER)
        self.drawn()

    def download(self, selector, name):
        self.find(selector).click()
        path = self.folder / f"baserate-{name}"
        self.until(lambda: path.exists() and path.stat().st_size and not list(self.folder.glob("*.part")))
        return path


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("no Firefox, or no geckodriver, on PATH")
    folder, options = tmp_path_factory.mktemp("firefox"), webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(folder))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    # With the driver's path, Selenium downloads nothing.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as launched:
        launched.set_window_size(1280, 900)
        yield Firefox(launched, folder)


def test_rates_and_the_slider(firefox):
    from selenium.webdriver import ActionChains

    firefox.open(br.from_rates(sensitivity=0.9, specificity=0.8))
    assert firefox.find("#sentence").text.startswith("Of 10,000 people tested, 2,070 test positive, and 90 of")
    slider = firefox.find("#prevalence-slider")
    ActionChains(firefox.driver).drag_and_drop_by_offset(slider, round((slider.size["width"] - 18) / 4), 0).perform()
    firefox.drawn()
    assert firefox.find("#prevalence-box").get_attribute("value") == "10%"
    assert firefox.find(".tile[data-measure=ppv] .value").text == "33.3%"
    firefox.type("sensitivity", "95")
    assert "sensitivity of 95%" in firefox.find("#methods").text
    for chart in ("roc", "pr"):
        assert firefox.find(f"#{chart}-plot .line").size["width"] > 200
        assert firefox.find(f"#{chart}-plot").rect["y"] + firefox.find(f"#{chart}-plot").rect["height"] <= 800


def test_a_score_and_its_downloads(firefox):
    curve = br.from_scores("diagnosis", "radius", data=WDBC, pos_label="malignant")
    firefox.open(curve, prevalences=[0.01])
    firefox.type("threshold", "18")
    rows = csv.DictReader(firefox.download("[data-csv=moving]", "moving.csv").read_text("utf-8-sig").splitlines())
    found = {row["measure"]: row for row in rows}
    for row in curve.at_threshold(18).at_prevalence(0.01).summary().to_dicts():
        if row["measure"] in ("ppv", "npv", "accuracy"):
            ends = ("value", "low", "high")
            assert [float(found[row["measure"]][end]) for end in ends] == pytest.approx([row[end] for end in ends])
    assert firefox.download("[data-png=pr]", "pr.png").read_bytes().startswith(b"\x89PNG")
    firefox.driver.get(firefox.download("#share", "view.html").as_uri())
    firefox.drawn()
    assert "radius ≥ 18" in firefox.find("#context").text


def test_groups_and_calibration_in_japanese(firefox):
    y, score = scored()
    found = br.evaluate(y, 1 / (1 + np.exp(-score)), by=np.arange(len(y)) % 2, calibration=True, prevalences=[0.002])
    firefox.open(found, language="ja")
    firefox.find("#group option:last-child").click()
    firefox.drawn()
    assert "混同行列" in firefox.find("main").text
    assert firefox.find("#reliability-plot .spot").is_displayed()
    assert len(firefox.driver.find_elements("css selector", "#subgroups tbody tr")) == 3
