"""`autobalance refit`"""

from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options


def refit(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="All the rows to train on, with their labels.")],
    out: Annotated[Path, typer.Option(help="The new model's output folder.", metavar="NEW")],
    target: options.SearchedTarget = None,
    group: options.Group = None,
    time_column: options.Time = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    *,
    reading: options.Reading,
    jobs: options.Jobs = 1,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    register: options.Register = None,
) -> None:
    """Train a search's model again on new rows, without searching.

    By default, --group, --time, --weight and --drop name the same columns as in the search.
    """
    from autobalance import retrain
    from autobalance.cli import output, tables, training
    from autobalance.columns.tables import Table
    from autobalance.store.destination import Destination
    from autobalance.store.result import load_result

    old = load_result(folder)
    schema = old.predictor.schema
    facts = old.summary.about.table
    earlier_roles = facts.roles or {}
    named = {}
    for role, given in {"groups": group, "times": time_column, "sample_weight": weight}.items():
        if column := given or earlier_roles.get(role):
            named[role] = column
    dropped = [*earlier_roles.get("drop", ()), *(drop or ())]
    formats = options.formats_of(reading)
    formats = {name: value or facts.formats.get(name) for name, value in formats.items()}

    required = [*named.values(), *filter(None, [target])]
    cells = tables.read_new_rows(table, schema, formats, required, **{**reading, **formats})
    with tables.about(table):
        unused = [name for name in cells.frame if name not in (*schema.names, *required, *dropped)]
        target = target or tables.target_among(unused, facts.target)
        rows, y = tables.labelled_rows(cells, target)
        roles = {
            "groups": rows.frame.get(named.get("groups")),
            "times": training.role_values(rows, named.get("times")),
            "sample_weight": training.role_values(rows, named.get("sample_weight")),
        }
    aside = [name for name in (target, *named.values(), *dropped) if name not in schema.names]
    X = Table(rows.frame.drop(columns=aside, errors="ignore"), rows.source)

    source = {
        "name": training.table_name(table),
        "formats": formats,
        "target": target,
        "roles": named | {"drop": dropped},
    }
    earlier = Destination(folder.resolve(), tracking_uri, experiment, register=register)
    result, *_ = retrain.refit(
        old, X, y, roles, source, earlier, output.warn, output_dir=out, n_jobs=jobs, verbose=True
    )
    output.print_result(result.summary, out)
    if result.summary.interrupted:
        raise typer.Exit(130)
