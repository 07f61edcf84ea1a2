"""`autobalance threshold`"""

from typing import Annotated

import typer

from autobalance.cli import options


def threshold(
    folder: options.Folder,
    value: Annotated[float | None, typer.Argument(help="A probability from 0 to 1.")] = None,
    min_precision: options.MinPrecision = None,
    min_recall: options.MinRecall = None,
    costs: options.Costs = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
) -> None:
    """Move a saved model's threshold without refitting.

    The report and MLflow follow.
    """
    from autobalance.cli import output
    from autobalance.outputs.destination import Destination
    from autobalance.outputs.views import republish
    from autobalance.store.result import load_result

    result = load_result(folder).at(
        threshold=value,
        min_precision=min_precision,
        min_recall=min_recall,
        costs=options.parse_costs(costs),
    )
    for caution in republish(result, Destination(folder.resolve(), tracking_uri, experiment)):
        output.warn(caution)
    if unmet := result.summary.assessment.unmet_floor:
        output.warn(unmet)
    print(f"The threshold is now {result.summary.assessment.threshold:.3g}.\n")
    output.print_estimate(result.summary)
