"""A compact model as a file: what it answers, holds, needs and refuses."""

import json
import pickle
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import pytest

import autobalance
from autobalance import InputError
from autobalance.data.dataset import check_dataset
from autobalance.decision.rule import Rule
from autobalance.encoding.table import FEATURE_GROUPS, Blocks
from autobalance.model.background_rows import Typical
from autobalance.model.compact_format import model_text
from autobalance.model.predictor import Member, Predictor, raw_scores
from autobalance.model.trees import Trees
from tests.support import ENVIRONMENT, ROOT, churn

FIXTURE = ROOT / "tests/fixtures/model-1.zip"


def shop(rows=1000):
    """Every kind of column, with one name that looks like the file's own marks."""
    X, y = churn(rows)
    rng = np.random.default_rng(1)
    stores = rng.integers(40, size=rows)
    X["store"] = [f"store {n}" for n in stores]
    X["$type"] = X["spend"].fillna(50) * rng.uniform(0.9, 1.1, rows) * (1 + stores / 150)
    words = np.where(y == "left", "slow and far too dear", "quick and good value")
    X["remark"] = [f"the service was {w} said person{n}" for n, w in enumerate(words)]
    X.loc[::11, "plan"] = None
    return X, y


def with_every_encoder(X, y):
    data = check_dataset(X, y)
    encoding, matrix = Blocks(data.training(), data.schema).encoded(FEATURE_GROUPS)
    settings = {"objective": "binary", "verbose": -1, "min_data_in_leaf": 3, "num_leaves": 6}
    settings |= {"feature_fraction": 0.1, "num_threads": 1}
    trees = Trees.of(lightgbm.train(settings, lightgbm.Dataset(np.asarray(matrix), data.y), 30))
    member = Member(encoding, trees, np.array([[0.9, 0.1]]), 1.0)
    typical = Typical.learn(data.frame, np.flatnonzero(data.y == 0), np.flatnonzero(data.y))
    rule = Rule(costs=(10.0, 50.0), cost_columns=(None, "$type"))
    curve = np.array([[-3, -1, 2], [0.5, -0.4, 0.3]])
    return Predictor(data.schema, data.classes, data.positive, [member], rule, typical, curve)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, y = shop()
    model, path = with_every_encoder(X, y), tmp_path_factory.mktemp("compact") / "model.json"
    path.write_text(model_text(model))
    return SimpleNamespace(X=X, y=y, model=model, path=path)


def test_the_file_gives_the_same_answers_and_reasons(saved):
    loaded, X = autobalance.load(saved.path), saved.X
    kinds = {type(part).__name__ for part in loaded.members[0].encoder.parts}
    assert kinds >= {"Number", "Lookup", "Amount", "Deviation", "Words"}
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert pd.DataFrame(model.answer(X)).equals(pd.DataFrame(saved.model.answer(X)))
        assert model.explain(X[:2]).equals(saved.model.explain(X[:2]))
    assert model_text(loaded) == saved.path.read_text()


@pytest.mark.parametrize("classes", [[False, True], [3, 7], [1.0, 2.0], ["é", "$x"]])
def test_labels_keep_their_type(saved, tmp_path, classes):
    classes = pd.Series(classes).to_numpy()
    (tmp_path / "m.json").write_text(model_text(replace(saved.model, classes_=classes)))
    found = autobalance.load(tmp_path / "m.json").classes_
    assert found.dtype == classes.dtype and found.tolist() == classes.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"linear_tree": True},
        {"min_child_samples": 500},
        {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1},
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_plain_trees_score_as_lightgbm_does(settings, classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), rng.integers(40, size=300)]).astype(np.float32)
    y = ((X[:, 0] > 0) + X[:, 1] % 3).astype(int) % classes
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=3, cat_smooth=1)
    model.set_params(n_jobs=1, **settings).fit(X, y, categorical_feature=[1])
    assert np.array_equal(raw_scores(Trees.of(model.booster_), X), raw_scores(model, X))


def test_outputs_stand_side_by_side_however_many_trees_each_has():
    X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    settings = {"verbose": -1, "num_threads": 1}
    boosters = [
        lightgbm.train(settings, lightgbm.Dataset(X, target), rounds)
        for target, rounds in ((X[:, 0] * X[:, 2], 8), (np.ones(200), 5), (2 * X[:, 1], 3))
    ]
    trees = Trees.side_by_side([Trees.of(booster) for booster in boosters])
    assert np.array_equal(trees.decision_function(X).T, [each.predict(X) for each in boosters])


