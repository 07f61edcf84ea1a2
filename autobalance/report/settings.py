"""The words for what a sampler was tuned to, which claim no more than the trials showed."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from autobalance.decision.goal import PLAIN_METRICS
from autobalance.metrics.metrics import RANKING_METRICS
from autobalance.metrics.names import setting_title, settings_of, value_title
from autobalance.store.comparison_summary import ComparisonSummary
from autobalance.store.summary import Rows

_TRIALS_TO_TUNE = 10


def tuned_column(ranking: Rows, ranges: Rows) -> tuple[str, list[str]]:
    """A column's heading and a cell for each row of the ranking. `ranges` are good ranges."""
    are_tuned = [bool(settings_of(row)) and row["trials"] >= _TRIALS_TO_TUNE for row in ranking]
    if not any(are_tuned):
        return "Best tried", [setting_title(row) for row in ranking]
    return "Tuned to", [
        _tuned_to(row, ranges) if is_tuned else _best_tried(row)
        for row, is_tuned in zip(ranking, are_tuned, strict=True)
    ]


def compared_column(rows: Rows, summary: ComparisonSummary) -> tuple[str, list[str]]:
    """The same for rows of a comparison. Those of `best` do not count their trials."""
    counted = [{"trials": summary.n_trials} | row for row in rows]
    return tuned_column(counted, fold_ranges(summary.folds))


def fold_ranges(folds: Rows) -> Rows:
    """A comparison's ranges: from the lowest to the highest value that its outer folds picked."""
    picks: dict[tuple[str, str, str], list[Any]] = {}
    for fold in folds:
        for name, value in settings_of(fold).items():
            picks.setdefault((fold["table"], fold["sampler"], name), []).append(value)
    return [
        {"table": table, "sampler": sampler, "parameter": name, "is_any": False}
        | {"low": min(values), "high": max(values)}
        for (table, sampler, name), values in picks.items()
        if all(isinstance(value, Real) for value in values)
    ]


def trials_threshold(metric: str) -> str:
    """Where the trials' scores were taken, which is not at the final model's threshold."""
    if metric in RANKING_METRICS:
        return "which needs no threshold"
    if metric in PLAIN_METRICS:
        return "from each trial's own decisions"
    return "at each trial's own tuned threshold"


def _best_tried(row: Mapping[str, Any]) -> str:
    return f"best tried: {setting_title(row)}" if settings_of(row) else ""


def _tuned_to(row: Mapping[str, Any], ranges: Rows) -> str:
    """Describe a sampler's good settings, as in `k 9 to 15; r made no clear difference`."""
    own = {
        found["parameter"]: found
        for found in ranges
        if (found.get("table"), found["sampler"]) == (row.get("table"), row["sampler"])
    }
    settings = settings_of(row)
    matter = [name for name in settings if not own.get(name, {}).get("is_any")]
    if not matter:
        return "no setting made a clear difference"
    text = ", ".join(_range(name, settings[name], own.get(name)) for name in matter)
    if others := [name for name in settings if name not in matter]:
        text += f"; {' and '.join(others)} made no clear difference"
    return text


def _range(name: str, best: Any, found: Mapping[str, Any] | None) -> str:
    if found and found["low"] != found["high"] and not isinstance(best, str):
        return f"{name} {value_title(found['low'])} to {value_title(found['high'])}"
    return f"{name} = {value_title(best)}"
