"""`autobalance threshold`"""

from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options

if TYPE_CHECKING:
    from autobalance.decision.rule import Rule
    from autobalance.store.result import Result

_POINTS_SHOWN = 15


def threshold(
    folder: options.Folder,
    value: Annotated[
        float | None, typer.Argument(help="The probability from which to flag a row, 0 to 1.")
    ] = None,
    min_precision: options.MinPrecision = None,
    min_recall: options.MinRecall = None,
    costs: options.Costs = None,
    max_flagged: options.MaxFlagged = None,
    confidence: options.Confidence = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
) -> None:
    """List a saved model's possible thresholds, or set another without refitting.

    With no value and no goal, it only lists them. Otherwise it updates the model, its report
    and MLflow.
    """
    from autobalance.cli import output
    from autobalance.decision.assessment import cautions
    from autobalance.store.destination import Destination
    from autobalance.store.result import load_result

    result = load_result(folder)
    point = {
        "threshold": value,
        "min_precision": min_precision,
        "min_recall": min_recall,
        "costs": options.parse_costs(costs),
        "max_flagged": max_flagged,
        "confidence": confidence,
    }
    if all(given is None for given in point.values()):
        _print_points(result)
        return
    from autobalance.tracking.republish import republish

    result = result.at(**point)
    for caution in republish(result, Destination(folder.resolve(), tracking_uri, experiment)):
        output.warn(caution)
    for caution in cautions(result.summary.assessment):
        output.warn(caution)
    print(f"{_describe(result.predictor.rule)}\n")
    output.print_estimate(result.summary)


def _print_points(result: "Result") -> None:
    """Print evenly spaced thresholds with their results, the one in use among them."""
    from autobalance.cli.output import print_table
    from autobalance.metrics.names import metric_title

    points = result.operating_points().dropna(axis="columns", how="all")
    cuts = points.iloc[:, 0]
    in_use = (cuts - result.predictor.rule.cut).abs().idxmin()
    step = len(points) // _POINTS_SHOWN + 1
    lines = []
    for position, cut, flagged, *metrics in points.itertuples():
        if (position - in_use) % step == 0:
            mark = "in use" if position == in_use else ""
            lines.append([f"{cut:.4g}", f"{flagged:.2%}", *metrics, mark])
    print_table([*map(metric_title, points.columns), ""], lines)
    print("\nOn the validation rows. Nothing has changed: give a value or a limit to move it.")


def _describe(rule: "Rule") -> str:
    """Say how rows are decided from now on."""
    if rule.threshold is not None:
        return f"The threshold is now {rule.threshold:.3g}."
    if rule.costs is not None:
        return f"A row is now flagged if that is expected to save at least {rule.min_saving:,.6g}."
    return "The classes are now weighed to suit the floors."
