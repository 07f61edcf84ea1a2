import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import ADASYN, SMOTENC
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import OneHotEncoder

from autobalance import samplers
from autobalance.data.dataset import check_dataset
from autobalance.samplers.resampler import Resampler
from autobalance.samplers.tables import TableResampler, resample_table


@pytest.fixture
def raw(overlapping):
    X, y = overlapping
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "spend": np.where(rng.random(150) < 0.1, np.nan, 1000 * X[:, 0]),
            "size": X[:, 1].astype("f4"),
            "visits": (X[:, 2] * 9 + 50).astype("u1"),
            "calls": pd.array(np.where(X[:, 3] > 2, None, (X[:, 3] * 9).round()), dtype="Int64"),
            "city": np.where(y, rng.choice(["a", "b"], 150), rng.choice(["b", "c"], 150)),
            "price": [f"{value:.2f} €" for value in X[:, 0]],
            "grade": pd.Categorical(rng.choice([10, 20, 40, None], 150)),
            "member": rng.random(150) < 0.5,
            "agreed": pd.array(rng.choice([True, False, None], 150), dtype="boolean"),
            "mixed": pd.array(rng.choice(np.array([1, "one", None]), 150), dtype=object),
            "since": pd.date_range("2020-01-01", periods=150, tz="Asia/Tokyo"),
            "wait": pd.to_timedelta((X[:, 1] * 100).round(), unit="s"),
            "nothing": np.nan,
            7: 1,
        },
        index=np.arange(150)[::-1],
    )
    return frame, pd.Series(np.where(y, "fraud", "fine"), index=frame.index, name="kind")


@pytest.mark.parametrize(
    "sampler",
    [samplers.SMOTE, samplers.MGS, samplers.TeacherSMOTE, ADASYN, SMOTEENN(), RandomUnderSampler],
)
def test_a_raw_frame_comes_back_with_its_columns_types_and_levels(raw, sampler):
    frame, labels = raw
    untouched = frame.copy()
    made, kinds = TableResampler(Resampler(sampler, {}, 0)).fit_resample(frame, labels)
    pd.testing.assert_frame_equal(frame, untouched)
    pd.testing.assert_series_equal(made.dtypes, frame.dtypes)
    assert kinds.name == "kind" and made.index.equals(kinds.index)
    assert (kinds == "fraud").mean() > 0.2 and made["spend"].isna().any()
    for name in ("city", "price", "grade", "member", "agreed", "mixed", "since"):
        assert made[name].dropna().isin(frame[name]).all()


def test_real_rows_stay_exact_and_new_ones_lie_between_those_of_their_class(raw):
    frame, labels = raw
    sampler = samplers.SMOTE(sampling_strategy={"fraud": 100})
    made, _ = TableResampler(Resampler(sampler, {}, 0)).fit_resample(frame, labels)
    pd.testing.assert_frame_equal(made[:150], frame.reset_index(drop=True))
    new, rare = made[150:], frame[labels == "fraud"]
    assert len(new) == 70 and set(new["city"]) == {"a", "b"}
    for name in ("size", "visits", "wait"):
        assert new[name].between(rare[name].min(), rare[name].max()).all()
        assert not new[name].isin(rare[name]).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_finite_floats_reach_the_sampler_as_they_are(overlapping, container):
    X, y = overlapping
    X = X * [1, 10, 100, 1000]
    made, _ = TableResampler(Resampler(samplers.SMOTE, {}, 0)).fit_resample(container(X), y)
    assert type(made) is type(container(X))
    expected, _ = samplers.SMOTE(random_state=0).fit_resample(X, y)
    assert_array_equal(made.toarray() if sparse.issparse(made) else made, expected)


def test_an_array_with_gaps_and_a_polars_frame_keep_their_containers(raw):
    frame, labels = raw
    sampler = TableResampler(Resampler(samplers.SMOTE, {}, 0))
    array, _ = sampler.fit_resample(frame[["spend", "size"]].to_numpy(), labels)
    assert array.dtype == float and array.shape == (240, 2) and np.isnan(array[150:]).any()
    given = pl.from_pandas(frame[["spend", "calls", "city", "agreed", "since"]])
    assert sampler.fit_resample(given, labels)[0].schema == given.schema


@pytest.mark.parametrize("types", [pd.SparseDtype(float, 0), {0: "Sparse[float]"}, {0: "f4"}])
def test_float_columns_and_labels_keep_their_types(overlapping, types):
    frame, labels = (
        pd.DataFrame(overlapping[0]).astype(types),
        pd.Series(overlapping[1], dtype="i1"),
    )
    made, kinds = TableResampler(Resampler(ADASYN, {}, 0)).fit_resample(frame, labels)
    pd.testing.assert_series_equal(made.dtypes, frame.dtypes)
    pd.testing.assert_frame_equal(made[:150], frame)
    pd.testing.assert_series_equal(kinds[:150], labels)
    assert (kinds[150:] == 1).all()


def test_one_hot_labels_come_back_one_hot(overlapping):
    X, y = overlapping
    y = np.where(np.arange(150) < 20, 2, y)
    _, labels = TableResampler(Resampler(samplers.SMOTE, {}, 0)).fit_resample(X, np.eye(3)[y])
    assert_array_equal(labels.sum(axis=0), [np.sum(y == 0)] * 3)
    assert_array_equal(labels[:150].argmax(axis=1), y)


def test_a_sampler_that_reads_categories_itself_gets_the_frame(raw):
    frame, labels = raw[0][["city", "size"]], raw[1]
    sampler = SMOTENC(["city"], random_state=0)
    made, _ = TableResampler(Resampler(sampler, {}, 0)).fit_resample(frame, labels)
    pd.testing.assert_frame_equal(made, sampler.fit_resample(frame, labels)[0])


@pytest.mark.parametrize("spelling", ["{:.0f}", "{:.2f} %", "${:,.2f}", "{:.1f} kg"])
@pytest.mark.parametrize("marks", [".,", ",."])
def test_numbers_written_as_text_stay_as_given_and_new_ones_read_alike(
    overlapping, spelling, marks
):
    X, y = overlapping
    texts = [spelling.format(x).translate(str.maketrans(".,", marks)) for x in 9 * X[:, 0] + 1000]
    given = pd.DataFrame({"amount": texts})
    data = check_dataset(given, y)
    sampler = Resampler(samplers.SMOTE, {}, 0)
    made, _ = resample_table(sampler, given, y, data.frame, data.schema, {"amount": 0})
    assert made["amount"][:150].tolist() == texts and not made["amount"].isin(texts).all()
    new, rare = data.schema.conform(made)["amount"][150:], data.frame["amount"][y == 1]
    assert new.between(rare.min() - 1e-3, rare.max() + 1e-3).all()


def test_it_goes_before_a_column_transformer(raw):
    columns = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["size"]))
    sampler = TableResampler(Resampler(samplers.BDASMOTE, {"N": 200}, 0))
    pipeline = make_pipeline(sampler, columns, LogisticRegression())
    frame, labels = raw[0].drop(columns=7), raw[1]
    assert cross_val_score(pipeline, frame, labels, scoring="roc_auc", cv=3).mean() > 0.8
