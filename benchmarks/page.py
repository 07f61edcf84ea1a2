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


def arena_splits() -> str:
    """Splits 1 to 3 at 60 s."""
    rows = _read("arena").query("split > 0")
    scores = rows.pivot(index="table", columns="split", values="roc_auc").add_prefix("Split ")
    scores["Mean"] = scores.mean(axis=1)
    scores.loc["Mean"] = scores.mean()
    cells = [[table, *(f"{v:.4f}"[1:] for v in row)] for table, row in scores.iterrows()]
    return _markdown(["", *scores.columns], cells)


def speed() -> str:
    """Each case's CPU time and held-out scores, as the other release's and then ours."""
    rows = []
    for case, runs in _read("speed").groupby("case", sort=False):
        means = runs.groupby("release").mean(numeric_only=True)
        before, now = means.loc["other"], means.loc["this"]
        seconds = f"{before['cpu_seconds']:.1f}, {now['cpu_seconds']:.1f}"
        share = f"{now['cpu_seconds'] / before['cpu_seconds']:.0%}"
        scores = [
            f"{_short(before[name])}, {_short(now[name])}" if pd.notna(now[name]) else ""
            for name in MAIN_METRICS
        ]
        rows.append([str(case), seconds, share, *scores])
    return _markdown(["", "CPU seconds", "Share", *MAIN_METRICS], rows)


def optimizer() -> str:
    """TPE beside `RandomSampler`, after each number of trials."""
    means = _read("optimizer").groupby(["optimizer", "table"]).mean()
    rows = []
    for column in means.filter(like="at_"):
        tpe, random = means.loc["tpe", column], means.loc["random", column]
        trials = column.removeprefix("at_")
        rows.append([trials, _short(tpe.mean()), _short(random.mean()), _paired(tpe, random)])
    return _markdown(["Trials", "TPE", "`RandomSampler`", "Lead of TPE"], rows)


def search_cv() -> str:
    """`AutoBalanceSearchCV` beside its peers."""
    means = _read("search_cv").groupby("table").mean(numeric_only=True)
    names = {OURS: "`AutoBalanceSearchCV`", "optuna": "`OptunaSearchCV`", "grid": "`GridSearchCV`"}
    rows = []
    for system, name in names.items():
        f1 = means[f"{system}_f1"]
        seconds, trials = means[f"{system}_seconds"].mean(), means[f"{system}_trials"].mean()
        lead = "" if system == OURS else _paired(means[f"{OURS}_f1"], f1)
        rows.append([name, _short(f1.mean()), f"{seconds:.1f}", f"{trials:.0f}", lead])
    return _markdown(["", "f1", "CPU seconds", "Trials", "Our lead"], rows)


def _pick_gains() -> pd.Series:
    """Each case's score minus that of no resampling."""
    rows, case = _read("pick"), ["measure", "table", "draw", "classifier"]
    rows = rows.merge(rows.query("system == 'none'")[[*case, "score"]], on=case)
    rows["gain"] = rows["score_x"] - rows["score_y"]
    return rows.set_index(["system", "trials", *case])["gain"].sort_index()


def pick() -> str:
    gains = _pick_gains().xs(40, level="trials").groupby(["system", "measure"]).mean().unstack()
    gains = gains.loc[["plugin", "optuna_script", "smote"]]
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
    for table in (arena, arena_splits, quality, field, speed, optimizer, pick, search_cv, headline)
}


def filled(page: str) -> str:
    def with_table(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{TABLES[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", with_table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
