"""The BDA-SMOTE paper's experiment on 36 KEEL tables, and the other samplers against SMOTE.

    python -m benchmarks.paper            measure what is missing, and print the tables
    python -m benchmarks.paper --report   only print the tables

Stratified 5-fold, columns standardised inside the training fold, samplers and classifiers at their
defaults (the forest has 50 trees), no threshold tuning. Each finished repeat of a table is appended
to `results/paper.csv`, so a run can be stopped and resumed; delete the file to measure afresh.
The table of ranks also goes into the docs.
"""

import argparse
import io
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, BorderlineSMOTE
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from autobalance import samplers
from autobalance.samplers._distance import nearest
from benchmarks import tables

RESULTS = Path(__file__).with_name("results") / "paper.csv"
PAGE = Path(__file__).parents[1] / "docs" / "samplers.md"
MARK = "<!-- written by benchmarks.paper -->"
COMPARED = ["none", "SMOTE", "ADASYN", "Borderline1", "GeometricSMOTE", "AdaNSMOTE", "BDASMOTE"]
RANKED = ["none", "SMOTE", "GeometricSMOTE", "BDASMOTE", "MGS", "TeacherSMOTE"]
RANKED_ON = ["KNN", "SVM", "RF", "LightGBM"]
SWEEP = ["BDASMOTE 0.1", "BDASMOTE 0.3", "BDASMOTE 0.5", "BDASMOTE", "BDASMOTE 1.0"]
FURTHER = [
    "MWMOTE",
    "KernelADASYN",
    "SMOTELOF",
    "NaNSMOTE",
    "DBSMOTE",
    "SMOTEIPF",
    "PolynomFitSMOTE",
    "ProWSyn",
]
SHORT_REPEATS = 1  # of the ranked and further samplers, and of the sweep beyond the named tables
NAMED_TABLES = ["wisconsin", "winequality-red-3_vs_5"]  # the two that the paper's text discusses
METRICS = ["accuracy", "recall", "f1", "label_auc", "score_auc", "average_precision"]
FACTS = ["failed", "noise_train", "noise_test", "p_boundary"]
KEYS = ["table", "repeat", "sampler", "classifier"]

Fold = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@cache
def load(table: str) -> tuple[np.ndarray, np.ndarray]:
    X, y = tables.load("keel36", table)
    return pd.get_dummies(X).to_numpy(dtype=float), y


def folds(table: str, repeat: int, *, scaled: bool = True) -> Iterator[Fold]:
    X, y = load(table)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=repeat).split(X, y):
        Z = StandardScaler().fit(X[train]).transform(X) if scaled else X
        yield Z[train], y[train], Z[test], y[test]


def make_sampler(name: str, seed: int) -> Any:
    kind, *alpha = name.split()
    if kind in ("ADASYN", "Borderline1"):
        return (ADASYN if kind == "ADASYN" else BorderlineSMOTE)(random_state=seed)
    own = {"alpha_enh": float(alpha[0])} if alpha else {}
    return getattr(samplers, kind)(random_state=seed, **own)


