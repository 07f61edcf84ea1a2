"""The few settings that a search tries first.

They were chosen on the development tables, for SVM, KNN and LightGBM together. There, the best of
these few did better on new rows than the best of more, which mostly add luck.
"""

from collections.abc import Mapping
from typing import Any

from autobalance.plugin.candidates import Candidates
from autobalance.plugin.metric import Metric
from autobalance.spaces.space import NONE, Choice, Range

USUAL_BEST = "teacher_smote"
_TEACHER_FOR_DECISIONS = {"k": 100, "r": 2, "rare_bias": "f1", "spread": 0.0}
_TEACHER_FOR_SCORES = {"k": 100, "r": 2, "rare_bias": 0.9, "spread": 0.35}
# On a large table more rows than this only slow the classifier down.
_TEACHER_ROWS = 20_000
_TEACHER_PERCENT = 400

_OTHERS = {"k": 10, "r": 2, "alpha_enh": 0.5}
# How far the other samplers go towards even classes. The first share is the usual one.
_SHARES_OF_BALANCE = 0.5, 1, 0.2
_FEWEST_STARTS = 3


def starts_for(candidates: Candidates, metric: Metric) -> list[dict[str, Any]]:
    """Return the Optuna parameters of the first trials with a sampler, the most promising first.

    Each sampler gets one start. If that makes only a few, they are tried with other amounts too.
    """
    names = [name for name in candidates.samplers if name != NONE]
    names.sort(key=lambda name: name != USUAL_BEST)

    starts: list[dict[str, Any]] = []
    for share in _SHARES_OF_BALANCE:
        for name in names:
            wanted: Mapping[str, Any] = _OTHERS | {"N": int(share * candidates.balance)}
            if name == USUAL_BEST:
                wanted = _teacher_settings(metric, n_rows=sum(candidates.counts.values()))
            start = _nearest_start(candidates, name, wanted)
            if start not in starts:
                starts.append(start)
        if len(starts) >= _FEWEST_STARTS:
            break
    return starts


def _teacher_settings(metric: Metric, n_rows: int) -> dict[str, Any]:
    settings = _TEACHER_FOR_DECISIONS if metric.judges_decisions else _TEACHER_FOR_SCORES
    return {**settings, "N": min(_TEACHER_PERCENT, 100 * _TEACHER_ROWS // n_rows)}


def _nearest_start(candidates: Candidates, name: str, wanted: Mapping[str, Any]) -> dict[str, Any]:
    entry, balance = candidates.samplers[name], candidates.balance
    values = {key: _nearest(span, wanted.get(key), balance) for key, span in entry.search.items()}
    return Choice(entry, values, balance).keyed("sampler")


def _nearest(span: Range, wanted: Any, balance: int) -> Any:
    """Return the value of the range that is nearest to the wanted one, or else its middle."""
    if wanted is not None and span.holds(wanted, balance):
        return wanted
    if wanted is None or span.kind == "choice":
        return span.at(0.5, balance)
    low, high = span.bounds(balance)
    return min(max(wanted, low), high)
