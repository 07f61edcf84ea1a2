"""The lines of Python that rebuild a search's best trial."""

import json
import math
from typing import Any

from autobalance.encoding.table import RAW
from autobalance.spaces.space import ENCODING
from autobalance.store.summary import Summary
from autobalance.store.writing import json_text

_OF_THE_CLASSIFIER = "classifier."


def recipe(summary: Summary) -> str:
    """Code for the table `X` and the labels `y`, which leaves a fitted `pipeline`."""
    best, params = summary.findings.best_trial, summary.findings.best_params
    feature_groups = [name for name, is_on in _prefixed(params, ENCODING).items() if is_on]
    names = {"sampler": best.sampler, "classifier": best.classifier}
    lines = [
        "from optuna.trial import FixedTrial",
        "from autobalance import suggest_pipeline",
        *["from autobalance.spaces.build import with_raw_categories"] * (RAW in feature_groups),
        "",
        _sampler_line(summary),
        _classifier_line(summary),
        f"space = {{'samplers': {{{best.sampler!r}: sampler}}, "
        f"'classifiers': {{{best.classifier!r}: classifier}}}}",
        f"trial = FixedTrial({names!r})",
        f"pipeline = suggest_pipeline(trial, X, y, space=space, "
        f"random_state={summary.about.search.seed})",
    ]
    if feature_groups:
        lines.append(
            f"pipeline.set_params(encoder__feature_groups={feature_groups!r})  # derived columns"
        )
    if RAW in feature_groups:
        lines.append("pipeline.set_params(classifier=with_raw_categories(pipeline[-1], y))")
    return "\n".join([*lines, "pipeline.fit(X, y)"])


def _prefixed(params: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}


def _sampler_line(summary: Summary) -> str:
    params = summary.findings.best_params
    entry = summary.about.search.space_source["samplers"][params["sampler"]]
    if "estimator" in entry:
        return _given_line("sampler", "your_sampler", entry)
    own = {k: v for k, v in params.items() if "." not in k and k not in ("sampler", "classifier")}
    return f"sampler = {_literal(_fixed_at(entry, own))}"


def _classifier_line(summary: Summary) -> str:
    best = summary.findings.best_trial
    entry = summary.about.search.space_source["classifiers"][best.classifier]
    if "estimator" in entry:
        return _given_line("classifier", "estimator", entry)
    values = _prefixed(summary.findings.best_params, _OF_THE_CLASSIFIER)
    if rounds := best.selection_scores.get("rounds"):
        values["n_estimators"] = int(rounds)
    return f"classifier = {_literal(_fixed_at(entry, values))}"


def _given_line(role: str, variable: str, entry: dict[str, Any]) -> str:
    given = " ".join(str(entry["estimator"]).split())
    monotone = f", 'monotone': {entry['monotone']!r}" if "monotone" in entry else ""
    return f"{role} = {{'estimator': {variable}{monotone}}}  # the one that you gave: {given}"


def _fixed_at(entry: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """A space's entry with nothing left to search, as `summary.json` would hold it."""
    parts = {"class": entry.get("class"), "fixed": {**entry.get("fixed", {}), **values}}
    parts |= {key: entry.get(key) for key in ("monotone", "interactions")}
    return json.loads(json_text({name: part for name, part in parts.items() if part}))


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    is_endless = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_endless else repr(value)
