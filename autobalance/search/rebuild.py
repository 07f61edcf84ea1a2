"""A finished search's trials as candidates again, and a table as one of them resamples it."""

from typing import Any

import pandas as pd
from imblearn.pipeline import Pipeline

from autobalance.columns.tables import as_frame
from autobalance.data.alignment import check_aligned
from autobalance.data.labels import per_row
from autobalance.encoding.sparse import SparseSchema
from autobalance.errors import InputError
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.resampler import NotApplicable
from autobalance.samplers.tables import resample_table
from autobalance.search.trial import COMPLETE
from autobalance.spaces.build import Classes, build_pipeline, build_sampler
from autobalance.spaces.parse import parse_space
from autobalance.spaces.space import CLASS_WEIGHT, NONE, Candidate, Space
from autobalance.spaces.suggest import stored_candidate
from autobalance.store.result import Result
from autobalance.store.summary import SearchFacts

SYNTHETIC = "synthetic"


def space_of(result: Result) -> Space:
    """The space that the search ran in."""
    search = result.summary.about.search
    return parse_space(search.space_source, search.space)


def space_of_names(search: SearchFacts) -> Space:
    """The space with stand-ins for the user's objects, of which a folder has only the text."""
    stand_ins = {
        "samplers": "imblearn.FunctionSampler",
        "classifiers": "sklearn.dummy.DummyClassifier",
    }
    source = dict(search.space_source)
    for section, path in stand_ins.items():
        tables = source[section].items()
        source[section] = {name: {"class": path} if "estimator" in t else t for name, t in tables}
    return parse_space(source, search.space)


def best_pipeline(result: Result) -> Pipeline:
    """The best trial as an unfitted pipeline for the raw table."""
    about = result.summary.about
    best = result.summary.findings.best_trial
    candidate = stored_candidate(best.params, space_of(result), about.search.balance)
    counts = dict(zip(about.table.labels, about.table.counts, strict=True))
    rounds = best.selection_scores.get("rounds")
    return build_pipeline(candidate, result.predictor.schema, counts, about.search.seed, rounds)


def sampling_candidate(result: Result, trial: int | None) -> Candidate:
    """The candidate of the trial with this number, by default the best one that resamples."""
    board = result.leaderboard
    resamples = ~board["sampler"].isin([NONE, CLASS_WEIGHT])
    if trial is None:
        rows = board[resamples & (board["state"] == COMPLETE)]
        if rows.empty:
            raise InputError("no trial with a sampler completed. Search with more trials")
    else:
        rows = board[board["number"] == trial]
        if rows.empty:
            raise InputError(f"there is no trial {trial!r}; they run from 0 to {len(board) - 1}")
        if not resamples[rows.index[0]]:
            sampler = rows["sampler"].iloc[0]
            raise InputError(f"trial {trial} does not resample: its sampler is {sampler!r}")
    row = {str(name): value for name, value in rows.iloc[0].items()}
    return stored_candidate(row, space_of(result), result.summary.about.search.balance)


def resampled_table(result: Result, X: Any, y: Any, trial: int | None) -> pd.DataFrame:
    """Resample a raw table as the `trial` would.

    The result has the user's columns, the label and `synthetic`. Real rows are as they were given.
    """
    schema = result.predictor.schema
    about = result.summary.about
    if isinstance(schema, SparseSchema):
        raise InputError("resample gives a dense table, and this model is for a sparse matrix")
    check_aligned(X, y=y)
    conformed = schema.conform(X)
    labels = per_row(y, "y", len(conformed)).reset_index(drop=True)
    codes = pd.Index(about.table.labels).get_indexer(pd.Index(labels))
    if (codes < 0).any():
        found = labels[codes < 0].tolist()[0]
        raise InputError(f"y holds {found!r}, which is none of the classes {about.table.labels}")
    counts = count_classes(codes)
    classes = Classes(counts, [about.table.labels[code] for code in counts])
    sampler = build_sampler(sampling_candidate(result, trial).sampler, classes, about.search.seed)
    assert sampler is not None
    places = dict(zip(schema.kinds, schema.positions(X), strict=True))
    try:
        table, lineage = resample_table(sampler, as_frame(X), codes, conformed, schema, places)
    except NotApplicable as error:
        raise InputError(f"this table cannot be resampled: {error}") from None
    for name, why in about.table.dropped.items():
        if why == "an identifier" and name in table:  # a new row is nobody
            table[name] = table[name].mask(lineage.is_new)
    if isinstance(X, pd.DataFrame):
        table.columns = X.columns
    name = getattr(y, "name", None) or about.table.target or "target"
    if SYNTHETIC in (*table.columns, name):
        raise InputError(f"the table already has a column {SYNTHETIC!r}. Rename or drop it")
    table[name] = labels.iloc[lineage.parents].array
    return table.assign(**{SYNTHETIC: lineage.is_new})
