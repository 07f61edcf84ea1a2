"""`autobalance compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError

if TYPE_CHECKING:
    from autobalance.store.comparison_summary import ComparisonSummary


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
    shuffle: options.Shuffle = False,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    *,
    reading: options.Reading,
) -> None:
    """Tune each sampler equally, and rank them on held-out rows of one table or many."""
    from autobalance.cli import output, training
    from autobalance.comparison.run import run_comparison, shared_goal
    from autobalance.search.settings import check_settings
    from autobalance.spaces.parse import load_space
    from autobalance.spaces.subset import subset

    searched = subset(
        load_space(space),
        options.parse_names(samplers),
        options.parse_names(classifiers),
        baseline=True,
    )
    roles = training.Roles(
        target, positive, group, time_column, drop or [], categorical or [], shuffle=shuffle
    )
    datasets = {}
    for path in tables:
        name = training.table_name(path)
        if name in datasets:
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
    summary, _ = run_comparison(datasets, settings, repeats, output.warn)
    _print_comparison(summary, out)


def _print_comparison(summary: "ComparisonSummary", folder: Path) -> None:
    """Print the verdict, the mean ranks, and each table's best sampler with those tied with it."""
    from autobalance.cli.output import print_table
    from autobalance.metrics.names import metric_title, title
    from autobalance.report.settings import compared_column, trials_threshold

    metric = metric_title(summary.metric)
    print(summary.verdict)
    print(f"\nHeld-out {metric}, {trials_threshold(summary.metric)}:")
    ranks = []
    for row in summary.ranks:
        mean_score = row["mean_score"] if row["tables"] else "–"
        ranks.append((title(row["sampler"]), row["mean_rank"], mean_score, row["tables"]))
    print_table(["Sampler", "Mean rank", f"Mean {metric}", "On tables"], ranks)

    heading, settings = compared_column(summary.best, summary)
    best = []
    for row, tuned in zip(summary.best, settings, strict=True):
        tied = ", ".join(title(name) for name in row["tied_with"])
        best.append((row["table"], title(row["sampler"]), tuned, row["score"], tied))
    print()
    print_table(["Table", "Best", heading, metric, "Tied with"], best)
    print(f"\nReport: {folder / 'report.html'}")
    print(f"LaTeX:  {folder / 'scores.tex'}")
    print(f"Figure: {folder / 'scores.svg'}")
