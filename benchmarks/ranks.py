"""`compare` on all of keel36, and its critical-difference plot.

python -m benchmarks.ranks [JOBS]
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import matplotlib

from autobalance import compare
from autobalance.report.canvas import STYLE
from autobalance.report.comparison_report import critical_difference
from autobalance.store.comparison_summary import ComparisonSummary
from autobalance.store.folder import read_summary
from benchmarks import tables

PLOT = Path(__file__).parent.parent / "docs" / "images" / "keel36.png"


def main(jobs: str = "1") -> None:
    folder = tables.FOLDER / "comparison"
    suite = {name: tables.load("keel36", name) for name in tables.names("keel36")}
    result = compare(suite, n_trials=5, output_dir=folder, n_jobs=int(jobs))
    print(result.verdict, f"Friedman p = {result.friedman_p:.2g}", sep="\n")
    print(result.ranks.round(3).to_string(index=False))
    print(result.scores["outcome"].value_counts().to_string())
    winners = result.scores[result.scores["outcome"].str.startswith("better")]
    print(winners[["table", "sampler", "outcome", "difference"]].round(3).to_string(index=False))
    with matplotlib.rc_context(STYLE):
        summary = read_summary(folder)
        assert isinstance(summary, ComparisonSummary)
        axes: Any = critical_difference(summary)
        axes.figure.savefig(PLOT, dpi=110)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
