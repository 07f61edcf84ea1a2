"""`autobalance threshold`"""

from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options

if TYPE_CHECKING:
    from autobalance.decision.rule import Rule


def threshold(
    folder: options.Folder,
    value: Annotated[float | None, typer.Argument(help="A probability from 0 to 1.")] = None,
    min_precision: options.MinPrecision = None,
    min_recall: options.MinRecall = None,
    costs: options.Costs = None,
    max_flagged: options.MaxFlagged = None,
    confidence: options.Confidence = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
) -> None:
    """Move a saved model's threshold without refitting.

    The report and MLflow follow.
    """
    from autobalance.cli import output
    from autobalance.decision.assessment import cautions
    from autobalance.store.destination import Destination
    from autobalance.store.result import load_result
    from autobalance.tracking.republish import republish

    result = load_result(folder).at(
        threshold=value,
        min_precision=min_precision,
        min_recall=min_recall,
        costs=options.parse_costs(costs),
        max_flagged=max_flagged,
        confidence=confidence,
    )
    for caution in republish(result, Destination(folder.resolve(), tracking_uri, experiment)):
        output.warn(caution)
    for caution in cautions(result.summary.assessment):
        output.warn(caution)
    print(f"{_describe(result.predictor.rule)}\n")
    output.print_estimate(result.summary)


def _describe(rule: "Rule") -> str:
    if rule.threshold is not None:
        return f"The threshold is now {rule.threshold:.3g}."
    if rule.costs is not None:
        return f"A row is now flagged if that is expected to save at least {rule.min_saving:,.6g}."
    return "The classes are now weighed to suit the floors."
