"""Turn an Optuna trial into an MLflow run. Searches and users' own studies both come here."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from optuna.trial import FrozenTrial

from autobalance.tracking.entries import NAME_LENGTH, Child, RunEntry, milliseconds

# MLflow has no status for a trial that was pruned or skipped, and KILLED is the nearest.
_STATUS = {"COMPLETE": "FINISHED", "FAIL": "FAILED"}
_RESERVED_PREFIXES = "mlflow.", "autobalance."
_RESERVED_NAMES = "value", "state"


def trial_run(
    trial: FrozenTrial, metric_names: Sequence[str] = (), state: str | None = None
) -> Child:
    """Describe the child run of a finished trial.

    The trial's values and numeric user attributes become metrics, and its text attributes tags.
    The attribute `sampler_params`, a dict, gives the sampler's name and settings. A user's name
    that would clash with one of ours gets the prefix `user.`.

    `metric_names` are the names of the study's objectives. `state` replaces Optuna's state.
    """
    state = state or trial.state.name
    params = _params(trial)
    entry = RunEntry(params, _metrics(trial, metric_names), {**_tags(trial), "state": state})
    ended = milliseconds(trial.datetime_complete)
    began = min(milliseconds(trial.datetime_start), ended)
    name = _run_name(trial.number, params, state)
    return Child(str(trial.number), name, _STATUS.get(state, "KILLED"), entry, began, ended)


def value_names(count: int) -> list[str]:
    """Name the metrics that hold the values of a study with `count` objectives."""
    if count == 1:
        return ["value"]
    return [f"value_{position}" for position in range(count)]


def _run_name(number: int, params: dict[str, Any], state: str) -> str:
    """Give a name such as `12 smote + logistic (pruned)`."""
    chosen = [str(params[role]) for role in ("sampler", "classifier") if role in params]
    name = f"{number} {' + '.join(chosen)}" if chosen else f"trial {number}"
    name = name[:NAME_LENGTH]
    if state == "COMPLETE":
        return name
    ending = "failed" if state == "FAIL" else state.lower()
    return f"{name} ({ending})"


def _params(trial: FrozenTrial) -> dict[str, Any]:
    """Flatten the parameters: `smote.k` becomes `k`, and `logistic.C` becomes `classifier.C`."""
    sampler_params = trial.user_attrs.get("sampler_params", {})
    sampler = sampler_params.get("sampler", trial.params.get("sampler"))
    classifier = trial.params.get("classifier")
    params = dict(sampler_params)
    for key, value in trial.params.items():
        owner, _, name = key.partition(".")
        is_users_name = name in trial.params and name not in sampler_params
        if name and owner == classifier:
            params[f"classifier.{name}"] = value
        elif name and owner == sampler and not is_users_name:
            params.setdefault(name, value)
        elif sampler_params.get(key, value) != value:
            params[f"user.{key}"] = value
        else:
            params[key] = value
    return params


def _metrics(trial: FrozenTrial, metric_names: Sequence[str]) -> dict[str, float]:
    values = trial.values or []
    metrics = dict(zip(metric_names, values, strict=False))
    metrics.update(zip(value_names(len(values)), values, strict=True))
    for name, value in trial.user_attrs.items():
        if isinstance(value, Real):
            clashes = _is_reserved(name) or (name in metrics and metrics[name] != value)
            metrics[f"user.{name}" if clashes else name] = float(value)
    return metrics


def _tags(trial: FrozenTrial) -> dict[str, str]:
    tags = {}
    for name, value in trial.user_attrs.items():
        if isinstance(value, str):
            tags[f"user.{name}" if _is_reserved(name) else name] = value
    return tags


def _is_reserved(name: str) -> bool:
    return name in _RESERVED_NAMES or name.startswith(_RESERVED_PREFIXES)
