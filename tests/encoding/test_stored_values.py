"""What an encoder stores tells no single row's label, value or text."""

import pickle

import numpy as np
import pandas as pd
import pytest

from autobalance.data.dataset import check_dataset
from autobalance.encoding.amounts import learn_deviations
from autobalance.encoding.encoder import Encoder
from autobalance.encoding.levels import learn_counts, learn_one_hot, learn_rates
from autobalance.encoding.numbers import Scale
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.words import learn_words

# 100 shops of ten rows, then one of a single row and one of three.
SHOP = np.concatenate([np.repeat(np.arange(100), 10), [777_001], [777_003] * 3])


def shops(last_labels, **roles):
    y = np.append(np.arange(1000) % 7 == 0, np.array(last_labels, dtype=bool))
    columns = {"shop": SHOP, "till": SHOP % 2, "price": np.exp(SHOP % 13.0)}
    return TrainingRows(Rows(columns), y, **roles)


def answer(learned, shop):
    rows = Rows({"shop": np.array([shop]), "till": np.array([shop % 2]), "price": np.ones(1)})
    return learned.part.apply(rows)[0][0]


@pytest.mark.parametrize("columns", [["shop"], ["shop", "till"]])
@pytest.mark.parametrize("label", [0, 1])
def test_a_level_of_one_row_is_not_stored(columns, label):
    learned = learn_rates(shops([label, 0, 0, 1]), columns, "rate")
    assert answer(learned, 777_001) == answer(learned, 555) != answer(learned, 777_003)
    assert len(learned.part.keys) == 101


def test_a_few_rows_of_a_rare_class_look_as_if_one_of_them_were_not():
    all_rare, mixed = (
        learn_rates(shops(y), ["shop"], "rate") for y in ([0, 1, 1, 1], [1, 1, 0, 1])
    )
    assert np.array_equal(all_rare.part.table, mixed.part.table) and answer(mixed, 777_003) > 0


def test_a_level_of_one_group_or_one_weighted_row_has_no_rate():
    groups, weights = np.minimum(np.arange(1004), 1001), np.arange(1004) <= 1001
    for roles in ({"groups": groups}, {"weights": weights * 1.0}):
        assert answer(learn_rates(shops([0, 1, 1, 0], **roles), ["shop"], "rate"), 777_003) == 0


def test_a_value_that_occurs_once_has_no_count_and_no_median():
    training = shops([0, 0, 0, 1])
    (deviation,) = learn_deviations(training, ["price"], ["shop"])
    assert len(deviation.part.medians.keys) == 101
    assert len(learn_counts(training, ["shop"], "count").part.keys) == 101


def test_a_code_is_not_its_own_key():
    stored = pickle.dumps(learn_rates(shops([0, 0, 0, 1]), ["shop"], "rate").part)
    assert not any(np.array(777_003, kind).tobytes() in stored for kind in ("f8", "f4", "i4"))


def test_small_levels_of_a_small_category_share_a_column_and_are_forgotten():
    plan = pd.Series(["basic"] * 50 + ["pro"] * 46 + ["ann"] * 3 + ["bob"], dtype="category")
    part, outputs = learn_one_hot(TrainingRows(Rows({"plan": plan}), np.arange(100) > 90), "plan")
    assert part.names == ["plan_basic", "plan_pro", "plan_rare"] and len(part.keys) == 2
    assert np.sum(outputs, axis=1).tolist() == [50, 46, 4]


def test_a_large_category_is_not_named_when_some_rows_have_few_of_its_levels():
    X = pd.DataFrame({"client": [f"client-{'x' * (n // 10)}" for n in range(400)]})
    y = np.arange(400) % 4 == 0
    encoder = Encoder(check_dataset(X, y).schema).fit(X[:100], y[:100])
    assert b"client-x" not in pickle.dumps(encoder)


def test_a_word_of_very_few_texts_has_no_weight():
    texts = [f"paid late {n} {'zanzibar' * (n < 4)}" for n in range(100)]
    rows = Rows({"note": pd.Series(texts, dtype="category")})
    terms = learn_words(TrainingRows(rows, np.arange(100) < 10), "note").part.terms
    assert sorted(terms) == ["late", "paid", "paid late"]


def test_the_extremes_of_a_number_are_rounded_outwards():
    values = np.random.default_rng(0).normal(size=100)
    scale = Scale.learn(values)
    assert 0 < values.min() - scale.low < scale.spread
    assert 0 < scale.high - values.max() < scale.spread
