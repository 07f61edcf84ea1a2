"""The steps of docs/tracking.md, in a real browser."""

import shutil
import sys
from contextlib import contextmanager
from importlib.metadata import version
from subprocess import PIPE

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import serving
from tests.support import answers, command, free_port, need, wait_until

PATIENCE = 120_000
# Go to another page of a single-page app, without loading its scripts again.
NAVIGATE = "url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }"


@contextmanager
def browsing(server):
    """A page that can reach `server` alone."""
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1300, "height": 760})
        page.route(lambda url: not url.startswith(server), lambda request: request.abort())
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page


@pytest.mark.skipif(
    version("mlflow").startswith("3.7."), reason="it shows Markdown as source, in unwrapped lines"
)
def test_the_printed_link_shows_the_result_without_a_click_or_a_scroll(searched, tmp_path):
    folder = shutil.copytree(searched.folder, tmp_path / "my run")
    model, server = searched.model, f"http://127.0.0.1:{(port := free_port())}"
    best = model.leaderboard_.iloc[0]
    shown = [f"F1 {model.estimate_['f1']['value']:.3f}", model.verdict_]
    shown += [f"{best[metric]:.3f}" for metric in ("recall", "f1", "roc_auc")]
    ui = command("ui", folder, "--port", port)
    with serving(ui, f"{server}/health", stdout=PIPE) as process, browsing(server) as page:
        page.goto(process.stdout.readline().decode().strip())
        for text in shown:
            expect(page.get_by_text(text).first).to_be_in_viewport(ratio=1)
        page.get_by_role("tab", name="Model metrics").click()
        expect(page.get_by_text("best_so_far.f1", exact=True)).to_be_visible()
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
        page.evaluate(NAVIGATE, f"/dashboard/studies/0/trials?numbers={best['number']}")
        expect(page.get_by_text(str(best["roc_auc"])[:8]).first).to_be_visible()


def test_a_missing_dashboard_extra_is_named(searched, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna_dashboard", None)
    answer = cli("ui", searched.folder, "--optuna")
    assert answer.code == 2 and ".[dashboard]" in answer.err
