import sys

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from autobalance import InputError
from autobalance.search.fitting import resample
from autobalance.spaces.estimators import keeps_rows
from autobalance.spaces.parse import load_space, parse_space
from autobalance.spaces.presets import preset_names
from autobalance.spaces.subset import subset, with_stopping_ranges
from tests.spaces.tables import candidate_for, examples, loans


@pytest.mark.parametrize("preset", preset_names())
def test_a_presets_classifier_that_keeps_rows_is_only_compared(preset):
    for entry in load_space(preset).classifiers.values():
        assert entry.compare_only == keeps_rows(entry) == (entry.name in ("svm", "knn"))
        assert not (entry.compare_only and preset in ("default", "fast"))


def test_kept_rows_are_found_inside_other_estimators():
    assert keeps_rows(CalibratedClassifierCV(SVC()))
    assert keeps_rows(make_pipeline(Nystroem(), LogisticRegression()))
    assert not keeps_rows(CalibratedClassifierCV(LogisticRegression()))


def test_names_come_from_any_preset_and_the_part_parses_again():
    part = subset(load_space("fast"), ["mwmote", "smote"], ["svm", "xgboost"], baseline=True)
    assert list(part.samplers) == ["none", "smote", "mwmote"]
    assert set(part.classifiers) == {"svm", "xgboost"}
    assert not part.classifiers["svm"].compare_only
    assert parse_space(part.source, part.name) == part


def test_a_spaces_own_entry_wins_and_may_name_a_sampler_that_was_left_out():
    search = {"C": {"choice": [7], "when": {"sampler": ["class_weight"]}}}
    mine = {"svm": {"class": "sklearn.svm.SVC", "search": search}}
    part = subset(load_space({"extends": "fast", "classifiers": mine}), ["smote"], ["svm"])
    assert parse_space(part.source, "again").classifiers["svm"].search["C"].values == (7,)


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no sampler 'smot'; choose from none, smote.*prowsyn"):
        subset(load_space("default"), ["smot"])


def test_a_missing_library_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(InputError, match=r"pip install 'autobalance\[catboost\]'"):
        subset(load_space("default"), classifiers=["catboost"])


def test_a_booster_gets_more_trees_only_where_it_stops_early():
    space = load_space("default")
    wider = with_stopping_ranges(space)
    trees = [each.classifiers["lightgbm"].search["n_estimators"] for each in (space, wider)]
    assert [span.values[1] for span in trees] == [500, 3000]
    assert parse_space(wider.source, wider.name) == wider == with_stopping_ranges(wider)


def test_a_sampler_objects_class_sizes_go_by_the_users_labels():
    X, y = loans()
    given = SMOTE(sampling_strategy={0: 123})
    candidate, data = candidate_for(X, 1 - y, "logistic", given)
    rows = resample(candidate.sampler, examples(candidate, data)[1], 0)
    assert np.bincount(rows.y).tolist() == [320, 123]
    assert given.sampling_strategy == {0: 123}
