"""Write the manual's tables and the plot of quality from the stored results.

    python -m benchmarks.page

A table stands between `<!-- name -->` and `<!-- end -->`, where `name` is one of `TABLES`.
"""

import re
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.results_file import FOLDER

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs" / "benchmarks.md"
OURS, TIE = "autobalance", 0.005
TITLES = {
    "autobalance": "**autobalance**",
    "compact": "**autobalance**, compact",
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
    names = [*MAIN_METRICS, "roc_auc", "brier"]
    rows = [
        [system, f"{row['seconds']:.2g}", *map(_short, row[names])]
        for (system, _), row in _quality_means().iterrows()
    ]
    return _markdown(["", "Seconds a fit", *names], rows)


def margins() -> str:
    scores, chance = _quality_by_table(), _read("random_search")
    pairs = {
        f"{TITLES[peer]}, at {budget} s": (scores.loc[OURS, budget], scores.loc[peer, budget])
        for peer, budget in [("optuna_script", 20), ("flaml", 20), ("autogluon", 20)]
    }
    pairs["Itself without samplers, at 4 s"] = scores.loc[OURS, 4], scores.loc["no_samplers", 4]
    chance = chance.groupby(["system", "table"]).mean()
    pairs["Random search, at 90 trials"] = chance.loc[OURS], chance.loc["random"]
    rows = [
        [rival, *(_paired(ours[name], theirs[name]) for name in MAIN_METRICS)]
        for rival, (ours, theirs) in pairs.items()
    ]
    return _markdown(["autobalance minus", *MAIN_METRICS], rows)


def losses() -> str:
    rows = []
    for name in MAIN_METRICS:
        scores = _quality_by_table()[name].xs(20, level="budget").unstack("system")
        peers = scores.drop(columns=[OURS, "compact"], errors="ignore")
        gaps = (peers.max(axis=1) - scores[OURS]).sort_values(ascending=False)
        for table in gaps.index[gaps > TIE]:
            best = peers.loc[table].idxmax()
            figures = _short(scores.at[table, OURS]), _short(peers.at[table, best])
            rows.append([table, name, *figures, best])
    return _markdown(["Table", "Metric", "Ours", "Best peer", ""], rows)


def _field_scores() -> pd.DataFrame:
    rows = _read("field")
    scores = rows.pivot(index=["system", "budget"], columns="table", values="average_precision")
    scores["Mean"] = scores.mean(axis=1)
    return scores.sort_values("Mean", ascending=False)


def field() -> str:
    scores = _field_scores()
    worst = _read("field").groupby(["system", "budget"])[["seconds", "peak_mb"]].max()
    rows = [
        [system, str(budget), *map(_short, row), *(f"{v:,.0f}" for v in worst.loc[system, budget])]
        for (system, budget), row in scores.iterrows()
    ]
    return _markdown(["", "Budget, s", *scores.columns, "Longest, s", "Peak MB"], rows)


def pick() -> str:
    case = ["measure", "table", "draw", "classifier"]
    scores = _read("pick").pivot(index=case, columns="system", values="score")
    gains = scores.sub(scores.pop("none"), axis=0).groupby("measure").mean().T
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


TABLES = {table.__name__: table for table in (quality, margins, losses, field, pick, headline)}


def filled(page: str) -> str:
    def with_table(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{TABLES[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", with_table, page, flags=re.DOTALL)


def _plot() -> None:
    means = _quality_means().sort_index().drop(index="no_samplers", level="system")
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), MAIN_METRICS, strict=True):
        for system, points in means.groupby("system"):
            label = TITLES[system].replace("*", "")
            axes.plot(points["seconds"], points[name], marker="o", label=label)
        axes.set(xscale="log", xlabel="seconds a fit, as measured", ylabel=TITLES[name])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "quality.png", dpi=100)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
    _plot()
