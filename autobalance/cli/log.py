"""`autobalance log`"""

import typer

from autobalance.cli import options


def log(
    folder: options.Folder,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    register: options.Register = None,
) -> None:
    """Send a finished search to MLflow: after an outage, or to another store."""
    from autobalance.cli import output
    from autobalance.store.destination import Destination
    from autobalance.tracking.republish import send_again

    destination = Destination(folder.resolve(), tracking_uri, experiment, register=register)
    model_uri, cautions = send_again(destination)
    for caution in cautions:
        output.warn(caution)
    if cautions:
        raise typer.Exit(1)
    print(f"MLflow: {model_uri}")
