import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as with_samplers
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from autobalance import InputError
from autobalance.model.predictor import log_odds
from autobalance.samplers.resampler import NotApplicable
from autobalance.spaces.build import build_pipeline
from tests.spaces.tables import candidate_for, loans, scorer

X, y = loans()
X = X.assign(country="uk", region=X["region"].astype("category"))
NUMBERS = SimpleImputer(), ["debt", "income"]
BY_NAME = make_column_transformer(
    NUMBERS,
    (OneHotEncoder(), ["region", "country"]),
    (OrdinalEncoder(categories=[["yes", "no"]]), ["owner"]),
)
BY_TYPE = make_column_transformer(
    (SimpleImputer(), make_column_selector(dtype_include="number")),
    (OneHotEncoder(), make_column_selector(dtype_include="category")),
    (OrdinalEncoder(), make_column_selector(dtype_exclude=["number", "category"])),
)
LOGISTIC = LogisticRegression(solver="newton-cholesky")


@pytest.mark.parametrize(
    ("table", "pipeline"),
    [
        (X, make_pipeline(BY_NAME, LOGISTIC)),
        (X, make_pipeline(BY_TYPE, LOGISTIC)),
        (X, make_pipeline(make_column_transformer((SimpleImputer(), [2, 4])), LOGISTIC)),
        (X, with_samplers(BY_NAME, RandomOverSampler(random_state=0), LOGISTIC)),
        (
            X[["debt", "income", "age"]].to_numpy(),
            make_pipeline(SimpleImputer(), FunctionTransformer(lambda X: X[:, [1]]), LOGISTIC),
        ),
    ],
    ids=["name", "type", "position", "own sampler", "array"],
)
def test_a_pipeline_that_picks_columns_gives_what_it_gives_alone(table, pipeline):
    candidate, data = candidate_for(table, y, pipeline)
    rebuilt = build_pipeline(candidate, data.schema, data.counts, 0).fit(table, y)
    searched = scorer(candidate, data)(table)
    alone = pipeline.fit(table, y).predict_proba(table)
    np.testing.assert_allclose(searched, log_odds(alone[:, 1]), atol=1e-4)
    np.testing.assert_allclose(rebuilt.predict_proba(table), alone, atol=1e-5)


def test_a_column_transformer_inside_another_estimator_is_refused():
    with pytest.raises(InputError, match="first step of an outer Pipeline"):
        candidate_for(X, y, CalibratedClassifierCV(make_pipeline(BY_NAME, LOGISTIC)))


def test_gaps_that_a_pipeline_lets_through_stop_a_sampler_with_the_fix():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["debt"])), LOGISTIC)
    with pytest.raises(NotApplicable, match="Give the Pipeline an imputer"):
        scorer(*candidate_for(X, y, pipeline, "smote"))
