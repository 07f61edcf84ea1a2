"""A comparison as a LaTeX table, as figures and in a notebook."""

import pickle
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from autobalance import Comparison, InputError
from autobalance.comparison.across import across_tables
from autobalance.report.comparison_plots import svg_text, tied_spans
from tests.support import ROOT, need, reads_a_release

AWKWARD = [
    "a_&%",
    r"\input{missing} $x^2$ #1 ~{",
    '[first] <b>|"quoted"</b> a--b !`',
    "*star\n\nnew paragraph \x01",
    "肝臓 α ę 🙂",
    "".join(map(chr, range(0xA0, 0x180))),
]


def comparison_of(scores):
    """`scores` has a row a table and a column a sampler."""
    found = across_tables(scores, sign=1)
    rows = scores.rename_axis("table").reset_index().melt("table", None, "sampler", "score")
    rows["rank"] = rows.groupby("table")["score"].rank(ascending=False, method="min")
    rows["sd"] = 0.0125
    frames = [pd.DataFrame(each) for each in (rows, [], found["ranks"], found["pairs"])]
    return Comparison("A <verdict>.", *frames, found["friedman_p"], metric="f1", method="A <way>.")


@pytest.fixture
def small():
    scores = {"none": [0.4, -0.2], "smote": [0.5001, np.nan], "adasyn": [0.5004, -0.3]}
    return comparison_of(pd.DataFrame(scores, index=["a_&%", "b"]))


@pytest.fixture
def awkward():
    scores = np.random.default_rng(0).random((len(AWKWARD), 6))
    return comparison_of(
        pd.DataFrame(scores, index=AWKWARD, columns=["none", "_mine", *AWKWARD[:4]])
    )


def test_the_latex_table_has_means_and_deviations_and_bolds_ties(small):
    rows = [line for line in small.to_latex().splitlines() if line.endswith(r"\\")]
    best = r"\textbf{0.500 $\pm$ 0.013}"
    assert rows == [
        r"Table & ADASYN & no resampling & SMOTE \\",
        rf"a\_\&\% & {best} & 0.400 $\pm$ 0.013 & {best} \\",
        r"b & $-$0.300 $\pm$ 0.013 & \textbf{$-$0.200 $\pm$ 0.013} & -- \\",
        r"Mean rank & 1.50 & 2.00 & 2.50 \\",
    ]


def test_the_latex_table_compiles_whatever_the_names(small, awkward, tmp_path):
    pdflatex = need(shutil.which("pdflatex"), "pdflatex")
    body = small.to_latex() + awkward.to_latex()
    paper = r"\documentclass{article}\begin{document}" + body + r"\end{document}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert (tmp_path / "paper.pdf").stat().st_size > 0


def test_the_figure_shows_each_score_with_its_deviation(small):
    figure = small.plot()
    points, _, (bars,) = figure.axes[0].containers[1]
    assert figure.legends[0].get_texts()[1].get_text() == "no resampling"
    assert list(points.get_xdata()) == [0.4, -0.2]
    assert bars.get_segments()[0][:, 0] == pytest.approx([0.3875, 0.4125])


@pytest.mark.parametrize("kind", ["scores", "ranks"])
def test_names_stay_text_in_a_figure(awkward, kind):
    text = "".join(ElementTree.fromstring(svg_text(awkward.plot(kind))).itertext())
    assert "a_&%" in text and "$x^2$" in text and "_mine" in text


def test_a_plot_that_cannot_be_drawn_is_refused():
    one_table = comparison_of(pd.DataFrame({"none": [0.4], "smote": [0.5]}))
    with pytest.raises(InputError, match="at least two tables"):
        one_table.plot("ranks")
    with pytest.raises(InputError, match="kind must be"):
        one_table.plot("pie")


def test_bars_join_the_longest_runs_of_samplers_that_do_not_differ():
    ranks = [{"sampler": name} for name in "abcd"]
    pairs = [{"first": a, "second": b, "p_holm": 0.01} for a, b in ("ac", "ad", "bd", "cd")]
    assert tied_spans(ranks, pairs) == [(0, 1), (1, 2)]


def test_a_notebook_and_a_terminal_show_the_verdict_and_the_grid(small):
    page = small._repr_html_()
    assert "A &lt;verdict&gt;." in page and "A &lt;way&gt;." in page and "a_&amp;%" in page
    assert page.count("<b>0.500 ± 0.013</b>") == 2
    assert "A <verdict>." in repr(small) and "0.400 ± 0.013" in repr(small)
    assert "<svg" in small.plot()._repr_svg_()


@pytest.mark.parametrize("release", ["3353954", "dc08e3b"])
@reads_a_release
def test_an_earlier_versions_pickle_shows_its_own_scores_and_says_how_they_were_made(release):
    with zipfile.ZipFile(ROOT / f"tests/fixtures/release-{release}.zip") as archive:
        old = pickle.loads(archive.read("comparison.pickle"))
    assert old.trials.empty and old.metric is None
    for shown in (old.to_latex(), old._repr_html_(), repr(old)):
        assert f"{old.scores['score'][0]:.3f}" in shown and "mostly at random" in shown
    assert "mostly at random" in old.plot().axes[0].get_xlabel()
