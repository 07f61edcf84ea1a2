"""Say in one sentence whether resampling helped."""

from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.comparison.ranking import BETTER, BETTER_IN_AUC
from autobalance.metrics.names import metric_title, title
from autobalance.search.trial import Trial
from autobalance.spaces.space import NONE


def _figures(row: Mapping[str, Any], metric: str, name: str = "difference") -> str:
    ends = f"{row[f'{name}_low']:+.3f} to {row[f'{name}_high']:+.3f}"
    return f"{metric_title(metric)} {row[name]:+.3f}, interval {ends}"


def verdict(
    ranking: Sequence[Mapping[str, Any]], metric: str, members: Sequence[tuple[Trial, float]] = ()
) -> str:
    """`members` are the final model's trials with their weights, heaviest first."""
    others = [row for row in ranking if row["difference"] is not None]
    if not others:
        return (
            "Whether resampling helps is unknown: no sampler was compared with no resampling on "
            "equal terms, which takes more trials, or a space with both."
        )
    best = min(others, key=lambda row: (row["outcome"] != BETTER, row["outcome"] != BETTER_IN_AUC))
    name, figures = (
        f"{title(best['sampler'])} with {title(best['classifier'])}",
        _figures(best, metric),
    )
    if best["outcome"] == BETTER:
        sentence = f"{name} beats no resampling: {figures}."
    elif best["outcome"] == BETTER_IN_AUC:
        sentence = (
            f"{name} beats no resampling at ordering the rows "
            f"({_figures(best, 'roc_auc', 'auc_difference')}), though not clearly in {figures}."
        )
    elif ranking[0]["sampler"] != NONE:
        sentence = f"{name} leads, but is tied with no resampling: {figures}."
    else:
        standing = "tied with" if best["outcome"] == "tied" else "worse than"
        sentence = f"No sampler helped: the best, {name}, is {standing} no resampling: {figures}."
    return f"{sentence[0].upper()}{sentence[1:-1]}{_about_the_model(best, members)}."


def _about_the_model(best: Mapping[str, Any], members: Sequence[tuple[Trial, float]]) -> str:
    """Why the final model is not what the verdict would lead a reader to expect, if it is not."""
    if not members:
        return ""
    used = [trial.candidate.sampler.name for trial, _ in members]
    leader = members[0][0].candidate
    if best["outcome"] in (BETTER, BETTER_IN_AUC):
        if best["sampler"] in used:
            return ""
        if len(members) > 1:
            return "; the final model does not use it, as other trials made a better ensemble"
        rival = f"{title(leader.sampler.name)} with {title(leader.classifier.name)}"
        return f"; the final model does not use it, as {rival} did better over all the trials"
    share = sum(weight for trial, weight in members if trial.candidate.sampler.name != NONE)
    if not share:
        return ""
    if len(members) > 1:
        return f"; members with a sampler still carry {share:.0%} of the final model, for variety"
    return f"; the final model still uses {title(used[0])}, whose lead may be chance"
