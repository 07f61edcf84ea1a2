"""A table on which a free classifier is not monotone, and one candidate fitted on it."""

import numpy as np
import pandas as pd

from autobalance.data.dataset import check_dataset
from autobalance.encoding.table import Blocks
from autobalance.model.predictor import raw_scores
from autobalance.search.fitting import Examples, encoded, fit_classifier, resample
from autobalance.spaces.for_table import for_table
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate, Choice
from autobalance.spaces.subset import subset


def loans(rows=400, seed=0):
    """The encoder moves `region` to the end, and gives `debt` and `income` a column for gaps."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "west"], rows),
            "owner": rng.choice(["yes", "no"], rows),
            "debt": rng.integers(0, 40, rows).astype(float),
            "income": rng.lognormal(3, 0.5, rows).round(2),
            "age": rng.normal(size=rows).round(2),
        }
    )
    pull = X["debt"] / 15 + np.sin(X["debt"] / 2) - X["debt"] / X["income"] + np.cos(3 * X["age"])
    pull += (X["region"] == "west") - np.log(X["income"]) + rng.normal(0, 0.5, rows)
    X[["debt", "income"]] = X[["debt", "income"]].mask(rng.random((rows, 2)) < 0.05)
    return X, (pull > pull.quantile(0.8)).to_numpy(dtype=int)


def steps_along(score, X, column):
    """How the scores of some rows change from each value of the column to the next."""
    values = np.linspace(X[column].min() - 5, X[column].max() + 5, 40)
    rows = X.iloc[np.repeat(np.arange(25), len(values))].assign(**{column: np.tile(values, 25)})
    return np.diff(np.reshape(score(rows), (25, -1)), axis=1)


def candidate_for(X, y, classifier, sampler="none", feature_groups=(), monotone=None, **values):
    data = check_dataset(X, y)
    space = for_table(subset(load_space("fast"), [sampler], [classifier]), data, X, monotone)
    (sampler,), (classifier,) = space.samplers.values(), space.classifiers.values()
    amount = {"N": 300} if "N" in sampler.search else {}
    feature_groups = dict.fromkeys(feature_groups, True)
    return Candidate(Choice(sampler, amount), Choice(classifier, values), feature_groups), data


def examples(candidate, data):
    encoder, X = encoded(candidate, data, Blocks(data.training(), data.schema))
    return encoder, Examples(X, data.y, None, data.labels)


def scorer(candidate, data):
    """The function from raw rows to the fitted candidate's scores for the rare class."""
    encoder, real = examples(candidate, data)
    fitted = fit_classifier(candidate, resample(candidate.sampler, real, 0), 0)
    return lambda rows: raw_scores(fitted, encoder.encode(data.schema.conform(rows, False)))[0]
