import shutil

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from autobalance import AutoBalanceClassifier
from autobalance.store.spreadsheet import csv_text
from tests.support import QUICK, churn, need

HOSTILE = "<script>document.title='run'</script>$x^$"


def test_the_report_opens_offline_and_users_text_stays_text(tmp_path):
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    X, y = churn()
    y = np.where(X["calls"] > 4, HOSTILE, y)
    space = {
        **QUICK,
        "classifiers": {**QUICK["classifiers"], "odd": {"class": "tests.misbehaving.Raises"}},
    }
    model = AutoBalanceClassifier(space, n_trials=10, output_dir=tmp_path)
    model.fit(X.rename(columns={"plan": "<img src=x>"}), y)
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True, viewport={"width": 380, "height": 800}).new_page()
        for event in ("console", "pageerror", "requestfailed"):
            page.on(event, lambda found: problems.append(found))
        page.goto((tmp_path / "report.html").as_uri())
        text = page.inner_text("body")
        assert page.locator("script").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not problems and len(widths) >= 5 and min(widths) > 0
    assert all(part in text for part in (model.verdict_, HOSTILE, "<img src=x>", "<b>bad</b> luck"))


def test_the_report_is_rebuilt_the_same(searched, tmp_path, cli):
    folder = shutil.copytree(searched.folder, tmp_path / "copy")
    (folder / "report.html").unlink()
    assert cli("report", folder).code == 0
    assert (folder / "report.html").read_text() == (searched.folder / "report.html").read_text()


def test_csv_cells_are_not_formulas():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-2+3", "-5", "ok"], "n": [-1.5] * 5})
    cells = [line.split(",") for line in csv_text(frame).splitlines()]
    assert [row[0] for row in cells] == ["'=a", "'=1+1", "'@x", "'-2+3", "-5", "ok"]
    assert cells[1][1] == "-1.5"
