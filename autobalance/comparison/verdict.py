"""Say in plain words whether resampling helped, and what the final model is made of."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.comparison.ranking import BETTER, BETTER_IN_AUC, THRESHOLD_ONLY
from autobalance.metrics.names import metric_title, title
from autobalance.spaces.space import CLASS_WEIGHT, NONE
from autobalance.store.summary import Compaction

Row = Mapping[str, Any]

# A gain matters from this share of the score without resampling.
_GAIN_THAT_MATTERS = 0.02


def best_sampler(ranking: Sequence[Row]) -> Row | None:
    """The row of the sampler that the verdict is about: the first that helped, or the first."""
    rows = _compared(ranking)
    rows.sort(key=lambda row: (row["outcome"] != BETTER, row["outcome"] != BETTER_IN_AUC))
    return rows[0] if rows else None


def _compared(ranking: Sequence[Row]) -> list[Row]:
    samplers = [row for row in ranking if row["sampler"] != THRESHOLD_ONLY]
    return [row for row in samplers if row["difference"] is not None]


def verdict(ranking: Sequence[Row], metric: str, sign: int = 1) -> str:
    """Say whether a sampler beats no resampling. `sign` is -1 for a metric that should be low."""
    best = best_sampler(ranking)
    if best is None:
        return "Whether resampling helps is unknown, as no sampler was compared with no resampling."

    name = title(best["sampler"])
    if best["classifier"]:
        name += f" with {title(best['classifier'])}"
    figures = _figures(best, metric, "difference")
    if best["outcome"] == BETTER:
        sentence = f"{name} beats no resampling ({figures})"
    elif best["outcome"] == BETTER_IN_AUC:
        gain = _figures(best, "roc_auc", "auc_difference")
        sentence = f"{name} beats no resampling at ordering the rows ({gain}), "
        sentence += f"but not clearly in {metric_title(metric)}"
    elif _may_hide_a_gain(ranking, sign):
        sentence = f"These rows cannot tell whether resampling helps. The best sampler is {name}, "
        sentence += f"and its difference from no resampling is too uncertain ({figures})"
    else:
        standing = "tied with" if best["outcome"] == "tied" else "worse than"
        some = " of those compared" if _has_gaps(ranking) else ""
        sentence = f"No sampler helped: the best{some}, {name}, is {standing} no resampling"
        sentence += f" ({figures})"

    for row in ranking:
        if row["sampler"] == THRESHOLD_ONLY and row["difference"] is not None:
            sentence += f", and moving the threshold instead gives {row['difference']:+.3f}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _may_hide_a_gain(ranking: Sequence[Row], sign: int) -> bool:
    """Whether any sampler's interval reaches a gain that would matter."""
    baseline = next(row["score"] for row in ranking if row["sampler"] == NONE)
    hopeful_end = "difference_high" if sign > 0 else "difference_low"
    largest = max(sign * row[hopeful_end] for row in _compared(ranking))
    return largest > _GAIN_THAT_MATTERS * abs(baseline)


def _has_gaps(ranking: Sequence[Row]) -> bool:
    return any(row["outcome"] == "not compared" for row in ranking)


def _figures(row: Row, metric: str, name: str) -> str:
    ends = f"{row[f'{name}_low']:+.3f} to {row[f'{name}_high']:+.3f}"
    return f"{metric_title(metric)} {row[name]:+.3f}, interval {ends}"


def what_ships(members: Sequence[Row], compact: Compaction | None = None) -> str:
    """Say what the final model is, and whether a sampler is in it."""
    if len(members) == 1:
        (member,) = members
        model = f"{title(member['classifier'])} {_treatment(member['sampler'])}"
    else:
        model = f"an ensemble of {len(members)} pipelines, {_samplers_among(members)}"
    if compact is not None and compact.synthetic_rows is not None:
        return f"The model is one LightGBM, taught by {model}."
    return f"The model is {model}."


def _treatment(sampler: str) -> str:
    if sampler == NONE:
        return "without a sampler"
    if sampler == CLASS_WEIGHT:
        return "with class weights and no sampler"
    return f"with {title(sampler)}"


def _samplers_among(members: Sequence[Row]) -> str:
    shares: dict[str, float] = defaultdict(float)
    for member in members:
        if member["sampler"] not in (NONE, CLASS_WEIGHT):
            shares[member["sampler"]] += member["weight"]
    if not shares:
        return "none of which uses a sampler"
    names = " or ".join(title(name) for name in sorted(shares, key=lambda name: -shares[name]))
    return f"in which those with {names} have {sum(shares.values()):.0%} of the weight"
