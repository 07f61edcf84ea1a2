"""Tables of mixed kinds and spellings give the same answer however they reach the model."""

import io
import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from autobalance import AutoBalanceClassifier
from autobalance.cli.training import Roles, read_training
from autobalance.columns.schema import Schema
from autobalance.data.dataset import check_dataset
from autobalance.io.formats import read_table
from tests.support import ENVIRONMENT, QUICK

ROWS = 120
START = pd.Timestamp("2021-03-01")
WORDS = [
    "late",
    "parcel",
    "was",
    "lost",
    "again",
    "refund",
    "please",
    "thanks",
    "driver",
    "rude",
    "box",
    "wet",
]

# Each makes a cell from a whole number below 1000: as it is written, and as it must be read.
SPELLINGS = {
    "float": lambda n: (n / 8, n / 8),
    "integer": lambda n: (n, n),
    "decimal comma": lambda n: (f"{n},25", n + 0.25),
    "grouped": lambda n: (f"{n * 1500:,}", n * 1500),
    "price": lambda n: (f"${n * 3:,}.50", n * 3 + 0.5),
    "percent": lambda n: (f"{n}%", n / 100),
    "count": lambda n: [("<1", 0.5), (">20", 20.5), ("never", None), (str(n % 20), n % 20)][
        min(n % 13, 3)
    ],
    "flag": lambda n: (n > 500, n > 500),
    "flag as text": lambda n: ("TRUE" if n > 500 else "false", n > 500),
    "timestamp": lambda n: (day(n), day(n)),
    "day first": lambda n: (f"{day(n):%d/%m/%Y}", day(n)),
    "month first": lambda n: (f"{day(n).month}/{day(n).day}/{day(n).year} 0:00:00", day(n)),
    "duration": lambda n: (pd.Timedelta(minutes=7 * n), 420 * n),
    "category": lambda n: (["basic", " plus ", "prö"][n % 3], ["basic", "plus", "prö"][n % 3]),
    "code": lambda n: (["007", "428", "250.80", "V57"][n % 4],) * 2,
    "remark": lambda n: (" ".join(WORDS[n // k % 12] for k in (1, 3, 7, 12, 31, 80)),) * 2,
}


def day(n):
    return START + pd.Timedelta(days=n)


def draw(rng, spellings):
    """A table as written, its true values, and its labels."""
    numbers = rng.integers(1000, size=(len(spellings), ROWS))
    written, true = {}, {}
    for spelling, column in zip(spellings, numbers.tolist(), strict=True):
        cells = list(map(SPELLINGS[spelling], column))
        gap = rng.choice([None, "?", "NA", "n/a"]) if isinstance(cells[0][0], str) else None
        for row in rng.choice(ROWS, rng.choice([0, 9])):
            cells[row] = gap, None
        written[spelling], true[spelling] = zip(*cells, strict=True)
    y = numbers[0] + rng.normal(0, 100, ROWS) > 750
    return pd.DataFrame(written), pd.DataFrame(true), y.astype(int)


def save(frame, folder, name):
    frame.to_csv(folder / f"{name}.csv", index=False)
    frame.to_parquet(folder / f"{name}.parquet", index=False)
    return folder / f"{name}.csv", folder / f"{name}.parquet"


def listed(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("seed", range(6))
def test_every_table_is_read_as_it_was_meant(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X, true, y = draw(rng, rng.choice(list(SPELLINGS), 7, replace=False).tolist())
    files = save(X.assign(y=y), tmp_path, "train")
    datasets = [
        check_dataset(X, y),
        check_dataset(pd.read_csv(files[0]).drop(columns="y"), y),
        *(read_training(path, Roles("y", None, None, None, [], []), {}) for path in files),
    ]
    assert len({data.fingerprint() for data in datasets}) == 1
    assert listed(datasets[0].frame) == listed(true)
    plain = json.loads(json.dumps(datasets[seed % 4].schema.to_plain(), allow_nan=False))
    schema = Schema.from_plain(plain)
    assert schema == datasets[seed % 4].schema == pickle.loads(pickle.dumps(schema))

    for rows in (slice(None), *(slice(row, row + 1) for row in rng.choice(ROWS, 2))):
        new = X[rows][rng.permutation(X.columns)]
        text, parquet = save(new, tmp_path, "new")
        for table in (
            read_table(text),
            read_table(parquet),
            pd.read_csv(text),
            pl.read_parquet(parquet),
            pq.read_table(parquet),
            new.to_dict("records"),
            new.to_dict("list") if len(new) > 1 else new.iloc[0].to_dict(),
            X[rows].to_numpy(),
            datasets[0].frame[rows],
        ):
            assert listed(schema.conform(table)) == listed(true[rows])


def test_the_five_ways_in_give_the_same_probabilities(tmp_path, cli):
    rng = np.random.default_rng(0)
    X, _, y = draw(rng, list(SPELLINGS))
    folder = tmp_path / "run"
    with pytest.warns(UserWarning, match="Read "):
        model = AutoBalanceClassifier(QUICK, n_trials=2, output_dir=folder).fit(X, y)
    pipeline, saved = model.best_pipeline().fit(X, y), joblib.load(folder / "model.joblib")
    expected, of_pipeline = model.predict_proba(X)[:, 1], pipeline.predict_proba(X)
    assert min(expected.std(), of_pipeline.std()) > 0.05

    # Alone, this row shows neither the order of its dates nor that its code is text.
    alone = np.flatnonzero(X["day first"].str.match("0") & X["code"].isin(["007", "250.80"]))[:1]
    frames, wanted = [], []
    for name, rows in {"all": np.arange(ROWS), "one": alone}.items():
        files = save(X.iloc[rows][rng.permutation(X.columns)], tmp_path, name)
        for path, read in zip(files, (pd.read_csv, pd.read_parquet), strict=True):
            frames.append(frame := read(path))
            wanted += expected[rows].tolist()
            done = cli("predict", folder, path)
            assert done.err == ""
            for found in (
                model.predict_proba(frame)[:, 1],
                saved.predict_proba(frame)[:, 1],
                pd.read_csv(io.StringIO(done.out))["probability"],
            ):
                np.testing.assert_allclose(found, expected[rows], atol=1e-5)
            np.testing.assert_allclose(pipeline.predict_proba(frame), of_pipeline[rows], atol=1e-5)

    joblib.dump(frames, tmp_path / "frames.joblib")
    script = f"""
import joblib, mlflow.pyfunc
model = mlflow.pyfunc.load_model({json.loads((folder / "summary.json").read_text())["model_uri"]!r})
print([p for rows in joblib.load("frames.joblib") for p in model.predict(rows)["probability"]])
"""
    tracked = ENVIRONMENT | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
    logged = subprocess.check_output([sys.executable, "-c", script], env=tracked, cwd=tmp_path)
    np.testing.assert_allclose(json.loads(logged.splitlines()[-1]), wanted, atol=1e-5)
