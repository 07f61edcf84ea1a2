import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from autobalance.encoding.rows import Rows
from autobalance.model.background_rows import Typical, made_up_rows
from autobalance.model.explain import importances, reasons

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": RNG.normal(size=400),
        "noise": np.where(RNG.random(400) < 0.2, np.nan, RNG.normal(size=400)),
        "alarm": (np.arange(400) < 8).astype(float),
        "note": pd.Categorical([f"text {row}" if row % 2 else "usual" for row in range(400)]),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), "D"),
    }
)
KINDS = dict(zip(FRAME, ["number", "number", "flag", "category", "date"], strict=True))
TYPICAL = Typical.learn(FRAME, np.arange(12, 400), np.arange(12))


def proba_of(frame):
    return expit(frame["size"].to_numpy() + 6 * frame["alarm"].to_numpy() - 3)[None]


def test_an_additive_model_gets_parts_in_proportion_to_its_terms():
    parts, baseline = reasons(proba_of, TYPICAL, KINDS, FRAME)
    assert parts[0].sum(axis=1) + baseline == pytest.approx(proba_of(FRAME)[0], abs=1e-12)
    assert np.abs(parts[0][:, [1, 3, 4]]).max() < 1e-12
    usual = np.log(baseline / (1 - baseline)) + 3
    assert parts[0, :8, 0] / parts[0, :8, 2] == pytest.approx((FRAME["size"][:8] - usual) / 6)


def test_a_cause_at_the_middle_of_a_column_is_found():
    def ring(frame):
        return np.where(frame["size"].abs() < 0.1, 0.9, 0.01)[None]

    parts, _ = reasons(ring, TYPICAL, KINDS, FRAME[FRAME["size"].abs() < 0.1])
    assert (parts[0, :, 0] > 0.8).all()


def test_importances_find_a_cause_that_few_rows_have():
    shares = importances(proba_of, TYPICAL, KINDS)
    assert shares[2] > 0.7 and shares[[1, 3, 4]].tolist() == pytest.approx([0, 0, 0])


def test_typical_values_are_plain_and_keep_none_that_occurs_once():
    text = json.dumps(vars(TYPICAL), allow_nan=False)
    assert Typical(**json.loads(text)) == TYPICAL
    assert "usual" not in text and "text" not in text
    assert not set(FRAME["size"]) & {*TYPICAL.common["size"], *TYPICAL.rare["size"]}


def test_a_large_categorys_levels_are_known_to_the_encoders_without_their_text():
    rows = made_up_rows(TYPICAL.common, KINDS, 16, RNG)
    assert (Rows(rows).keys("note") == Rows(FRAME).keys("note")[0]).sum() == 8
    four = FRAME.assign(note=pd.Categorical([f"{n if n < 40 else n % 4}." for n in range(400)]))
    levels = Typical.learn(four, np.arange(12, 400), np.arange(12)).common
    assert (
        len(set(pd.factorize(made_up_rows(levels, KINDS, 16, RNG)["note"].dropna().to_numpy())[0]))
        == 4
    )
    assert pd.isna(TYPICAL.middle_row(KINDS)["note"])


@pytest.mark.parametrize("rare", [3, 7, 16, 40])
def test_few_rare_rows_cannot_be_solved_for(rare):
    frame = FRAME.assign(note=pd.Categorical(["secret"] * 2 + ["usual"] * 398))
    found = Typical.learn(frame, np.arange(rare, 400), np.arange(rare)).rare
    assert len(set(found["size"])) == max(rare // 5, 1) and "secret" not in found["note"]
    assert not set(found["size"]) & set(FRAME["size"])
