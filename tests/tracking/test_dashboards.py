"""The steps of docs/tracking.md, in a real browser."""

import json
import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import serving
from tests.support import answers, command, free_port, mlflow_runs, need, wait_until

PATIENCE = 120_000
AXES = "sampler", "k", "N", "r", "alpha_enh"


@contextmanager
def browsing(server):
    """A page that can reach `server` alone."""
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1500, "height": 760})
        page.route(lambda url: not url.startswith(server), lambda request: request.abort())
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page


def plot_trials(page, server, trials):
    """Compare the trials, and draw them by `AXES` and F1."""
    runs = json.dumps([trial.info.run_id for trial in trials])
    page.goto(f'{server}/#/compare-runs?runs={runs}&experiments=["{trials[0].info.experiment_id}"]')
    page.get_by_role("button", name="Clear All").click()
    for field, names in (("parameters", AXES), ("metrics", ["f1"])):
        page.get_by_text(f"Please select {field}", exact=True).click(force=True)
        for name in names:
            page.keyboard.type(name)
            page.locator(f"[title='{name}']:visible").last.click()
        page.keyboard.press("Escape")


def test_mlflows_ui_charts_the_search_and_compares_its_trials(searched, store, tmp_path, cli):
    """The search is in a store of the team's, which `ui` finds by the folder alone."""
    folder = shutil.copytree(searched.folder, tmp_path / "my run")
    (folder / "mlflow.db").unlink()
    assert cli("log", folder, "--tracking-uri", store, "--experiment", "team").code == 0
    (parent,), children = mlflow_runs(store, "team")
    trials = [run for run in children if "f1" in run.data.metrics and "k" in run.data.params]
    server = f"http://127.0.0.1:{(port := free_port())}"
    ui = command("ui", folder, "--port", port)
    with serving(ui, f"{server}/health") as process, browsing(server) as page:
        run = f"experiments/{parent.info.experiment_id}/runs/{parent.info.run_id}"
        page.goto(f"{server}/#/{run}/model-metrics")
        points = page.locator(".js-plotly-plot").first.locator(".scatterlayer .point")
        expect(points).to_have_count(len(searched.model.leaderboard_.query("state == 'COMPLETE'")))
        expect(page.get_by_text("best_so_far.f1", exact=True)).to_be_visible()
        plot_trials(page, server, trials)
        expect(page.locator(".axis-title")).to_have_text([*AXES, "f1"])
        process.terminate()
        wait_until(lambda: not answers(f"{server}/health"))
    assert not (tmp_path / "mlruns").exists() and not (tmp_path / "mlflow.db").exists()


def test_optunas_dashboard_shows_the_trials_with_their_metrics(searched):
    server = f"http://127.0.0.1:{(port := free_port())}"
    best = searched.model.leaderboard_.iloc[0]
    ui = command("ui", searched.folder, "--optuna", "--port", port)
    with serving(ui, f"{server}/api/studies/0"), browsing(server) as page:
        page.goto(f"{server}/dashboard/studies/0")
        expect(page.locator(".js-plotly-plot .scatterlayer .point").first).to_be_visible()
        page.goto(f"{server}/dashboard/studies/0/trials?numbers={best['number']}")
        expect(page.get_by_text(str(best["roc_auc"])[:8]).first).to_be_visible()


def test_a_missing_dashboard_extra_is_named(searched, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna_dashboard", None)
    answer = cli("ui", searched.folder, "--optuna")
    assert answer.code == 2 and ".[dashboard]" in answer.err
