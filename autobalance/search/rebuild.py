"""A finished search's trials as candidates again, and a table as one of them resamples it."""

from typing import Any

import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline

from autobalance.columns.tables import as_frame
from autobalance.data.labels import per_row
from autobalance.encoding.levels import Lookup
from autobalance.encoding.numbers import Number
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.sparse import SparseSchema
from autobalance.encoding.table import BASIC, Blocks
from autobalance.errors import InputError
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.lineage import Lineage
from autobalance.samplers.resampler import NotApplicable
from autobalance.search.trial import COMPLETE
from autobalance.spaces.build import Classes, build_pipeline, build_sampler
from autobalance.spaces.parse import parse_space
from autobalance.spaces.space import CLASS_WEIGHT, NONE, Candidate, Space
from autobalance.spaces.suggest import stored_candidate
from autobalance.store.result import Result

SYNTHETIC = "synthetic"


def space_of(result: Result) -> Space:
    search = result.summary.about.search
    return parse_space(search.space_source, search.space)


def best_pipeline(result: Result) -> Pipeline:
    about, best = result.summary.about, result.summary.findings.best_trial
    candidate = stored_candidate(best.params, space_of(result), about.search.balance)
    counts = dict(zip(about.table.labels, about.table.counts, strict=True))
    rounds = best.selection_scores.get("rounds")
    return build_pipeline(candidate, result.predictor.schema, counts, about.search.seed, rounds)


def sampling_candidate(result: Result, trial: int | None) -> Candidate:
    """That of the trial with this number or, by default, of the best trial that resamples."""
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
    """The user's columns, the label and `synthetic`. Real rows are as they were given."""
    schema, about = result.predictor.schema, result.summary.about
    if isinstance(schema, SparseSchema):
        raise InputError("resample gives a dense table, and this model is for a sparse matrix")
    conformed = schema.conform(X)
    labels = per_row(y, "y", len(conformed)).reset_index(drop=True)
    codes = pd.Index(about.table.labels).get_indexer(pd.Index(labels))
    if (codes < 0).any():
        found = labels[codes < 0].tolist()[0]
        raise InputError(f"y holds {found!r}, which is none of the classes {about.table.labels}")
    encoding, matrix = Blocks(TrainingRows(Rows(conformed), codes), schema).block(BASIC)
    counts = count_classes(codes)
    classes = Classes(counts, [about.table.labels[code] for code in counts])
    sampler = build_sampler(sampling_candidate(result, trial).sampler, classes, about.search.seed)
    assert sampler is not None
    try:
        made, _, lineage = sampler.traced(matrix, codes, always=True)
    except NotApplicable as error:
        raise InputError(f"this table cannot be resampled: {error}") from None
    assert lineage is not None

    given = as_frame(X)
    table = given.iloc[lineage.parents].reset_index(drop=True)
    places = dict(zip(schema.kinds, schema.positions(X), strict=True))
    decoder = _Decoder(given, conformed, places, lineage)
    start = 0
    for part in encoding.parts:
        outputs = slice(start, start := start + len(part.names))
        decoder.write(table, part, np.asarray(matrix[:, outputs]), np.asarray(made[:, outputs]))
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


class _Decoder:
    """Turns the new rows' encoded values back. What it cannot, they keep from their parents."""

    def __init__(
        self, given: pd.DataFrame, conformed: pd.DataFrame, places: dict[str, int], lineage: Lineage
    ) -> None:
        self._given, self._conformed, self._places = given, conformed, places
        self._parents, self._is_new = lineage.parents, lineage.is_new

    def write(self, table: pd.DataFrame, part: Any, real: np.ndarray, made: np.ndarray) -> None:
        if isinstance(part, Lookup) and part.is_one_hot:
            self._write_levels(table, part.columns[0], real, made)
        elif isinstance(part, Number) and not part.aspect and part.scale.spread > 0:
            if np.isin(real[:, -1], (0, 1)).all():
                self._write_levels(table, part.column, real, made)
            else:
                self._write_numbers(table, part, real[self._parents, -1], made[:, -1])

    def _write_levels(self, table: pd.DataFrame, name: str, real: Any, made: Any) -> None:
        """Take the cell of the first real row that is encoded alike."""
        powers = 2.0 ** np.arange(real.shape[1])
        patterns, first = np.unique(real @ powers, return_index=True)
        found = pd.Index(patterns).get_indexer(made @ powers)
        donors = np.where(self._is_new & (found >= 0), first[found], self._parents)
        table.isetitem(self._places[name], self._given.iloc[donors, self._places[name]].array)

    def _write_numbers(self, table: pd.DataFrame, part: Number, before: Any, after: Any) -> None:
        place, real = self._places[part.column], self._conformed[part.column].to_numpy()
        kind, values = self._given.dtypes.iloc[place], real[self._parents]
        # A gap stays a gap, and a value that did not move stays exact.
        moved = self._is_new & (after != before) & np.isfinite(values)
        values[moved] = after[moved].astype(float) * part.scale.spread + part.scale.centre
        if (real[np.isfinite(real)] % 1 == 0).all():
            values = values.round()
        column: Any = pd.Series(values)
        if pd.api.types.is_timedelta64_dtype(kind):
            column = pd.to_timedelta(column, unit="s").astype(kind)
        elif pd.api.types.is_integer_dtype(kind):
            column = table.iloc[:, place].copy()
            column[moved] = values[moved].clip(np.nanmin(real), np.nanmax(real)).astype("i8")
        elif pd.api.types.is_float_dtype(kind):
            column = column.astype(kind)
        table.isetitem(place, column)
