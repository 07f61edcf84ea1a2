"""Use the transformers of a user's Pipeline that picks columns, in the place of our encoding."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from autobalance.columns.schema import Schema
from autobalance.columns.tables import as_frame
from autobalance.encoding.rows import DIGEST_MARK, marked_digest
from autobalance.spaces.estimators import fit_weighted, requests_weights, unfitted
from autobalance.spaces.space import Entry

# Most samplers need a dense matrix.
_MAX_DENSE_COLUMNS = 2_000


class OwnEncoder(TransformerMixin, BaseEstimator):
    """Run the user's transformers on a table that looks as the user's own did.

    They see each column under its name and in its place. Numbers and dates reach them as the
    schema reads them, and a column that the schema leaves out is constant.

    `explain` compares rows with made-up ones, which have gaps for rare levels and digests for the
    levels of large categories. So a digest becomes the text that the transformers know it by, and
    a gap in a category that had none in training becomes its commonest level.

    Parameters
    ----------
    transformers : Pipeline
        The user's steps before the sampler's place, unfitted.
    schema : Schema
        How each column is read.
    dtypes : mapping
        The user's type for each column of text, and for each that was left out.
    flags : mapping
        For each column of two values, the user's values for 0 and 1.
    """

    def __init__(
        self,
        transformers: Pipeline,
        schema: Schema,
        dtypes: Mapping[str, str],
        flags: Mapping[str, Mapping[float, Any]],
    ) -> None:
        self.transformers = transformers
        self.schema = schema
        self.dtypes = dtypes
        self.flags = flags

    def __repr__(self) -> str:
        """Show the transformers as the user wrote them."""
        return repr(self.transformers)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> Any:
        return self.learn(self.schema.conform(X), y)

    def transform(self, X: Any) -> Any:
        return self.encode(self.schema.conform(X))

    def learn(self, frame: pd.DataFrame, y: Any, weights: Any = None) -> Any:
        """Do `fit_transform` on rows that the schema has already conformed.

        The weights go only to transformers that have requested them through metadata routing.
        """
        without_gaps = frame.select_dtypes("category").dropna(axis="columns")
        self.commonest_ = {
            name: marked_digest(column.mode()[0]) for name, column in without_gaps.items()
        }
        self.transformers_ = unfitted(self.transformers)
        if not requests_weights(self.transformers_):
            weights = None
        given = self._as_given(frame)
        return _matrix(fit_weighted(self.transformers_, given, y, weights, "fit_transform"))

    def encode(self, frame: pd.DataFrame) -> Any:
        """Do `transform` on rows that the schema has already conformed."""
        return _matrix(self.transformers_.transform(self._as_given(frame)))

    def _as_given(self, frame: pd.DataFrame) -> Any:
        given = frame.reindex(columns=list(self.schema.names), fill_value=0)
        for name, column in given.select_dtypes("category").items():
            given[name] = self._known_texts(column.astype(object), self.commonest_.get(name))
        for name, values in self.flags.items():
            given[name] = given[name].map(values)
        given = given.astype(dict(self.dtypes))
        return given if self.schema.named else given.to_numpy()

    def _known_texts(self, column: pd.Series, for_gaps: str | None) -> pd.Series:
        column = column.where(column.notna(), for_gaps or np.nan)
        digests = [text for text in column.dropna().unique() if text.startswith(DIGEST_MARK)]
        if not digests:
            return column
        known = {marked_digest(text): text for text in _stored_texts(self.transformers_)}
        return column.replace({digest: known.get(digest, "") for digest in digests})


def _stored_texts(part: Any) -> Iterator[str]:
    """Yield every text in a fitted transformer's attributes, such as an encoder's categories."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, BaseEstimator):
        yield from _stored_texts(list(vars(part).values()))
    elif isinstance(part, list | tuple) or getattr(part, "dtype", None) == np.dtype(object):
        for inner in part:
            yield from _stored_texts(inner)


def _matrix(output: Any) -> Any:
    """Return the transformers' output as floats: dense, unless it is sparse and very wide."""
    if sparse.issparse(output):
        if output.shape[1] > _MAX_DENSE_COLUMNS:
            return sparse.csr_matrix(output, dtype=float)
        output = output.toarray()
    return np.asarray(output, dtype=float)


def with_own_encoder(pipeline: Pipeline, schema: Schema, X: Any) -> Pipeline:
    """Gather a pipeline's first steps into an `OwnEncoder` for the raw table `X`.

    Those are the steps before its own sampler or, if it has none, before its classifier.
    """
    samplers = (at for at, (_, step) in enumerate(pipeline.steps) if hasattr(step, "fit_resample"))
    cut = next(samplers, len(pipeline) - 1)
    raw = as_frame(X).set_axis(list(schema.names), axis=1)
    conformed = schema.conform(X, check=False)
    dtypes = {}
    flags = {}
    for name, column in raw.items():
        kind = schema.kinds.get(str(name))
        if kind == "flag":
            flags[name] = column.groupby(conformed[name].to_numpy()).first().to_dict()
        if kind not in ("number", "date") and not pd.api.types.is_numeric_dtype(column):
            dtypes[name] = str(column.dtype)
    transformers = Pipeline(pipeline.steps[:cut] or [("columns", "passthrough")])
    encoder = OwnEncoder(transformers, schema, dtypes, flags)
    return type(pipeline)([("own_encoder", encoder), *pipeline.steps[cut:]])


def own_encoder(entry: Entry) -> OwnEncoder | None:
    """Return the entry's own encoder, if it has one. Copy it before fitting it."""
    if isinstance(entry.estimator, Pipeline) and isinstance(entry.estimator[0], OwnEncoder):
        return entry.estimator[0]
    return None


def after_encoder(pipeline: Pipeline) -> Any:
    """Return what follows the `OwnEncoder`: the classifier alone, or a Pipeline that ends in it."""
    return pipeline[1:] if len(pipeline) > 2 else pipeline[-1]
