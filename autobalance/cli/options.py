"""The options that several commands share, and the parsing of their values."""

import csv
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_type_hints

from typer import Argument, Option

from autobalance.errors import InputError

# The headings of a command's --help.
GOAL = "Goal"
COLUMNS = "Columns"
READING = "Reading the file"
TRACKING = "Workers and tracking"
# In a help text, this stands for the metrics' names. Finding those would slow every start.
METRIC_NAMES = "METRIC_NAMES"


def option(heading: str | None, text: str, *names: str, **more: Any) -> Any:
    """Return an option with this help text, listed under this heading."""
    return Option(*names, help=text, rich_help_panel=heading, **more)


def _column(text: str, *names: str) -> Any:
    return option(COLUMNS, text, *names, metavar="COL")


Folder = Annotated[Path, Argument(help="The output folder of a search.", metavar="DIR")]
Target = Annotated[str, Option(help="The column to predict.", metavar="COL")]
SearchedTarget = Annotated[
    str | None,
    Option(help="The column of labels. By default the one that the search had.", metavar="COL"),
]
Out = Annotated[
    Path, Option(help="The output folder. Give the same one again to resume.", metavar="DIR")
]
Space = Annotated[
    str, Option(help="What to search: a preset (see `autobalance spaces`) or a TOML file.")
]
Samplers = Annotated[
    str | None, Option(help="Try only these samplers, such as smote,bda_smote.", metavar="A,B")
]
Classifiers = Annotated[
    str | None, Option(help="Try only these classifiers, such as lightgbm,svm.", metavar="A,B")
]
Seed = Annotated[int, Option(help="The seed of the folds, the search and every model.")]

Metric = Annotated[
    str | None,
    option(GOAL, f"What to optimise: {METRIC_NAMES}. By default f1, or cost with --costs."),
]
Positive = Annotated[
    str | None, option(GOAL, "The class to flag. By default the rarer of two.", metavar="LABEL")
]
MinPrecision = Annotated[
    float | None, option(GOAL, "The least share of flagged rows that must be right, such as 0.8.")
]
MinRecall = Annotated[
    float | None, option(GOAL, "The least share of positive rows to catch, such as 0.9.")
]
Costs = Annotated[
    str | None,
    option(
        GOAL,
        "The costs of a false positive and a false negative, such as 1,20. Either may be a "
        "column's name.",
        metavar="FP,FN",
    ),
]
MaxFlagged = Annotated[
    float | None, option(GOAL, "The largest share of all rows to flag, such as 0.02.")
]
Confidence = Annotated[
    float | None,
    option(GOAL, "The probability that --min-precision and --min-recall hold on new rows."),
]

Group = Annotated[
    str | None, _column("Keep rows with the same value, such as a patient's, in one fold.")
]
Time = Annotated[
    str | None, _column("The column of times. Each fold then validates on later rows.", "--time")
]
Shuffle = Annotated[
    bool, option(COLUMNS, "Shuffle the folds, and guess no time order or groups.", "--shuffle")
]
Weight = Annotated[str | None, _column("The column that says how much each row counts.")]
Drop = Annotated[list[str] | None, _column("Leave this column out. May be repeated.")]
Categorical = Annotated[
    list[str] | None, _column("Read this column as categories, not numbers. May be repeated.")
]

Jobs = Annotated[int, option(TRACKING, "The number of worker processes; -1 for one a core.")]
Scheduler = Annotated[
    str | None, option(TRACKING, "Run the trials on this Dask scheduler.", metavar="ADDRESS")
]
Storage = Annotated[
    str | None, option(TRACKING, "Copy the study to this Optuna database.", metavar="URL")
]
TrackingUri = Annotated[
    str | None,
    option(
        TRACKING,
        "Log to this MLflow server or database, not to the output folder.",
        metavar="URI",
        envvar="MLFLOW_TRACKING_URI",
    ),
]
Register = Annotated[
    str | None,
    option(TRACKING, "Add the model to MLflow's registry under this name.", metavar="NAME"),
]
Experiment = Annotated[str | None, option(TRACKING, "The name of the MLflow experiment.")]


class Reading(TypedDict):
    """The options that say how to read a table file. They are the arguments of `read_table`.

    A command that has the parameter `reading: Reading` gets them all.
    """

    encoding: Annotated[str | None, option(READING, "The text encoding, if it is not UTF-8.")]
    decimal: Annotated[
        str | None, option(READING, "The decimal mark, '.' or ',', if the values do not show it.")
    ]
    date_format: Annotated[
        str | None, option(READING, "The format of ambiguous dates, such as %d/%m/%Y.")
    ]
    sheet: Annotated[
        str | None, option(READING, "The Excel sheet. By default the first visible one.")
    ]
    no_header: Annotated[
        bool,
        option(READING, "The first row holds values. Name the columns 1, 2, ...", "--no-header"),
    ]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a command's `reading` parameter as one option for each field of `Reading`."""
    parameters = dict(signature(command).parameters)
    if "reading" not in parameters or parameters.pop("reading").annotation is not Reading:
        return command
    fields = get_type_hints(Reading, include_extras=True)
    for name, annotation in fields.items():
        default = False if annotation.__origin__ is bool else None
        parameters[name] = Parameter(
            name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )

    @wraps(command)
    def run(**given: Any) -> None:
        reading = {name: given.pop(name) for name in fields}
        command(**given, reading=reading)

    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    run.__signature__ = signature(command).replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    return run


def formats_of(reading: Reading) -> dict[str, str | None]:
    """Return the reading options that a search's summary keeps."""
    return {"decimal": reading["decimal"], "date_format": reading["date_format"]}


def parse_names(text: str | None) -> list[str] | None:
    """Split a list such as `smote, adasyn` at its commas."""
    if text is None:
        return None
    return [name.strip() for name in text.split(",") if name.strip()]


def parse_costs(text: str | None) -> tuple[float | str, float | str] | None:
    """Read two costs, each a number or a column's name. A name with a comma goes in quotes."""
    if text is None:
        return None
    cells = next(csv.reader([text], skipinitialspace=True))
    costs = [cell.strip() for cell in cells]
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
