import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import autobalance
from autobalance import AutoBalanceClassifier
from autobalance.report.columns import columns
from autobalance.report.rows_plot import Resampled, real_and_synthetic
from autobalance.report.search_report import search_report
from autobalance.search.rebuild import sampling_candidate
from tests.support import QUICK, ROOT, churn


def page_of(model):
    result = model._result
    return search_report(result.summary, result.leaderboard, result.predictor)


def part(page, name):
    """The HTML of the element with this id."""
    return re.search(rf'<(\w+)[^>]* id="{name}">(.*?)</\1>', page, re.DOTALL)[2]


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def rebuilt(folder, X, y):
    """Run the last lines of a folder's report."""
    names = {"autobalance": autobalance, "DIR": folder, "X": X, "y": y}
    exec(html.unescape(part((folder / "report.html").read_text(), "recipe")), names)
    return names["pipeline"]


@pytest.fixture(scope="module")
def tuned():
    """BDA-SMOTE for one given classifier, where nothing needs calibration."""
    given = [KNeighborsClassifier(7)]
    model = AutoBalanceClassifier(
        QUICK, classifiers=given, samplers=["none", "bda_smote"], metric="f1_at_half", n_trials=26
    )
    model.fit(*churn())
    return model, page_of(model)


def test_the_report_opens_with_the_counts_and_then_the_verdict(searched):
    page, model = (searched.folder / "report.html").read_text(), searched.model
    text, caught = words(page), round(140 * model.estimate_["recall"]["value"])
    heading = f"at threshold {model.threshold_:.3g}, per 1,000 new rows (140 of them “left”)"
    parts = heading, f"caught {caught} ", f"missed {140 - caught} ", model.verdict_
    assert list(parts) == sorted(parts, key=text.index)
    assert "Best tried" in part(page, "ranking") and "Tuned to" not in page


def test_ranges_a_moved_threshold_and_a_curve_for_each_parameter_are_shown(tuned):
    model, page = tuned
    ranking = words(part(page, "ranking"))
    assert "Tuned to" in ranking and "moving the threshold" in ranking
    ranges = model._result.summary.findings.good_ranges
    shown = [bool(re.search(rf"\b{row['parameter']} (= )?\d", ranking)) for row in ranges]
    assert shown == [not row["is_any"] for row in ranges]
    assert re.findall(r'alt="The effect of (\w+)"', page) == ["N", "k", "r", "alpha_enh"]


def test_the_method_names_only_what_ran(tuned, searched):
    method = words(part(tuned[1], "method"))
    drawn = len(tuned[0].leaderboard_.query("origin == 'optimizer' and state == 'COMPLETE'"))
    assert f"{drawn} were drawn by Optuna's TPE" in method and "Sobol" in method
    assert not re.search("Platt|ensemble|threshold|leaders", method)
    assert "Platt" in part((searched.folder / "report.html").read_text(), "method")


def test_the_last_lines_rebuild_the_best_pipeline(searched):
    X, y = churn()
    pipeline = rebuilt(searched.folder, X, y)
    expected = searched.model.best_pipeline().fit(X, y).predict_proba(X)
    assert np.array_equal(pipeline.predict_proba(X), expected)


def test_a_notebook_shows_the_report_and_its_plots_without_a_folder(tuned):
    model, page = tuned
    framed = re.search(r'srcdoc="([^"]*)"', model._repr_html_())[1]
    assert html.unescape(framed) == page and 'alt="The effect of N"' in page


@pytest.mark.filterwarnings("ignore:the cost column")
def test_costs_by_row_get_their_curve_and_the_columns_their_uses():
    X, y = churn()
    model = AutoBalanceClassifier(QUICK, costs=(5, "spend"), metric="cost", n_trials=2)
    page = page_of(model.fit(X, y))
    assert 'alt="Cost along the threshold"' in page and 'alt="Along the threshold"' in page
    assert "5 for a false positive and the column spend for a false negative" in words(page)
    assert not re.search("TPE", part(page, "method"))
    share = model.feature_importances_[0]
    assert f"Used through spend {share:.0%} number " in words(page)
    assert "category one-hot" in words(page)


def test_rows_are_pictured_only_on_request(searched, tmp_path, cli):
    folder, picture = shutil.copytree(searched.folder, tmp_path / "copy"), 'alt="Real and synthetic'
    assert picture not in (folder / "report.html").read_text()
    searched.X.assign(status=searched.y).to_csv(tmp_path / "churn.csv", index=False)
    done = cli("report", folder, "--rows", tmp_path / "churn.csv")
    assert done.code == 0 and "now shows rows of churn.csv" in done.err
    assert picture in (folder / "report.html").read_text()
    (folder / "model.joblib").unlink()
    assert "leaves out the columns' importances" in cli("report", folder).err
    assert picture not in (folder / "report.html").read_text()


def test_a_table_without_amounts_is_pictured_by_its_components():
    X, y = churn()
    X = X[["plan", "paperless"]]
    copies = {"class": "imblearn.over_sampling.RandomOverSampler"}
    model = AutoBalanceClassifier({**QUICK, "samplers": {"duplicate": copies}}, n_trials=1)
    result = model.fit(X, y)._result
    found = Resampled(model.resample(X, y), sampling_candidate(result, None).sampler)
    axes = real_and_synthetic(found, result.predictor, columns(result.summary.about.table, None))
    assert axes.get_xlabel() == "first principal component"
    assert [len(line.get_xdata()) for line in axes.lines] == [258, len(found.table) - 300, 42]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_folder_of_format_1_gets_a_report_that_claims_no_tuning(tmp_path, cli):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1-objects.zip", tmp_path)
    assert cli("report", tmp_path / "finished", "--rows", tmp_path / "churn.csv").code == 0
    page = (tmp_path / "finished/report.html").read_text()
    assert json.loads((tmp_path / "finished/summary.json").read_text())["verdict"] in words(page)
    assert "Sobol" not in page and "The effect of" not in page
    X = pd.read_csv(tmp_path / "churn.csv")
    y = X.pop("status")
    assert rebuilt(tmp_path / "finished", X, y).score(X, y) > 0.7
