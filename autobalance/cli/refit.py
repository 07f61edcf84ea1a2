"""`autobalance refit`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from autobalance.cli import options


def refit(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="All the rows to train on, with their labels.")],
    out: Annotated[Path, typer.Option(help="A new output folder.", metavar="NEW")],
    target: options.SearchedTarget = None,
    group: options.Group = None,
    time_column: options.Time = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
    no_header: options.NoHeader = False,
    jobs: options.Jobs = 1,
    tracking_uri: options.TrackingUri = None,
    experiment: options.Experiment = None,
    register: options.Register = None,
) -> None:
    """Train a search's model on new rows, with no search.

    The columns for --group, --time, --weight and --drop are by default the search's.
    """
    from autobalance import retrain
    from autobalance.cli import output, tables, training
    from autobalance.columns.tables import Table
    from autobalance.store.destination import Destination
    from autobalance.store.result import load_result

    old = load_result(folder)
    schema, facts = old.predictor.schema, old.summary.about.table
    given = {"groups": group, "times": time_column, "sample_weight": weight}
    named = {role: name for role in given if (name := given[role] or (facts.roles or {}).get(role))}
    dropped = [*(facts.roles or {}).get("drop", ()), *(drop or ())]
    formats = {"decimal": decimal, "date_format": date_format}
    formats = {name: value or facts.formats.get(name) for name, value in formats.items()}
    reading: dict[str, Any] = {"encoding": encoding, "sheet": sheet, "no_header": no_header}
    required = [*named.values(), *filter(None, [target])]
    cells = tables.read_new_rows(table, schema, formats, required, **reading, **formats)
    with tables.about(table):
        unused = [name for name in cells.frame if name not in (*schema.names, *required, *dropped)]
        rows, y = tables.labelled_rows(cells, target or tables.target_among(unused, facts.target))
        roles = {"groups": rows.frame.get(named.get("groups"))}
        for role in ("times", "sample_weight"):
            roles[role] = training.role_values(rows, named.get(role))
    aside = [name for name in (y.name, *named.values(), *dropped) if name not in schema.names]
    X = Table(rows.frame.drop(columns=aside, errors="ignore"), rows.source)
    source = {"name": training.table_name(table), "formats": formats, "target": y.name}
    source["roles"] = named | {"drop": dropped}
    earlier = Destination(folder.resolve(), tracking_uri, experiment, register=register)
    result, *_ = retrain.refit(
        old, X, y, roles, source, earlier, output.warn, output_dir=out, n_jobs=jobs, verbose=True
    )
    for text in result.summary.notes:
        output.note(text)
    output.print_result(result.summary, out)
    if result.summary.interrupted:
        raise typer.Exit(130)
