"""Say in a few sentences which sampler a study chose, and whether it helped."""

from collections.abc import Mapping, Sequence
from typing import Any

from optuna.trial import FrozenTrial

from autobalance.comparison.ranking import BETTER, BETTER_IN_AUC
from autobalance.metrics.names import metric_title, setting_title, title, value_title
from autobalance.plugin.baselines import (
    alike,
    other_parameters,
    sampler_keys,
    with_a_sampler,
    without_sampler,
)
from autobalance.plugin.record import SCORES, merit_of, sampler_of, settings_of
from autobalance.spaces.space import NONE
from autobalance.store.summary import Rows

# If an interval allows a gain of this share of the score, it cannot show that nothing helped.
_NOTICEABLE_GAIN = 0.01


def verdict(
    trials: Sequence[FrozenTrial], ranking: Rows, chosen: FrozenTrial, is_applied: bool
) -> str:
    """Return the verdict on the `chosen` trial. `is_applied` says that the search goes on with it.

    It is about the chosen sampler or, if no resampling was chosen, about the best of the others.
    """
    sentences = [_choice(chosen, is_applied)]
    compared = [row for row in ranking if row["difference"] is not None]
    if sampler_of(chosen) != NONE:
        compared = [row for row in compared if row["sampler"] == sampler_of(chosen)]
    if not compared:
        return " ".join([*sentences, _cannot_tell(trials, chosen)])

    row = compared[0]
    by_number = {trial.number: trial for trial in trials}
    has_baseline = alike([chosen], without_sampler(trials))
    resampled = chosen if sampler_of(chosen) != NONE and has_baseline else by_number[row["trial"]]
    baseline = max(without_sampler(trials), key=merit_of)

    sentences.append(_comparison(row, baseline, is_chosen=sampler_of(chosen) != NONE))
    sentences.append(_recall_and_precision(baseline, resampled))
    if merit_of(chosen) < max(map(merit_of, trials)):
        sentences.append("Another trial scored higher on these folds.")
    if not has_baseline:
        sentences.append(
            f"These figures are from trial {resampled.number}, as the best trial has no baseline. "
            f"{_telling_trial(chosen)}"
        )
    return " ".join(sentences)


def _choice(chosen: FrozenTrial, is_applied: bool) -> str:
    if sampler_of(chosen) == NONE:
        if is_applied:
            return "No sampler is applied, so the rows stay unchanged."
        return "The best trial has no resampling."
    name = title(sampler_of(chosen))
    if settings := settings_of(chosen):
        name += f" ({setting_title({'settings': settings})})"
    return f"{_capitalized(name)} is applied." if is_applied else f"The best trial uses {name}."


def _comparison(row: Mapping[str, Any], baseline: FrozenTrial, is_chosen: bool) -> str:
    record = baseline.user_attrs[SCORES]
    name = title(row["sampler"])
    figures = _figures(row, record["metric"], "difference")
    if row["outcome"] == BETTER:
        return f"{_capitalized(name)} beats no resampling ({figures})."
    if row["outcome"] == BETTER_IN_AUC:
        gain = _figures(row, "roc_auc", "auc_difference")
        return (
            f"{_capitalized(name)} beats no resampling at ordering the rows ({gain}), but not "
            f"clearly in the metric ({figures})."
        )

    largest_gain = max(record["sign"] * row[end] for end in ("difference_low", "difference_high"))
    if largest_gain > _NOTICEABLE_GAIN * abs(record["scores"]["value"]):
        return f"The interval is too wide to tell {name} from no resampling ({figures})."
    standing = "tied with" if row["outcome"] == "tied" else "worse than"
    if is_chosen:
        return f"{_capitalized(name)} is {standing} no resampling ({figures})."
    return f"No sampler helped: the best, {name}, is {standing} no resampling ({figures})."


def _figures(row: Mapping[str, Any], metric: str, column: str) -> str:
    interval = f"{row[f'{column}_low']:+z.3f} to {row[f'{column}_high']:+z.3f}"
    return f"{metric_title(metric)} {row[column]:+z.3f}, interval {interval}"


def _recall_and_precision(baseline: FrozenTrial, resampled: FrozenTrial) -> str:
    recall, precision = (
        f"from {baseline.user_attrs[name]:.2f} to {resampled.user_attrs[name]:.2f}"
        for name in ("recall", "precision")
    )
    return f"With it, recall goes {recall}, and precision {precision}."


def _cannot_tell(trials: Sequence[FrozenTrial], chosen: FrozenTrial) -> str:
    start = "The study cannot tell whether resampling helps, as"
    if not with_a_sampler(trials):
        return f"{start} no trial with a sampler was completed."
    if sampler_of(chosen) == NONE:
        best = max(with_a_sampler(trials), key=merit_of)
        reason = "no sampler ran with the other parameters of the best trial with no resampling"
        return f"{start} {reason}. {_telling_trial(chosen, best)}"
    if alike([chosen], without_sampler(trials)):
        best = max(without_sampler(trials), key=merit_of)
        reason = f"it never ran with the other parameters of trial {best.number}"
        return f"{start} {reason}, which has no resampling. {_telling_trial(best, chosen)}"
    reason = "no resampling never ran with the same other parameters"
    return f"{start} {reason}. {_telling_trial(chosen)}"


def _telling_trial(model: FrozenTrial, resampled: FrozenTrial | None = None) -> str:
    """Name the trial that is missing: `model` without a sampler, or with that of `resampled`."""
    others = other_parameters(model)
    if resampled is None:
        sampler = dict.fromkeys(sampler_keys(model), NONE)
        can_be_drawn = all(NONE in getattr(model.distributions[k], "choices", ()) for k in sampler)
    else:
        not_its_own = other_parameters(resampled)
        sampler = {key: value for key, value in resampled.params.items() if key not in not_its_own}
        can_be_drawn = True
    if sampler and can_be_drawn:
        return f"One more trial would tell: study.enqueue_trial({sampler | others})."

    change = "without its sampler" if resampled is None else f"with {title(sampler_of(resampled))}"
    values = ", ".join(f"{key} = {value_title(value)}" for key, value in others.items())
    name = f"Trial {model.number} ({values})" if values else f"Trial {model.number}"
    return f"{name}, run {change}, would tell."


def _capitalized(text: str) -> str:
    """Start a sentence. The name of a class, such as `SMOTENC`, stays as it is."""
    return text[:1].upper() + text[1:]
