"""`autobalance search`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError

_DIRECTIONS = {"up": 1, "down": -1}


def search(
    table: Annotated[
        Path, typer.Argument(help="The training rows: CSV, TSV, Parquet, Excel, ARFF or KEEL.")
    ],
    target: options.Target,
    out: options.Out = Path("run"),
    trials: Annotated[
        int | None, typer.Option(help="The number of trials. By default 40, if no time is set.")
    ] = None,
    time_budget: Annotated[
        float | None, typer.Option(help="Seconds for the whole search and its outputs.")
    ] = None,
    trial_timeout: Annotated[
        float | None, typer.Option(help="Stop any one trial after this many seconds.")
    ] = None,
    space: options.Space = "default",
    samplers: options.Samplers = None,
    classifiers: options.Classifiers = None,
    monotone: Annotated[
        str | None,
        typer.Option(help="Make the risk only rise or fall with columns: debt:up,income:down."),
    ] = None,
    cv: Annotated[
        int | None, typer.Option(help="The number of folds. By default it suits the table.")
    ] = None,
    ensemble_size: Annotated[
        int, typer.Option(help="The most trials to average. 1 keeps the best one alone.")
    ] = 12,
    compact: Annotated[
        bool, typer.Option("--compact", help="Save one small LightGBM, as model.json.")
    ] = False,
    start_from: Annotated[
        Path | None,
        typer.Option(help="Try the best trials of this earlier search first.", metavar="DIR"),
    ] = None,
    seed: options.Seed = 0,
    metric: options.Metric = None,
    positive: options.Positive = None,
    min_precision: options.MinPrecision = None,
    min_recall: options.MinRecall = None,
    costs: options.Costs = None,
    max_flagged: options.MaxFlagged = None,
    confidence: options.Confidence = None,
    group: options.Group = None,
    time_column: options.Time = None,
    shuffle: options.Shuffle = False,
    weight: options.Weight = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    *,
    reading: options.Reading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    storage: options.Storage = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    register: options.Register = None,
) -> None:
    """Find the best sampler and classifier, and save the model and a report."""
    started = time.monotonic()
    directions = _directions(monotone)
    from autobalance.cli import output, training

    roles = training.Roles(
        target=target,
        positive=positive,
        group=group,
        time=time_column,
        drop=drop or [],
        categorical=categorical or [],
        weight=weight,
        shuffle=shuffle,
    )
    data = training.read_training(table, roles, reading)

    # Imported only now, so that a mistake in a file's or a column's name shows at once.
    from autobalance.decision.goal import goal_for
    from autobalance.run import run_search
    from autobalance.search.resume import started_from
    from autobalance.search.settings import check_settings
    from autobalance.spaces.for_table import for_table
    from autobalance.spaces.parse import load_space
    from autobalance.spaces.subset import subset

    searched = subset(
        load_space(space),
        options.parse_names(samplers),
        options.parse_names(classifiers),
        baseline=True,
    )
    data, goal = goal_for(
        data,
        metric,
        min_precision=min_precision,
        min_recall=min_recall,
        costs=options.parse_costs(costs),
        max_flagged=max_flagged,
        confidence=confidence,
    )
    searched = for_table(searched, data, monotone=directions, named=classifiers is not None)
    settings = check_settings(
        searched,
        goal,
        n_trials=trials,
        time_budget=time_budget,
        trial_timeout=trial_timeout,
        cv=cv,
        ensemble_size=ensemble_size,
        compact=compact,
        output_dir=out,
        tracking_uri=tracking_uri,
        experiment=experiment,
        register=register,
        storage=storage,
        n_jobs=jobs,
        scheduler=scheduler,
        random_state=seed,
        verbose=True,
    )
    settings = started_from(settings, start_from, data)
    output.say("\n".join(training.describe(table.name, data, roles)))

    named = {"groups": group, "times": time_column, "sample_weight": weight, "drop": drop}
    source = {
        "name": training.table_name(table),
        "formats": options.formats_of(reading),
        "target": target,
        "roles": {role: columns for role, columns in named.items() if columns},
    }
    result, _ = run_search(data, settings, started, source, output.warn)
    output.print_result(result.summary, out)
    if result.summary.interrupted:
        output.note("interrupted, so this is the best model so far. The same command continues")
        raise typer.Exit(130)


def _directions(text: str | None) -> dict[str, int]:
    """Read the value of --monotone."""
    directions: dict[str, int] = {}
    for item in options.parse_names(text) or ():
        name, _, way = map(str.strip, item.rpartition(":"))
        if way not in _DIRECTIONS or name in directions:
            raise InputError(f"--monotone needs COLUMN:up or COLUMN:down, once each; got {item!r}")
        directions[name] = _DIRECTIONS[way]
    return directions
