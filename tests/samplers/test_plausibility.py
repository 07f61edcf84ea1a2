import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB

from autobalance import diagnose, samplers
from autobalance.data.dataset import check_dataset
from autobalance.encoding.encoder import Encoder
from autobalance.samplers._matrices import dense
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.resampler import Resampler
from autobalance.samplers.tables import TableResampler
from autobalance.spaces.build import Classes, build_sampler
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Choice

THOROUGH = {name: entry for name, entry in load_space("thorough").samplers.items() if entry.path}
NUMBERS = ["amount", "share", "term", "days"]


def loans(n=400, seed=0, towns=9):
    rng = np.random.default_rng(seed)
    town = rng.integers(towns, size=n)
    frame = pd.DataFrame(
        {
            "amount": rng.exponential(1000, n) * (rng.random(n) < 0.8),
            "share": rng.random(n),
            "term": rng.choice([0.1, 3.6, 6.7], n),
            "days": np.where(rng.random(n) < 0.5, 999, rng.uniform(0, 30, n)),
            "town": [f"town {code}" for code in town],
            "country": [f"country {code % 3}" for code in town],
            "tax": 17.5 + town % 4,
        }
    )
    risk = frame["share"] - frame["amount"] / 3000 + rng.normal(0, 0.3, n)
    return frame, (risk > risk.quantile(0.8)).to_numpy().astype(int)


def one_hot(frame, **options):
    return pd.get_dummies(frame, dtype=float, **options)


def decoded(matrix, columns):
    """The raw table, with a level of None where the flags are no valid one-hot group."""
    flags = pd.DataFrame(dense(matrix), columns=columns)
    frame = flags[[*NUMBERS, "tax"]].copy()
    for name in ("town", "country"):
        group = flags.filter(like=f"{name}_")
        is_valid = group.isin([0, 1]).all(axis=1) & (group.sum(axis=1) == 1)
        frame[name] = group.idxmax(axis=1).str.removeprefix(f"{name}_").where(is_valid)
    return frame


def could_exist(made, real):
    """Judged by what the table is known to hold, without the code under test."""
    in_range = (made[NUMBERS] >= real[NUMBERS].min()) & (made[NUMBERS] <= real[NUMBERS].max())
    places = ["town", "country", "tax"]
    return (
        in_range.all(axis=1)
        & made["term"].isin(real["term"])
        & ((made["days"] <= 30) | (made["days"] == 999))
        & pd.MultiIndex.from_frame(made[places]).isin(pd.MultiIndex.from_frame(real[places]))
    )


def built(name, y, seed):
    wanted = {"k": 4 + seed % 5, "N": 150 + 7 * seed, "cluster_balance_threshold": 0.1}
    values = {key: value for key, value in wanted.items() if key in THOROUGH[name].search}
    return build_sampler(Choice(THOROUGH[name], values), Classes(count_classes(y), [0, 1]), seed)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(THOROUGH)))
def test_no_sampler_of_the_presets_makes_an_impossible_row(seed, name):
    frame, y = loans(240, seed)
    sampler, flags = built(name, y, seed), one_hot(frame)
    with reuse_neighbors({}):
        for X in (flags.to_numpy(), sparse.csr_array(flags.to_numpy())):
            made, labels = sampler.fit_resample(X, y)
            assert could_exist(decoded(made, flags.columns), frame).all()
            assert diagnose(X, y, made, labels).get("impossible_rate", 0) == 0
    made, labels = TableResampler(sampler).fit_resample(frame, y)
    assert could_exist(made, frame).all()
    assert diagnose(frame, y, made, labels).get("impossible_rate", 0) == 0


def test_a_long_table_is_mended_though_only_a_sample_is_screened():
    frame, y = loans(6000)
    frame["days"] = frame["days"].mask(frame["days"] == 999, frame["share"] * 30)
    frame.loc[np.flatnonzero(y)[:3], "days"] = 999
    flags = one_hot(frame)
    made, _ = Resampler(samplers.MGS, {"k": 10}, 0).fit_resample(flags.to_numpy(), y)
    assert could_exist(decoded(made, flags.columns), frame).all()


def test_mending_keeps_the_real_rows_and_what_was_possible_in_the_new():
    frame, y = loans()
    X = one_hot(frame).to_numpy()
    plain, _ = samplers.SMOTE(random_state=0).fit_resample(X, y)
    mended, _ = Resampler(samplers.SMOTE, {}, 0).fit_resample(X, y)
    assert_array_equal(mended[:400], X)
    assert_array_equal(mended[:, 1], plain[:, 1])
    assert (mended[:, 2] != plain[:, 2]).mean() > 0.1


def test_an_object_is_used_as_given():
    frame, y = loans()
    X, given = one_hot(frame).to_numpy(), over_sampling.SMOTE(random_state=0)
    assert_array_equal(Resampler(given, {}, 0).fit_resample(X, y)[0], given.fit_resample(X, y)[0])


