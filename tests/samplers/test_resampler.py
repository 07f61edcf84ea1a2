import pickle

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import (
    CondensedNearestNeighbour,
    NearMiss,
    OneSidedSelection,
    RandomUnderSampler,
)
from sklearn.base import clone

from autobalance import samplers
from autobalance.samplers import resampler
from autobalance.samplers.resampler import NotApplicable, Resampler


def blobs(common, rare, gap=1.0):
    y = np.repeat([0, 1], [common, rare])
    return np.random.default_rng(0).normal(size=(len(y), 3)) + gap * y[:, None], y


@pytest.mark.parametrize(
    ("sampler", "N", "counts"),
    [
        (RandomOverSampler, 1, [100, 57]),
        (SMOTE, 900, [100, 100]),
        (RandomUnderSampler, 25, [80, 56]),
    ],
)
def test_N_becomes_valid_counts(sampler, N, counts):
    _, y = Resampler(sampler, {"N": N}, 0).fit_resample(*blobs(100, 56))
    assert np.bincount(y).tolist() == counts


def test_k_is_bounded_by_the_class_and_r_reaches_imbalanced_learn():
    sampler = Resampler(SMOTE, {"k": 9, "r": 1}, 0).fit(*blobs(100, 5))
    assert (sampler.sampler_.nn_k_.n_neighbors, sampler.sampler_.nn_k_.p) == (5, 1)
    assert sampler.notes_ == ["k lowered to 4 to fit the rarest class"]


@pytest.mark.parametrize(("sampler", "why"), [(ADASYN, "ADASYN: "), (BorderlineSMOTE, "no rows")])
def test_a_sampler_that_fails_or_adds_nothing_is_not_applicable(sampler, why):
    with pytest.raises(NotApplicable, match=why):
        Resampler(sampler, {}, 0).fit_resample(*blobs(100, 10, gap=100))


def test_synthetic_rows_are_capped_with_a_note(monkeypatch):
    monkeypatch.setattr(resampler, "MAX_SYNTHETIC_ROWS", 30)
    sampler = Resampler(SMOTE, {}, 0)
    assert len(sampler.fit_resample(*blobs(100, 10))[1]) == 140
    assert (sampler.rows_requested_, sampler.notes_) == (90, ["synthetic rows capped at 30"])


def test_integers_are_not_truncated():
    X, y = blobs(100, 10)
    new, _ = Resampler(SMOTE, {}, 0).fit_resample((X * 5).astype(int), y)
    assert (new[110:] % 1 != 0).any()


def test_a_count_under_the_classes_own_name_is_kept_beside_r():
    search = Resampler(SMOTE, {"k_neighbors": 3, "r": 1}, 0).fit(*blobs(100, 20)).sampler_.nn_k_
    assert (search.n_neighbors, search.p) == (4, 1)


@pytest.mark.parametrize("sampler", [CondensedNearestNeighbour, OneSidedSelection, NearMiss])
def test_k_means_what_an_undersamplers_own_argument_means(sampler):
    seed = {} if sampler is NearMiss else {"random_state": 0}
    expected, _ = sampler(n_neighbors=3, **seed).fit_resample(*blobs(60, 15))
    kept, _ = Resampler(sampler, {"k": 3}, 0).fit_resample(*blobs(60, 15))
    assert sorted(kept.tolist()) == sorted(expected.tolist())


@pytest.mark.parametrize("sampler", [samplers.BDASMOTE(), Resampler(SMOTE, {}, 0)])
def test_a_polars_frame_comes_back_as_one(sampler):
    X, y = blobs(100, 20)
    made, _ = sampler.fit_resample(pl.DataFrame(X, schema=["a", "b", "c"]), y)
    assert isinstance(made, pl.DataFrame) and made.columns == ["a", "b", "c"] and len(made) == 200


@pytest.mark.parametrize("sampler", [samplers.SMOTE, samplers.BDASMOTE, samplers.MGS, SMOTE])
@pytest.mark.parametrize("N", [35, 199, 479])
def test_the_percentage_that_was_drawn_is_added(sampler, N):
    _, y = Resampler(sampler, {"N": N}, 0).fit_resample(*blobs(700, 100))
    assert y.sum() == 100 + N


@pytest.mark.parametrize("sampler", [samplers.SMOTE, samplers.MGS, samplers.TeacherSMOTE])
@pytest.mark.parametrize("sizes", [(100, 30), (100, 60, 10)])
@pytest.mark.parametrize("N", [45, 190, 400])
def test_a_trials_N_typed_into_the_class_adds_as_many_rows(sampler, sizes, N):
    y = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    quick = {"teacher": "linear"} if sampler is samplers.TeacherSMOTE else {}
    _, of_trial = Resampler(sampler, {"N": N, **quick}, 0).fit_resample(X, y)
    _, of_class = sampler(N=N, random_state=0, **quick).fit_resample(X, y)
    assert np.array_equal(np.bincount(of_trial), np.bincount(of_class))


def test_a_middling_class_stops_at_the_largest():
    y = np.repeat([0, 1, 2], [100, 60, 10])
    _, labels = samplers.SMOTE(N=400).fit_resample(np.arange(170.0)[:, None], y)
    assert np.bincount(labels).tolist() == [100, 100, 50]


def test_only_a_sampler_pickled_by_a_release_rounds_N_to_hundreds():
    sampler, released = samplers.SMOTE(N=190), samplers.SMOTE.__new__(samplers.SMOTE)
    released.__setstate__(dict(vars(sampler)))
    assert pickle.loads(pickle.dumps(sampler)).fit(*blobs(700, 100)).sampling_strategy_ == {1: 190}
    assert released.fit(*blobs(700, 100)).sampling_strategy_ == {1: 100}


def test_a_pickle_from_when_smote_rounded_makes_the_rows_that_it_made():
    stored = Resampler.__new__(Resampler)
    state = {"sampler_class": samplers.SMOTE, "arguments": {"N": 479}, "random_state": 0}
    stored.__setstate__(state)
    expected, _ = samplers.SMOTE(N=400, random_state=0).fit_resample(*blobs(700, 100))
    assert np.array_equal(clone(stored).fit_resample(*blobs(700, 100))[0], expected)


class Doubler:
    """Shaped like a sampler of smote-variants: it has `sample`, and `clone` fails on it."""

    def __init__(self, shift):
        self.shift, self.calls = [shift], 0

    def get_params(self, deep=False):
        return {"shift": self.shift, "class_name": "Doubler"}

    def sample(self, X, y):
        self.calls += 1
        return np.vstack([X, X[y == 1] + self.shift]), np.r_[y, y[y == 1]]


def test_an_object_that_cannot_be_cloned_is_copied():
    (X, y), given = blobs(100, 20), Doubler(0.5)
    made, _ = clone(Resampler(given, {}, 0)).fit_resample(X, y)
    assert np.array_equal(made[120:], X[100:] + 0.5) and given.calls == 0


@pytest.mark.parametrize(("own_seed", "seed_used"), [(3, 3), (None, 0)])
def test_an_object_keeps_its_settings(own_seed, seed_used):
    given = SMOTE(k_neighbors=2, sampling_strategy=0.5, random_state=own_seed)
    made, _ = Resampler(given, {}, 0).fit_resample(*blobs(100, 20))
    expected, _ = clone(given).set_params(random_state=seed_used).fit_resample(*blobs(100, 20))
    assert np.array_equal(made, expected) and given.random_state == own_seed
