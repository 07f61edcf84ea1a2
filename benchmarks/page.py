"""Write the manual's tables from the stored results.

    python -m benchmarks.page

A table stands between `<!-- name -->` and `<!-- end -->`, where `name` is one of `TABLES`.
"""

import re
from pathlib import Path

import pandas as pd
from scipy import stats

from benchmarks.results_file import FOLDER

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs" / "benchmarks.md"
OURS, TIE = "autobalance", 0.005
TITLES = {
    "autobalance": "**autobalance**",
    "plugin": "`AutoBalanceSampler`",
    "optuna_script": "An Optuna and imbalanced-learn script",
    "flaml": "FLAML",
    "autogluon": "AutoGluon",
    "catboost": "CatBoost",
    "lightgbm": "Default LightGBM",
    "lightgbm_threshold": "Default LightGBM, tuned threshold",
    "smote_lightgbm": "SMOTE and default LightGBM",
    "smote": "Default SMOTE",
    "no_samplers": "autobalance without samplers",
    "random": "Random search",
    "f1": "F1",
    "f1_at_half": "F1 at 0.5",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "brier": "Brier",
}
MAIN_METRICS = ["f1", "average_precision"]


def _read(name: str) -> pd.DataFrame:
    return pd.read_json(FOLDER / f"{name}.jsonl", lines=True)


def _short(value: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}".replace("0.", ".", 1).replace("-", "−")


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    titled = [[TITLES.get(cell, cell) for cell in row] for row in (header, *rows)]
    lines = [f"| {' | '.join(row)} |" for row in titled]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _paired(ours: pd.Series, theirs: pd.Series) -> str:
    """The mean difference over tables with its 95% t interval, and wins, ties and losses."""
    gaps = (ours - theirs).dropna()
    mean, margin = gaps.mean(), stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
    ends = f"{_short(mean - margin, '+')} to {_short(mean + margin, '+')}"
    record = f"{(gaps > TIE).sum()}-{(gaps.abs() <= TIE).sum()}-{(gaps < -TIE).sum()}"
    return f"{_short(mean, '+')} ({ends}); {record}"


def _quality_by_table() -> pd.DataFrame:
    return _read("quality").groupby(["system", "budget", "table"]).mean()


def _quality_means() -> pd.DataFrame:
    means = _quality_by_table().groupby(["system", "budget"]).mean()
    return means.sort_values("average_precision", ascending=False)


def quality() -> str:
    names = [*MAIN_METRICS, "roc_auc"]
    rows = [
        [system, f"{row['seconds']:.2g}", *map(_short, row[names])]
        for (system, _), row in _quality_means().iterrows()
    ]
    return _markdown(["", "Seconds a fit", *names], rows)


def _field_scores() -> pd.DataFrame:
    rows = _read("field")
    scores = rows.pivot(index=["system", "budget"], columns="table", values="average_precision")
    scores["Mean"] = scores.mean(axis=1)
    return scores.sort_values("Mean", ascending=False)


def field() -> str:
    scores = _field_scores()
    rows = [[system, *map(_short, row)] for (system, _), row in scores.iterrows()]
    return _markdown(["", *scores.columns], rows)


def arena() -> str:
    """Split 0 at 60 s, beside the published figures."""
    ours = _read("arena").query("split == 0 and budget == 60").set_index("table")["roc_auc"]
    scores = pd.read_csv(FOLDER / "arena_published.csv", index_col="table").assign(**{OURS: ours})
    scores.loc["Mean"] = scores.mean()
    rows = [[table, *(f"{v:.4f}"[1:] for v in row)] for table, row in scores.iterrows()]
    return _markdown(["", *scores.columns], rows)


def arena_budgets() -> str:
    """The mean over the tables, for each budget and each of splits 1 to 3."""
    rows = _read("arena").query("split > 0")
    scores = rows.pivot_table(index="budget", columns="split", values="roc_auc")
    scores = scores.add_prefix("Split ")
    scores["Mean"] = scores.mean(axis=1)
    cells = [[f"{s:g} s", *(f"{v:.4f}"[1:] for v in row)] for s, row in scores.iterrows()]
    return _markdown(["", *scores.columns], cells)


def margins() -> str:
    scores, picks = _quality_by_table(), _pick_gains()
    pairs = {
        f"{TITLES[name]} of small tables at 4 s, against no samplers": (
            scores.loc[OURS, 4][name],
            scores.loc["no_samplers", 4][name],
        )
        for name in MAIN_METRICS
    }
    pairs["ROC AUC of picks at 100 trials, against `RandomSampler`"] = (
        picks.loc[OURS, 100, "roc_auc"],
        picks.loc["random", 100, "roc_auc"],
    )
    pairs["F1 of `AutoBalanceSampler`'s picks, against the estimator's"] = (
        picks.loc["plugin", 40, "f1_at_half"],
        picks.loc[OURS, 40, "f1_at_half"],
    )
    rows = [[what, _paired(*scores)] for what, scores in pairs.items()]
    return _markdown(["", "Difference"], rows)


def _pick_gains() -> pd.Series:
    """Each case's score minus that of no resampling."""
    rows, case = _read("pick"), ["measure", "table", "draw", "classifier"]
    rows = rows.merge(rows.query("system == 'none'")[[*case, "score"]], on=case)
    rows["gain"] = rows["score_x"] - rows["score_y"]
    return rows.set_index(["system", "trials", *case])["gain"].sort_index()


def pick() -> str:
    gains = _pick_gains().xs(40, level="trials").groupby(["system", "measure"]).mean().unstack()
    gains = gains.loc[[OURS, "optuna_script", "smote"]]
    rows = [[system, *(_short(gain, "+") for gain in row)] for system, row in gains.iterrows()]
    return _markdown(["Gain over no resampling", *gains.columns], rows)


def headline() -> str:
    """The means of the two benchmarks that have AutoML peers."""
    small = _quality_means().xs(20, level="budget")
    large = _field_scores()["Mean"].xs(60, level="budget")
    rows = [
        [system, *map(_short, small.loc[system, MAIN_METRICS]), _short(large[system])]
        for system in (OURS, "autogluon", "flaml")
    ]
    header = "16 small tables, 20 s: F1", "average precision", "7 large, 60 s: average precision"
    return _markdown(["", *header], rows)


TABLES = {
    table.__name__: table
    for table in (arena, arena_budgets, quality, margins, field, pick, headline)
}


def filled(page: str) -> str:
    def with_table(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{TABLES[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", with_table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
