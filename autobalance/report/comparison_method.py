"""The Method of a comparison in plain text, ready to be adapted for a paper."""

from collections.abc import Iterable

from autobalance.decision.goal import PLAIN_METRICS
from autobalance.metrics.names import metric_title, title
from autobalance.store.comparison_summary import GIVEN_SPLITS, ComparisonSummary
from autobalance.store.summary import Rows


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Join words as a sentence does, such as `a, b and c`."""
    *others, last = words
    if not others:
        return last
    return f"{', '.join(others)} {conjunction} {last}"


def method_paragraphs(summary: ComparisonSummary) -> list[str]:
    """Say how the tables were split, what was tuned and how, and how the samplers were tested."""
    if summary.is_outdated:
        return [_splitting(summary), _outdated_tuning(summary), _testing(summary)]
    return [
        _splitting(summary),
        _tuning(summary),
        _ranges(summary),
        _scoring(summary),
        _testing(summary),
    ]


def _splitting(summary: ComparisonSummary) -> str:
    sentences = [f"We used autobalance {summary.version}, with seed {summary.seed}."]
    tables_by_scheme: dict[str, list[str]] = {}
    for table, scheme in summary.schemes.items():
        tables_by_scheme.setdefault(scheme, []).append(table)
    if not tables_by_scheme:
        sentences.append(f"Each table was split into {summary.cv} outer folds.")
    for scheme, tables in tables_by_scheme.items():
        which = f" of {listed(tables)}" if len(tables_by_scheme) > 1 else ""
        sentences.append(f"The outer folds{which} came from {scheme}.")
    sentences.append("All samplers shared these folds.")
    if summary.repeats > 1:
        on = "the same folds" if summary.cv == GIVEN_SPLITS else "folds drawn anew"
        sentences.append(f"All was done {summary.repeats} times, with another seed and {on}.")
    return " ".join(sentences)


def _tuning(summary: ComparisonSummary) -> str:
    sentences = [
        f"On each outer training set, each sampler had up to {summary.n_trials} trials, which "
        "were scored by inner cross-validation with three folds (two for a class of two rows)."
    ]
    classifiers = [title(name) for name in summary.classifiers]
    has_tuned_classifier = any(row["role"] != "sampler" for row in summary.searched)
    if has_tuned_classifier or len(classifiers) > 1:
        sentences.append(
            f"The classifier ({listed(classifiers, 'or')}) was tuned first, without resampling "
            "and with the same number of trials: from fixed starting points, and then by Optuna's "
            "TPE. Each sampler was tuned with the winner, and its last trials tried its best "
            "setting with other classifier configurations from that search. So no resampling "
            "chose from every configuration that a sampler could use."
        )
    else:
        sentences.append(f"The classifier was {classifiers[0]}, which was not tuned.")

    tuned = [row for row in summary.folds if row["settings"]]
    if tuned:
        drawn = sum(row["optimizer_trials"] for row in tuned)
        total = sum(row["trials"] for row in tuned)
        sentences.append(
            "A sampler's first settings were spread over its ranges as a Latin hypercube. "
            f"Optuna's TPE then drew its settings, in {drawn:,} of these {total:,} trials."
        )
    return " ".join(sentences)


def _ranges(summary: ComparisonSummary) -> str:
    """Name every parameter that was tuned, with its range."""
    sentences = []
    for role in ("sampler", "classifier"):
        rows = [row for row in summary.searched if row["role"] == role]
        for entry in dict.fromkeys(row["entry"] for row in rows):
            own = [row for row in rows if row["entry"] == entry]
            sentences.append(f"For {title(entry)} we tuned {_parameters(own)}.")
    groups = [row["parameter"] for row in summary.searched if row["role"] == "encoding"]
    if groups:
        sentences.append(
            "With the classifier we also tuned whether to add these kinds of generated features, "
            f"on the tables that allow them: {listed(groups)}."
        )
    return " ".join(sentences) or "No sampler or classifier had a parameter to tune."


def _parameters(rows: Rows) -> str:
    """Write one entry's ranges, such as `k (from 2 to 15) and r (1 or 2)`."""
    ranges: dict[str, list[str]] = {}
    for row in rows:
        name = row["parameter"]
        if (row["role"], name) == ("classifier", "features"):
            name = "the scaling of the features"
        ranges.setdefault(name, []).append(row["values"])
    return listed(f"{name} ({', or '.join(values)})" for name, values in ranges.items())


def _scoring(summary: ComparisonSummary) -> str:
    metric = metric_title(summary.metric)
    if summary.metric in PLAIN_METRICS:
        choice = (
            f"The trial with the best inner {metric} was refitted on the outer training set, and "
            "scored by its own decisions on the held-out rows. As a baseline, “moving the "
            "threshold” uses no resampling, and a threshold tuned for F1 on the inner folds."
        )
    else:
        blend = " and log loss, in equal parts," if summary.metric != "roc_auc" else ""
        choice = (
            f"The best trial by inner {metric}{blend} was refitted on the outer training set, and "
            "scored on the held-out rows. Its calibration and its threshold were learned on the "
            "inner folds, so no resampling is also the threshold-only baseline."
        )
    return (
        f"{choice} Encoding, scaling and resampling were fitted on training rows only. "
        "A score is the mean over the outer folds."
    )


def _outdated_tuning(summary: ComparisonSummary) -> str:
    classifiers = f"the classifiers of the space “{summary.space}”"
    if summary.classifiers:
        classifiers = listed(map(title, summary.classifiers))
    ending = "calibrated, given a threshold, refitted, and scored"
    if summary.metric in PLAIN_METRICS:
        ending = "refitted, and scored by its own decisions"
    return (
        f"On each outer training set, each sampler had up to {summary.n_trials} trials under inner "
        f"cross-validation, with {classifiers}. That version drew the sampler's settings at random "
        "in at least the first ten trials. It also varied the classifier's parameters, its scaling "
        "and the generated features where the space allowed, and did not record them. "
        f"The best trial was {ending} on the held-out rows, which were then pooled."
    )


def _testing(summary: ComparisonSummary) -> str:
    sentences = [
        "Within a table, differences between samplers have 90% bootstrap intervals, with "
        "Bonferroni's correction."
    ]
    if summary.pairs:
        friedman = " with a Friedman test" if summary.friedman_p is not None else ""
        sentences.append(
            f"Across tables, samplers were compared by mean rank{friedman}, and in pairs by "
            "Wilcoxon signed-rank tests with Holm's correction at the 5% level."
        )
    if summary.pairs and summary.failures:
        sentences.append(
            "A sampler that could not run on a table ranks last there, and that table is left out "
            "of its pairwise tests."
        )
    return " ".join(sentences)
