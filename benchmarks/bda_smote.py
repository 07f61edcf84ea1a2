"""Does tuning help BDA-SMOTE, and does it then beat tuned SMOTE? On 36 KEEL tables.

    python -m benchmarks.bda_smote

`compare` runs with its defaults: it tunes each sampler for F1 at 0.5 with ten trials inside each of
three outer folds, and scores it on the held-out rows. KNN and the SVM stay at scikit-learn's
defaults. The paper's settings are k = 5, r = 2, alpha_enh = 0.7 and as many new rows as even the
classes. A stopped run resumes from `results/bda_smote.jsonl`. At the end, the figures of
`docs/compare.md` are printed.
"""

import time
import warnings
from functools import partial
from itertools import product

import pandas as pd
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from autobalance import compare
from autobalance.spaces.parse import load_space
from benchmarks import tables
from benchmarks.paper import paired, show
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "bda_smote.jsonl"
CLASSIFIERS = {"KNN": KNeighborsClassifier, "SVM": SVC}
METRICS = ["f1", "recall", "precision", "roc_auc"]
TUNED = ["k", "N", "r", "alpha_enh"]
TITLES = {
    "none": "no resampling",
    "threshold_only": "moving the threshold",
    "smote_paper": "SMOTE, paper's settings",
    "smote": "SMOTE, tuned",
    "bda_smote_paper": "BDA-SMOTE, paper's settings",
    "bda_smote": "BDA-SMOTE, tuned",
}


def space() -> dict:
    """The preset `paper`, with each of the two samplers once more at the paper's settings."""
    preset = load_space("paper").source
    samplers = dict(preset["samplers"])
    for name, own in {"smote": {}, "bda_smote": {"alpha_enh": 0.7}}.items():
        fixed = {"k": 5, "r": 2, **own}
        samplers[f"{name}_paper"] = {"class": samplers[name]["class"], "fixed": fixed}
    return {**preset, "samplers": samplers}


def one_case(table: str, classifier: str) -> dict[str, float]:
    started = time.process_time()
    scores = compare(
        tables.load("keel36", table),
        space=space(),
        samplers=["smote_paper", "smote", "bda_smote_paper", "bda_smote"],
        classifiers=[CLASSIFIERS[classifier]()],
        metric="f1_at_half",
    ).scores
    cells = scores.set_index("sampler")[METRICS + TUNED].stack().dropna()
    found = {f"{sampler}.{name}": value for (sampler, name), value in cells.items()}
    return found | {"seconds": time.process_time() - started}


def report(results: pd.DataFrame) -> None:
    means = {}
    leads = {}
    for classifier, rows in results.groupby("classifier"):
        for sampler, title in TITLES.items():
            means[f"{classifier}: {title}"] = {m: rows[f"{sampler}.{m}"].mean() for m in METRICS}
        for rival in ("smote", "bda_smote_paper", "smote_paper", "threshold_only", "none"):
            gaps = {m: rows[f"bda_smote.{m}"] - rows[f"{rival}.{m}"] for m in METRICS}
            leads[f"{classifier}: {TITLES[rival]}"] = {
                **{name: paired(gaps[name]) for name in ("f1", "recall", "roc_auc")},
                "f1 wins, losses": f"{(gaps['f1'] > 0).sum()}, {(gaps['f1'] < 0).sum()}",
                "Wilcoxon p": f"{stats.wilcoxon(gaps['f1']).pvalue:.2g}",
            }
    show(f"Means over {results['table'].nunique()} tables", means)
    show("Tuned BDA-SMOTE's lead over", leads)
    show(
        "BDA-SMOTE's tuned values: the median over the tables, and their middle half",
        {
            str(classifier): {name: _quartiles(rows[f"bda_smote.{name}"]) for name in TUNED}
            for classifier, rows in results.groupby("classifier")
        },
    )
    print(f"\n{results['seconds'].sum() / 60:.1f} CPU minutes")


def _quartiles(values: pd.Series) -> str:
    low, middle, high = values.round(2).quantile([0.25, 0.5, 0.75], interpolation="nearest")
    return f"{middle:g} ({low:g} to {high:g})"


def main() -> None:
    warnings.simplefilter("ignore")
    for table, classifier in product(tables.names("keel36"), CLASSIFIERS):
        key = {"table": table, "classifier": classifier}
        measure_once(RESULTS, key, partial(one_case, **key))
    report(pd.read_json(RESULTS, lines=True))


if __name__ == "__main__":
    main()
