"""`autobalance search`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError

_WAYS = {"up": 1, "down": -1}


def search(
    table: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet, Excel, ARFF or KEEL .dat.")],
    target: options.Target,
    out: options.Out = Path("run"),
    trials: Annotated[int | None, typer.Option(help="Trials in all; 90 without a budget.")] = None,
    time_budget: Annotated[float | None, typer.Option(help="Seconds for the search.")] = None,
    trial_timeout: Annotated[float | None, typer.Option(help="Seconds for one trial.")] = None,
    space: options.Space = "default",
    samplers: options.Samplers = None,
    classifiers: options.Classifiers = None,
    monotone: Annotated[
        str | None, typer.Option(help="How the risk must follow columns: debt:up,income:down.")
    ] = None,
    cv: Annotated[int | None, typer.Option(help="Folds; by default chosen to suit.")] = None,
    ensemble_size: Annotated[int, typer.Option(help="1 gives the single best pipeline.")] = 12,
    compact: Annotated[
        bool, typer.Option("--compact", help="Keep one small LightGBM, as model.json.")
    ] = False,
    start_from: Annotated[
        Path | None, typer.Option(help="An earlier search's folder, whose best trials go first.")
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
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
    no_header: options.NoHeader = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    storage: options.Storage = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    register: options.Register = None,
) -> None:
    """Search samplers and classifiers; save the model and its report."""
    started = time.monotonic()
    from autobalance.cli import output, training
    from autobalance.decision.goal import goal_for
    from autobalance.run import run_search
    from autobalance.search.resume import started_from
    from autobalance.search.settings import check_settings
    from autobalance.spaces.for_table import for_table
    from autobalance.spaces.parse import load_space
    from autobalance.spaces.subset import subset

    roles = training.Roles(
        target, positive, group, time_column, drop or [], categorical or [], weight, shuffle
    )
    formats = {"decimal": decimal, "date_format": date_format}
    reading = {"encoding": encoding, "sheet": sheet, "no_header": no_header, **formats}
    data = training.read_training(table, roles, reading)
    data, goal = goal_for(
        data,
        metric,
        min_precision=min_precision,
        min_recall=min_recall,
        costs=options.parse_costs(costs),
        max_flagged=max_flagged,
        confidence=confidence,
    )
    names = map(options.parse_names, (samplers, classifiers))
    searched = subset(load_space(space), *names, baseline=True)
    settings = check_settings(
        for_table(searched, data, monotone=_directions(monotone), named=classifiers is not None),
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
    source = {"name": training.table_name(table), "formats": formats, "target": target}
    source["roles"] = {role: columns for role, columns in named.items() if columns}
    summary = run_search(data, settings, started, source, output.warn)[0].summary
    for text in summary.notes:
        output.note(text)
    output.print_result(summary, out)
    if summary.interrupted:
        output.note("interrupted, so this is the best model so far. The same command continues")
        raise typer.Exit(130)


def _directions(text: str | None) -> dict[str, int]:
    directions: dict[str, int] = {}
    for item in options.parse_names(text) or ():
        name, _, way = map(str.strip, item.rpartition(":"))
        if way not in _WAYS or name in directions:
            raise InputError(f"--monotone needs COLUMN:up or COLUMN:down, once each; got {item!r}")
        directions[name] = _WAYS[way]
    return directions