def outcome(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = {name: values.tolist() for name, values in model.answer(rows).items()}
        except InputError as error:
            return str(error)
    return answer, [str(each.message) for each in caught]


def test_one_row_as_a_dict_gets_what_it_gets_in_a_table(saved):
    model, rows = autobalance.load(saved.path), saved.X[:25].to_dict("records")
    odd = [None, np.nan, np.inf, -1e9, 3, np.float32(2), True, "?", "4,5", " PRO ", "2023-01-31"]
    rows += [rows[0] | {name: cell} for name in rows[0] for cell in odd]
    rows += [{name.upper(): cell for name, cell in rows[0].items()}, {"spend": 1.0}]
    for row in rows:
        assert outcome(model, row) == outcome(model, [row]), row
    columns = saved.X[:3].to_dict("list")
    assert np.array_equal(model.predict_proba(columns), model.predict_proba(saved.X[:3]))


def test_the_file_holds_no_row_and_no_text_that_occurs_once(saved):
    text = saved.path.read_text()
    assert "person" not in text and "far too" in text
    # Only a column's median, extremes and percentiles may be values of the table.
    assert 0 < sum(repr(value) in text for value in saved.X["$type"]) <= 8


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda text: text[: len(text) // 2], "is cut short"),
        (lambda text: "", "is cut short"),
        (lambda text: text.replace('"min_saving":0.0', '"min_saving":0.5'), "checksum differs"),
        (lambda text: text.replace('"sha256"', '"sum"'), "lacks 'sha256'"),
        (lambda text: text.replace('"format":3', '"format":4'), "format 4.*Upgrade"),
        (lambda text: "[1]", "not an autobalance model"),
    ],
)
def test_a_cut_edited_or_newer_file_is_refused_by_name(saved, tmp_path, change, problem):
    (tmp_path / "mine.json").write_text(change(saved.path.read_text()))
    with pytest.raises(InputError, match=f"mine.json.*{problem}"):
        autobalance.load(tmp_path / "mine.json")


def test_an_indented_copy_still_opens(saved, tmp_path):
    content = json.dumps(json.loads(saved.path.read_text()), indent=2)
    (tmp_path / "model.json").write_text(content, newline="\r\n")
    assert np.array_equal(autobalance.load(tmp_path).proba(saved.X), saved.model.proba(saved.X))


def test_it_predicts_without_scikit_learn_optuna_or_mlflow(saved):
    program = """
import json, sys
sys.modules.update(dict.fromkeys(["sklearn", "imblearn", "joblib", "optuna", "mlflow", "pyarrow"]))
import autobalance
print(autobalance.load(sys.argv[1]).predict_proba(json.loads(sys.argv[2])).tolist())
"""
    rows = saved.X[:20].to_json(orient="records", date_format="iso")
    command = [sys.executable, "-c", program, saved.path, rows]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == saved.model.predict_proba(json.loads(rows)).tolist()


@pytest.mark.parametrize("name", ["costs", "classes"])
def test_a_stored_model_of_format_1_answers_as_it_did(tmp_path, name):
    """`costs` has every encoder and a cost column, and `classes` is a student of three classes."""
    shutil.unpack_archive(FIXTURE, tmp_path)
    model, rows = (
        autobalance.load(tmp_path / name),
        json.loads((tmp_path / "rows.json").read_text()),
    )
    answer = model.answer(rows)
    for column, values in json.loads((tmp_path / name / "expected.json").read_text()).items():
        assert answer[column].tolist() == pytest.approx(values, abs=1e-6)
    assert model.predict(rows[0]) == answer["prediction"][0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_load_opens_a_folder_of_format_1(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", tmp_path)
    row = dict.fromkeys(autobalance.load(tmp_path / "run").feature_names_in_)
    for path in tmp_path.rglob("model.joblib"):
        model = autobalance.load(path.parent)
        assert model.predict(row).shape == (1,)
    assert model.threshold_ > 0


def test_load_opens_any_output_folder(searched, tmp_path):
    expected = searched.model.predict_proba(searched.X)
    for path in (searched.folder, str(searched.folder / "model.joblib")):
        assert np.array_equal(autobalance.load(path).predict_proba(searched.X), expected)
    with pytest.raises(InputError, match="nowhere does not exist"):
        autobalance.load(tmp_path / "nowhere")
