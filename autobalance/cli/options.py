"""Options that several commands share."""

import csv
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from autobalance.errors import InputError


def _in(panel: str, text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=panel, **more)


Folder = Annotated[Path, Argument(help="The output folder of a search.", metavar="DIR")]
Target = Annotated[str, Option(help="The column to predict.", metavar="COL")]
Out = Annotated[Path, Option(help="The output folder. Use it again to resume.", metavar="DIR")]
Space = Annotated[str, Option(help="A preset (see `autobalance spaces`) or a TOML file.")]
Samplers = Annotated[str | None, Option(help="Only these samplers of the space.", metavar="A,B")]
Classifiers = Annotated[str | None, Option(help="Only these classifiers.", metavar="A,B")]
Seed = Annotated[int, Option(help="The one seed for everything.")]

Metric = Annotated[
    str | None,
    _in(
        "Goal",
        "f1, f2, recall, precision, roc_auc, average_precision, balanced_accuracy, gmean, mcc, "
        "cost, f1_at_half or recall_at_half. By default f1, or cost with --costs.",
    ),
]
Positive = Annotated[
    str | None, _in("Goal", "The positive class; by default the rarer.", metavar="LABEL")
]
MinPrecision = Annotated[float | None, _in("Goal", "A floor for precision, such as 0.8.")]
MinRecall = Annotated[float | None, _in("Goal", "A floor for recall.")]
Costs = Annotated[
    str | None,
    _in(
        "Goal",
        "Costs of a false positive and a false negative; either may name a column.",
        metavar="FP,FN",
    ),
]
MaxFlagged = Annotated[float | None, _in("Goal", "The largest share to flag, such as 0.02.")]
Confidence = Annotated[
    float | None, _in("Goal", "How surely the floors must hold on new rows, such as 0.9.")
]

Group = Annotated[
    str | None, _in("Table", "Keep rows with one value here in one fold.", metavar="COL")
]
Time = Annotated[str | None, _in("Table", "Validate on later rows only.", "--time", metavar="COL")]
Shuffle = Annotated[
    bool, _in("Table", "Shuffle the folds, with no guess of time order or groups.", "--shuffle")
]
Weight = Annotated[str | None, _in("Table", "How much each row counts.", metavar="COL")]
Drop = Annotated[list[str] | None, _in("Table", "Leave a column out; repeatable.", metavar="COL")]
Categorical = Annotated[
    list[str] | None, _in("Table", "Read a column as categories; repeatable.", metavar="COL")
]
Encoding = Annotated[str | None, _in("Table", "The text encoding, if not UTF-8.")]
Decimal = Annotated[str | None, _in("Table", "The decimal mark, where the file does not show it.")]
DateFormat = Annotated[str | None, _in("Table", "Such as %d/%m/%Y, where dates are ambiguous.")]
Sheet = Annotated[str | None, _in("Table", "The Excel sheet, if not the first visible one.")]
NoHeader = Annotated[
    bool, _in("Table", "The first row holds values; columns are named 1, 2, ...", "--no-header")
]

Jobs = Annotated[int, _in("Scale and tracking", "Worker processes; -1 for one a core.")]
Scheduler = Annotated[str | None, _in("Scale and tracking", "A Dask scheduler.", metavar="ADDRESS")]
Storage = Annotated[str | None, _in("Scale and tracking", "An Optuna database.", metavar="URL")]
TrackingUri = Annotated[
    str | None,
    _in("Scale and tracking", "An MLflow server.", metavar="URI", envvar="MLFLOW_TRACKING_URI"),
]
Register = Annotated[
    str | None, _in("Scale and tracking", "A name in MLflow's model registry.", metavar="NAME")
]
Experiment = Annotated[str | None, _in("Scale and tracking", "The MLflow experiment's name.")]
SearchedTarget = Annotated[
    str | None, Option(help="The labels; by default as in the search.", metavar="COL")
]


def parse_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def parse_costs(text: str | None) -> tuple[float | str, float | str] | None:
    """Two costs, each a number or a column's name. A name with a comma goes in double quotes."""
    if text is None:
        return None
    costs = [cost.strip() for cost in next(csv.reader([text], skipinitialspace=True))]
    if len(costs) != 2 or not all(costs):
        raise InputError(
            f"--costs needs two numbers or columns, such as 1,20 or 500,amount; got {text!r}"
        )
    return _number_or_name(costs[0]), _number_or_name(costs[1])


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