def resample(name: str, fold: Fold, seed: int) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """The training rows and facts about them. A sampler that cannot run leaves the fold as is."""
    X, y, X_test, y_test = fold
    if name == "none":
        return X, y, {"failed": 0}
    sampler = make_sampler(name, seed)
    try:
        X_new, y_new = sampler.fit_resample(X, y)
    except (ValueError, RuntimeError) as error:
        warnings.warn(f"{name}: {error}", stacklevel=1)
        return X, y, {"failed": 1}
    facts = {"failed": float(np.array_equal(y_new, y))}
    if name in COMPARED and len(X_new) > len(X):
        new = X_new[len(X) :: max(1, (len(X_new) - len(X)) // 200)]
        for key, rows, labels in (("noise_train", X, y), ("noise_test", X_test, y_test)):
            facts[key] = np.mean(labels[nearest(new, rows, 1, 2).indices] == 0)
    if hasattr(sampler, "p_boundary_"):
        facts["p_boundary"] = sampler.p_boundary_[1]
    return X_new, y_new, facts


def evaluate(classifier: str, fold: Fold, seed: int) -> dict[str, float]:
    X, y, X_test, y_test = fold
    if classifier == "SVM":
        scores = SVC().fit(X, y).decision_function(X_test)
    else:
        model = {
            "KNN": KNeighborsClassifier(),
            "RF": RandomForestClassifier(50, random_state=seed),
            "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
        }[classifier]
        scores = model.fit(X, y).predict_proba(X_test)[:, 1] - 0.5
    said, true = scores > 0, y_test == 1
    recall = said[true].mean()
    return {
        "accuracy": np.mean(said == true),
        "recall": recall,
        "f1": 2 * np.sum(said & true) / (said.sum() + true.sum()),
        "label_auc": (recall + 1 - said[~true].mean()) / 2,
        "score_auc": (1 + np.sign(scores[true, None] - scores[~true]).mean()) / 2,
        "average_precision": average_precision_score(y_test, scores),
    }


def measure(table: str, repeat: int, sampler: str, classifiers: list[str]) -> pd.DataFrame:
    """One row a classifier: means over the five folds, each resampled once."""
    rows = []
    for number, fold in enumerate(folds(table, repeat)):
        seed = 5 * repeat + number
        X, y, facts = resample(sampler, fold, seed)
        for name in classifiers:
            rows.append({"classifier": name, **evaluate(name, (X, y, *fold[2:]), seed), **facts})
    means = pd.DataFrame(rows).groupby("classifier", as_index=False).mean()
    means = means.assign(table=table, repeat=repeat, sampler=sampler)
    return means.reindex(columns=KEYS + METRICS + FACTS)


def plan(repeats: int, forest_repeats: int) -> Iterator[tuple[str, int, str, list[str]]]:
    for repeat in range(repeats):
        for table in tables.names("keel36"):
            for sampler in COMPARED:
                yield table, repeat, sampler, ["KNN", "SVM"] + ["RF"] * (repeat < forest_repeats)
            short = repeat < SHORT_REPEATS
            for sampler in SWEEP * (short or table in NAMED_TABLES) + FURTHER * short:
                yield table, repeat, sampler, ["KNN", "SVM"]
            for sampler in RANKED * short:
                yield table, repeat, sampler, RANKED_ON


def run(repeats: int, forest_repeats: int) -> None:
    RESULTS.parent.mkdir(exist_ok=True)
    if not RESULTS.exists():
        RESULTS.write_text(",".join(KEYS + METRICS + FACTS) + "\n")
    done = set(pd.read_csv(RESULTS)[KEYS].itertuples(index=False, name=None))
    for table, repeat, sampler, classifiers in plan(repeats, forest_repeats):
        if missing := [c for c in classifiers if (table, repeat, sampler, c) not in done]:
            rows = measure(table, repeat, sampler, missing)
            rows.to_csv(RESULTS, mode="a", header=False, index=False, float_format="%.4f")
            done.update((table, repeat, sampler, c) for c in missing)


def whole_repeats(results: pd.DataFrame) -> pd.DataFrame:
    """Without the repeat that a stopped run left unfinished, so that all means are paired."""
    compared = results["sampler"].isin(COMPARED)
    finished = compared.groupby([results["repeat"], results["classifier"]]).transform("sum")
    return results[finished == len(COMPARED) * len(tables.names("keel36"))]


def by_table(results: pd.DataFrame, sampler: str, *classifiers: str) -> pd.DataFrame:
    chosen = results[(results["sampler"] == sampler) & results["classifier"].isin(classifiers)]
    return chosen.groupby("table")[METRICS + FACTS].mean()


def paired(differences: pd.Series) -> str:
    """The mean over tables, with its 95% t interval."""
    half = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{differences.mean():+.3f} ± {half:.3f}"


def show(title: str, rows: dict[str, dict[str, Any]]) -> None:
    header = ["", *next(iter(rows.values()))]
    lines = [header, ["---"] * len(header)]
    for name, row in rows.items():
        lines.append([name, *(v if isinstance(v, str) else f"{v:.3f}" for v in row.values())])
    print(f"\n**{title}**\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


def report_comparison(results: pd.DataFrame) -> None:
    leads = {}
    for name in ("KNN", "SVM", "RF"):
        means = {sampler: by_table(results, sampler, name) for sampler in COMPARED}
        repeats = results[results["classifier"] == name]["repeat"].nunique()
        show(f"{name}, {repeats} x 5-fold", {s: dict(m[METRICS].mean()) for s, m in means.items()})
        for rival in ("none", "SMOTE"):
            lead = means["BDASMOTE"] - means[rival]
            leads[f"{rival}, {name}"] = {metric: paired(lead[metric]) for metric in METRICS[1:5]}
    show("BDASMOTE's lead over", dict(sorted(leads.items())))
    facts = {s: dict(by_table(results, s, "KNN")[FACTS[:3]].mean()) for s in COMPARED[1:]}
    show("Share of folds failed, and of new rows nearest to a majority row", facts)


def report_sweep(results: pd.DataFrame) -> None:
    for scope in (tables.names("keel36"), *([table] for table in NAMED_TABLES)):
        part = results if len(scope) == 1 else results[results["repeat"] < SHORT_REPEATS]
        rows = {}
        for sampler in SWEEP:
            knn, svm = (by_table(part, sampler, c).loc[scope].mean() for c in ("KNN", "SVM"))
            rows[str(make_sampler(sampler, 0).alpha_enh)] = {
                "Ps": knn["p_boundary"],
                "KNN label_auc": knn["label_auc"],
                **{f"SVM {metric}": svm[metric] for metric in ("label_auc", "recall", "f1")},
            }
        where = scope[0] if len(scope) == 1 else "all tables"
        show(f"alpha_enh on {where}, {part['repeat'].nunique()} x 5-fold", rows)


def report_further(results: pd.DataFrame) -> None:
    results = results[results["repeat"] < SHORT_REPEATS]
    rows = {}
    for sampler in ["none", "GeometricSMOTE", "AdaNSMOTE", "BDASMOTE", *FURTHER]:
        rows[sampler] = {
            f"{name} {metric}": paired(
                (by_table(results, sampler, name) - by_table(results, "SMOTE", name))[metric]
            )
            for name in ("KNN", "SVM")
            for metric in ("score_auc", "average_precision")
        } | {"failed": by_table(results, sampler, "KNN")["failed"].mean()}
    show(f"Lead over SMOTE, {SHORT_REPEATS} x 5-fold", rows)


def report_ranks(results: pd.DataFrame) -> None:
    """Ranks and tests take each table's mean over the classifiers, so tables are the units."""
    results = results[results["repeat"] < SHORT_REPEATS]
    rows: dict[str, dict[str, Any]] = {sampler: {} for sampler in RANKED}
    for sampler, name in product(RANKED, RANKED_ON):
        means = by_table(results, sampler, name).mean()
        rows[sampler][name] = f"{means['f1']:.3f}/{means['score_auc']:.3f}".replace("0.", ".")
    friedman = []
    for title, metric in (("F1", "f1"), ("AUC", "score_auc")):
        scores = pd.DataFrame({s: by_table(results, s, *RANKED_ON)[metric] for s in RANKED})
        friedman.append(f"{stats.friedmanchisquare(*scores.T.to_numpy()).pvalue:.1g} for {title}")
        for sampler, rank in scores.rank(axis=1, ascending=False).mean().items():
            rows[sampler][f"{title} rank (p)"] = f"{rank:.1f}"
            if sampler != "SMOTE":
                p = stats.wilcoxon(scores[sampler], scores["SMOTE"]).pvalue * (len(RANKED) - 1)
                rows[sampler][f"{title} rank (p)"] += f" ({min(p, 1):.1g})"
    show(f"Mean F1/AUC. Friedman's p is {' and '.join(friedman)}", rows)


def report_p_init() -> None:
    def mean_p_init(table: str, scaled: bool) -> float:
        parts = (fold[:2] for repeat in range(10) for fold in folds(table, repeat, scaled=scaled))
        return float(np.mean([samplers.BDASMOTE().fit(X, y).p_init_[1] for X, y in parts]))

    rows = {
        table: {"unscaled": mean_p_init(table, False), "standardised": mean_p_init(table, True)}
        for table in NAMED_TABLES
    }
    show("Pinit over 10 x 5 training folds; the paper has about 0.05 and 0.85", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--forest-repeats", type=int, default=10, help="the forest is the slowest")
    parser.add_argument("--report", action="store_true", help="write the tables without measuring")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if not arguments.report:
            run(arguments.repeats, arguments.forest_repeats)
        results = whole_repeats(pd.read_csv(RESULTS))
        report_comparison(results)
        report_sweep(results)
        report_p_init()
        report_further(results)
    with redirect_stdout(io.StringIO()) as text:
        report_ranks(pd.read_csv(RESULTS))
    print(text.getvalue())
    before, _, after = PAGE.read_text(encoding="utf-8").split(MARK)
    PAGE.write_text(f"{before}{MARK}\n{text.getvalue()}\n{MARK}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
