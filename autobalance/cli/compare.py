"""`autobalance compare`"""

from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError


def compare(
    tables: Annotated[list[Path], typer.Argument(help="One or more tables.")],
    target: options.Target,
    out: options.Out = Path("comparison"),
    trials: Annotated[int, typer.Option(help="Trials for each sampler and outer fold.")] = 10,
    space: options.Space = "default",
    samplers: options.Samplers = None,
    classifiers: options.Classifiers = None,
    cv: Annotated[int, typer.Option(help="Outer folds.")] = 3,
    repeats: Annotated[int, typer.Option(help="How often the folds are drawn anew.")] = 1,
    seed: options.Seed = 0,
    metric: options.Metric = None,
    positive: options.Positive = None,
    min_precision: options.MinPrecision = None,
    min_recall: options.MinRecall = None,
    costs: options.Costs = None,
    group: options.Group = None,
    time_column: options.Time = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
    no_header: options.NoHeader = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
) -> None:
    """Rank samplers on equal budgets, on one table or across many."""
    from autobalance.cli import output, training
    from autobalance.comparison.run import run_comparison, shared_goal
    from autobalance.search.settings import check_settings
    from autobalance.spaces.parse import load_space
    from autobalance.spaces.subset import subset

    names = map(options.parse_names, (samplers, classifiers))
    searched = subset(load_space(space), *names, baseline=True)
    roles = training.Roles(target, positive, group, time_column, drop or [], categorical or [])
    formats = {"decimal": decimal, "date_format": date_format}
    reading = {"encoding": encoding, "sheet": sheet, "no_header": no_header, **formats}
    datasets = {}
    for path in tables:
        if (name := training.table_name(path)) in datasets:
            raise InputError(f"two tables are called {name!r}. Rename one of the files")
        datasets[name] = training.read_training(path, roles, reading)
        output.say("\n".join(training.describe(path.name, datasets[name], roles)))
    settings = check_settings(
        searched,
        shared_goal(datasets, metric, min_precision, min_recall, options.parse_costs(costs)),
        n_trials=trials,
        cv=cv,
        output_dir=out,
        tracking_uri=tracking_uri,
        experiment=experiment,
        n_jobs=jobs,
        scheduler=scheduler,
        random_state=seed,
        verbose=True,
    )
    summary = run_comparison(datasets, settings, repeats, output.warn)
    output.print_comparison(summary, out)
