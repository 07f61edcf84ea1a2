"""Tune and rank samplers for an SVM, on three generated tables with ever rarer positives."""

from sklearn.datasets import make_classification
from sklearn.svm import SVC

from autobalance import compare

tables = {
    f"{share:.0%} positive": make_classification(400, 8, weights=[1 - share], random_state=0)
    for share in (0.2, 0.1, 0.05)
}
result = compare(
    tables,
    samplers=["smote", "bda_smote"],
    classifiers=[SVC()],
    metric="f1_at_half",
    n_trials=3,
    cv=2,
    output_dir="runs/compare_samplers",
)
print(result.verdict)
print(result.ranks.round(3).to_string(index=False))
print(result.best[["table", "sampler", "k", "N", "r", "alpha_enh"]].to_string(index=False))
