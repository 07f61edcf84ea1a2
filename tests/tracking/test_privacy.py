"""Under default settings nothing private reaches the tracking store or the saved model."""

import io
import pickle
import re
import zipfile
import zlib
from contextlib import suppress
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest

from autobalance import AutoBalanceClassifier

ROWS = 400
PASSWORD = "open hunter2"
MEASURES = ["dose", "weight", "pulse"]


def patients():
    """Three measurements that identify each row, and 300 e-mail addresses."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal([5, 70, 80], [1, 9, 11], (ROWS, 3)), columns=MEASURES)
    distance = (X["dose"] - 5) ** 2 + ((X["weight"] - 70) / 9) ** 2  # a ring suits a kernel
    X["email"] = [f"patient{n % 300}@clinic.example" for n in range(ROWS)]
    return X, distance + rng.normal(0, 0.3, ROWS) > 3.8


def opened(content):
    """These bytes, and whatever is zipped or compressed inside them."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for name in archive.namelist():
            yield from opened(archive.read(name))
    for start in re.finditer(rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08", content):
        with suppress(zlib.error):
            yield zlib.decompressobj(47).decompress(memoryview(content)[start.start() :])


def holds_any(content, patterns):
    """Whether the bytes hold one of the patterns. One pass finds where any of them may start."""
    starts = np.ndarray(len(content) - 7, "u8", content, strides=1)
    wanted = np.frombuffer(b"".join(pattern[:8] for pattern in patterns), "u8")
    places = np.flatnonzero(pd.Series(starts).isin(wanted))
    return any(content.startswith(tuple(patterns), place) for place in places)


def matrices_in(model):
    """Every matrix of floats that a pickle of the model holds."""
    found = []

    class Collector(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind == "f":
                found.append(value)
            return NotImplemented

    Collector(io.BytesIO()).dump(model)
    return found


def holds_rows(matrix, encoded):
    """Whether a row of the matrix has all the encoded measurements of a training row."""
    measured = encoded[:, [len(np.unique(column)) > 0.9 * ROWS for column in encoded.T]]
    rows = [set(row) for row in measured[:, : len(MEASURES)].astype("f4").tolist()]
    assert max(map(len, rows)) == len(MEASURES)
    stored = [set(row) for row in matrix.astype("f4").tolist()]
    return any(row <= cells for cells in stored for row in rows if len(row) > 1)


def leaks(folder, model, X):
    files = {path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    contents = {inner for outer in (*files, pickle.dumps(model)) for inner in opened(outer)}
    texts = [PASSWORD[-7:], "@clinic.example", "patient17"]
    found = {
        text
        for text in texts
        for code in ("utf-8", "utf-32-le")
        for content in contents
        if text.encode(code) in content
    }
    rows = X[MEASURES].to_numpy()
    rows = [*rows, *((rows - rows.mean(axis=0)) / rows.std(axis=0))]
    written = [row.astype(kind).tobytes() for row in rows for kind in ("f4", "f8")]
    if holds_any(b"".join(contents), written):
        found.add("raw rows")
    for saved in {path.read_bytes() for path in folder.rglob("model.joblib")}:
        predictor = joblib.load(io.BytesIO(saved))
        conformed = predictor.schema.conform(X)
        for member in predictor.members:
            stages = [np.asarray(member.encoder.encode(conformed))]
            for _, step in getattr(member.estimator, "steps", [])[:-1]:
                stages.append(np.asarray(step.transform(stages[-1])))
            if any(holds_rows(*pair) for pair in product(matrices_in(predictor), stages)):
                found.add("encoded rows")
    return found


def search(folder, store, **settings):
    X, y = patients()
    # SQLite has no login, so the password is an option that it is never asked for.
    uri = f"{store}?password={PASSWORD}"
    place = {"output_dir": folder / "run", "tracking_uri": uri, "register": "risk"}
    return leaks(folder, AutoBalanceClassifier(**place, **settings).fit(X, y), X)


@pytest.mark.filterwarnings("ignore")
def test_no_row_address_or_password_is_stored(tmp_path, store):
    assert search(tmp_path, store, n_trials=16) == set()
    assert list(tmp_path.glob("mlartifacts/models/*/artifacts/model.joblib"))


@pytest.mark.filterwarnings("ignore")
def test_the_rows_that_a_named_svm_keeps_are_found(tmp_path, store):
    assert search(tmp_path, store, classifiers=["svm"], n_trials=1) == {"encoded rows"}


def test_a_raw_row_at_any_offset_of_a_compressed_file_is_found(tmp_path):
    X, _ = patients()
    row = X[MEASURES].to_numpy()[7].astype("f4").tobytes()
    (tmp_path / "file").write_bytes(zlib.compress(b"odd" + row))
    assert leaks(tmp_path, None, X) == {"raw rows"}
