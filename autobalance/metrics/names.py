"""How samplers, classifiers and metrics are written in a sentence."""

from collections.abc import Mapping
from typing import Any

from autobalance.metrics.definitions import DEFINITIONS

_TITLES = {
    "none": "no resampling",
    "threshold_only": "moving the threshold",
    "class_weight": "class weighting",
    "duplicate": "duplication",
    "undersample": "undersampling",
    "smote": "SMOTE",
    "bda_smote": "BDA-SMOTE",
    "adan_smote": "AdaN-SMOTE",
    "geometric_smote": "G-SMOTE",
    "borderline1": "Borderline-SMOTE 1",
    "borderline2": "Borderline-SMOTE 2",
    "adasyn": "ADASYN",
    "svm_smote": "SVM-SMOTE",
    "kmeans_smote": "KMeans-SMOTE",
    "smote_tomek": "SMOTE-Tomek",
    "smote_enn": "SMOTE-ENN",
    "mwmote": "MWMOTE",
    "kernel_adasyn": "KernelADASYN",
    "smote_lof": "SMOTE-LOF",
    "nan_smote": "NaNSMOTE",
    "dbsmote": "DBSMOTE",
    "smote_ipf": "SMOTE-IPF",
    "polynom_fit_smote": "polynom-fit-SMOTE",
    "prowsyn": "ProWSyn",
    "mgs": "MGS",
    "teacher_smote": "TeacherSMOTE",
    "lightgbm": "LightGBM",
    "logistic": "logistic regression",
    "random_forest": "random forest",
    "extra_trees": "extra trees",
    "fourier": "Fourier features",
    "additive": "additive boosting",
    "xgboost": "XGBoost",
    "catboost": "CatBoost",
    "svm": "SVM",
    "knn": "KNN",
    "mlp": "MLP",
    "qda": "QDA",
}


def title(entry: str) -> str:
    return _TITLES.get(entry, entry)


def value_title(value: Any) -> str:
    """A parameter's value, with three digits unless it is a whole number."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.3g}"


def settings_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """A sampler's values, from a row of a ranking or from a trial's parameters."""
    known = {name: row.get(name) for name in ("k", "N", "r", "alpha_enh")}
    values = row.get("settings") or known
    return {name: value for name, value in values.items() if value is not None}


def setting_title(row: Mapping[str, Any]) -> str:
    """Such as `k = 5, N = 300`."""
    return ", ".join(f"{name} = {value_title(value)}" for name, value in settings_of(row).items())


def metric_title(metric: str) -> str:
    if metric in DEFINITIONS:
        return DEFINITIONS[metric].title
    return metric.replace("_", " ")
