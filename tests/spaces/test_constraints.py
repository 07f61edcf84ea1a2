import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTENC
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

from autobalance import InputError
from autobalance.data.dataset import check_dataset
from autobalance.encoding.table import Blocks
from autobalance.spaces.build import build_pipeline
from autobalance.spaces.for_table import for_table
from autobalance.spaces.parse import load_space, parse_space
from tests.spaces.tables import candidate_for, loans, scorer, steps_along

X, y = loans()
DEBT_UP = [0, 0, 1, 0, 0]
FEW = {"n_estimators": 25}
pytestmark = pytest.mark.filterwarnings("ignore:The new rows differ")


@pytest.mark.parametrize(
    "given",
    [
        LGBMClassifier(monotone_constraints=DEBT_UP, **FEW),
        LGBMClassifier(mc="0,0,1,0,0", **FEW),
        XGBClassifier(monotone_constraints="(0,0,1,0,0)", **FEW),
        XGBClassifier(monotone_constraints={"debt": 1}, **FEW),
        CatBoostClassifier(monotone_constraints=DEBT_UP, cat_features=[0, 1], **FEW),
        HistGradientBoostingClassifier(monotonic_cst=DEBT_UP, categorical_features=[0], max_iter=9),
        RandomForestClassifier(monotonic_cst=np.array(DEBT_UP), **FEW),
    ],
    ids=lambda given: type(given).__name__,
)
def test_a_classifiers_own_constraint_reaches_its_column_and_no_other(given):
    score = scorer(*candidate_for(X, y, given, "smote"))
    along_debt, along_age = (steps_along(score, X, column) for column in ("debt", "age"))
    assert along_debt.min() >= 0 < along_debt.max()
    assert along_age.min() < 0 < along_age.max()


def test_a_classifiers_own_direction_is_that_of_the_later_label():
    given = LGBMClassifier(monotone_constraints=[0, 0, -1, 0, 0], **FEW)
    labels = np.where(y, "bad", "good")
    candidate, data = candidate_for(X, labels, given, "smote")
    pipeline = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, labels)
    for risk in (scorer(candidate, data), lambda rows: pipeline.predict_proba(rows)[:, 0]):
        steps = steps_along(risk, X, "debt")
        assert steps.min() >= -1e-12 and steps.max() > 0


@pytest.mark.parametrize(
    "given",
    [
        LGBMClassifier(interaction_constraints=[[2], [0, 1, 3, 4]], **FEW),
        XGBClassifier(interaction_constraints="[[2], [0, 1, 3, 4]]", **FEW),
        HistGradientBoostingClassifier(interaction_cst=[{2}], max_iter=25),
    ],
    ids=lambda given: type(given).__name__,
)
def test_a_column_that_may_not_interact_moves_every_row_alike(given):
    candidate, data = candidate_for(X, y, given)
    pipeline = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, y)

    def spread(column):
        steps = steps_along(lambda r: np.diff(np.log(pipeline.predict_proba(r))), X, column)
        return np.ptp(steps, axis=0).max()

    assert spread("debt") < 1e-3 and spread("age") > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classifier": LGBMClassifier(monotone_constraints=[1, 0])}, "2 values, for 5 columns"),
        ({"classifier": LGBMClassifier(monotone_constraints=[1, 0, 0, 0, 0])}, "'region' holds"),
        ({"classifier": LGBMClassifier(categorical_feature=[2])}, "'debt' is read as numbers"),
        ({"classifier": XGBClassifier(feature_weights=[1, 1, 9, 1, 1])}, "its feature_weights"),
        ({"classifier": CalibratedClassifierCV(LGBMClassifier(mc=DEBT_UP))}, "estimator__mc"),
        ({"classifier": "lightgbm", "sampler": SMOTENC([0])}, "its categorical_features"),
        ({"classifier": "logistic", "monotone": {"debt": 1}}, "logistic cannot keep"),
        ({"classifier": "lightgbm", "monotone": {"dept": 1}}, "no column 'dept'"),
        ({"classifier": "lightgbm", "monotone": {"region": 1}}, "'region' holds text"),
        ({"classifier": "lightgbm", "monotone": {"debt": "up"}}, r"needs 1 \(up\) or -1"),
        ({"classifier": "lightgbm", "monotone": ["debt"]}, "must be a dict"),
        ({"classifier": LGBMClassifier(mc=DEBT_UP), "monotone": {"debt": -1}}, "other direction"),
    ],
)
def test_what_cannot_reach_its_column_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        candidate_for(X, y, **arguments)


def test_monotone_needs_two_classes():
    with pytest.raises(InputError, match="two classes"):
        candidate_for(X, np.arange(len(X)) % 3, "lightgbm", monotone={"debt": 1})


def test_monotone_keeps_the_classifiers_that_can_and_is_stored_with_the_space():
    data = check_dataset(X, y)
    space = for_table(load_space("default"), data, X, {"debt": 1}, named=False)
    assert list(space.classifiers) == ["lightgbm", "additive", "extra_trees"]
    assert parse_space(space.source, space.name) == space == for_table(space, data, X)
    assert space.classifiers["additive"].monotone == {"debt": 1}


@pytest.mark.parametrize(
    ("seed", "classifier", "sampler"),
    [
        (0, "lightgbm", "teacher_smote"),
        (1, "additive", "bda_smote"),
        (2, "xgboost", "class_weight"),
        (3, "catboost", "smote"),
        (4, "extra_trees", "mgs"),
        (5, "random_forest", "none"),
    ],
)
def test_no_score_moves_against_a_monotone_column_with_every_derived_column_on(
    seed, classifier, sampler
):
    X, y = loans(1200, seed)
    X["branch"] = np.random.default_rng(seed).integers(0, 30, len(X)).astype(str) + "b"
    data = check_dataset(X, y)
    feature_groups = Blocks(data.training(), data.schema).survey.feature_groups()
    worst, trees = {}, {"n_estimators": 200} if classifier == "additive" else FEW
    for monotone in ({}, {"debt": 1, "income": -1}):
        score = scorer(*candidate_for(X, y, classifier, sampler, feature_groups, monotone, **trees))
        steps = np.hstack([steps_along(score, X, "debt"), -steps_along(score, X, "income")])
        worst[bool(monotone)] = steps.min()
        assert steps.max() > 0
    assert worst[True] >= 0 > worst[False]