@pytest.mark.parametrize("sampler", [samplers.TeacherSMOTE, samplers.MGS, over_sampling.SMOTE])
def test_a_town_among_many_keeps_its_country_and_its_tax(sampler):
    frame, y = loans(600, towns=120)
    made, _ = TableResampler(Resampler(sampler, {}, 0)).fit_resample(frame, y)
    assert could_exist(made, frame).all()


def test_in_a_search_a_class_rate_stays_with_its_country():
    frame, y = loans(600, towns=120)
    data = check_dataset(frame, y)
    X = Encoder(data.schema).fit_transform(data.frame, data.y)
    countries = [at for at, name in enumerate(X.columns) if name.startswith("country")]
    made, _, lineage = Resampler(samplers.TeacherSMOTE, {}, 0).traced(X, data.y, always=True)
    assert len(countries) == 3
    assert_array_equal(made[:, countries], X[lineage.parents][:, countries])


def test_flags_without_their_first_level_stay_one_category():
    frame, y = loans()
    flags = one_hot(frame, drop_first=True)
    made, _ = Resampler(over_sampling.SVMSMOTE, {}, 0).fit_resample(flags, y)
    places = [name for name in flags if name not in NUMBERS]
    assert (
        pd.MultiIndex.from_frame(made[places]).isin(pd.MultiIndex.from_frame(flags[places])).all()
    )


@pytest.mark.parametrize("sampler", [samplers.GeometricSMOTE, samplers.BDASMOTE, samplers.MGS])
def test_word_counts_stay_counts_that_naive_bayes_takes(sampler):
    rng = np.random.default_rng(0)
    X, y = sparse.csr_matrix(rng.poisson(0.3, (200, 60))), np.arange(200) % 8 == 0
    made, labels = Resampler(sampler, {}, 0).fit_resample(X, y)
    assert np.isin(dense(made), range(10)).all()
    MultinomialNB().fit(made, labels)


def test_word_weights_may_shrink_towards_zero():
    counts = np.random.default_rng(0).poisson(0.05, (200, 600))
    X, y = TfidfTransformer().fit_transform(counts), np.arange(200) % 8 == 0
    plain = samplers.SMOTE(random_state=0).fit_resample(X, y)
    mended, _ = Resampler(samplers.SMOTE, {}, 0).fit_resample(X, y)
    assert (mended != plain[0]).nnz == 0 and diagnose(X, y, *plain)["impossible_rate"] == 0


PLANTED = {
    "amount": lambda rows: -20.0,
    "share": lambda rows: 1.2,
    "term": lambda rows: 2.5,
    "days": lambda rows: 400.0,
    "country": lambda rows: np.where(rows["country"] == "country 0", "country 1", "country 0"),
}
FORMS = {
    "raw": lambda frame: frame,
    "one-hot": one_hot,
    "sparse": lambda frame: sparse.csr_array(one_hot(frame).to_numpy()),
    "scaled": lambda frame: (one_hot(frame).to_numpy() - 3) / 7,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("column", PLANTED)
def test_the_rate_recovers_a_planted_share_and_names_the_column(column, form):
    frame, y = loans()
    new = frame.iloc[:200].copy()
    new.loc[:59, column] = PLANTED[column](new.iloc[:60])
    both = FORMS[form](pd.concat([frame, new], ignore_index=True))
    found = diagnose(both[:400], y, both, np.r_[y, y[:200]])
    assert found["impossible_rate"] == 0.3
    if form in ("raw", "one-hot"):
        named = {key.removeprefix("impossible_in.") for key in found if "_in." in key}
        assert column in named and named <= set(frame.columns)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [150, 2000])
def test_unseen_real_rows_are_seldom_called_impossible(n, form):
    rates = []
    for seed in range(4):
        frame, y = loans(n + 1000, seed, towns=20)
        rng = np.random.default_rng(seed)
        frame[list("abcdefgh")] = rng.lognormal(size=(len(y), 8))
        frame[list("ijklmnop")] = rng.poisson(1, size=(len(y), 8))
        both = FORMS[form](frame)
        rates.append(diagnose(both[:n], y[:n], both, y)["impossible_rate"])
    assert np.mean(rates) < 0.02


def test_new_words_in_unseen_texts_are_not_impossible_but_negative_counts_are():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.poisson(3 / np.arange(1, 2001), (1000, 2000)).astype(float))
    y = np.arange(1000) % 2
    assert diagnose(X[:600], y[:600], X, y)["impossible_rate"] < 0.02
    negative = sparse.vstack([X[:600], -0.1 * X[600:]])
    assert diagnose(X[:600], y[:600], negative, y)["impossible_rate"] == 1
