"""A served model answers as the model in Python does, or refuses."""

import asyncio
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from fastapi import Request
from mlflow.pyfunc import scoring_server

from autobalance import AutoBalanceClassifier, InputError
from autobalance.columns.levels import MAX_LEVELS, OTHER, seal
from autobalance.columns.reading import Reading
from autobalance.model.csv_requests import refuse_ambiguous_cells
from autobalance.tracking.mlflow_client.model import save_model
from tests.servers import serving
from tests.support import ENVIRONMENT, QUICK, free_port

pytestmark = pytest.mark.filterwarnings("ignore:The new rows differ")
ROWS = 900
# Each column's cells, as a file has them. Columns of 30 levels store them sealed.
CELLS = {
    "plan": ["pro", "None", "basic"],
    "extras": ["None", *(f"extra{n}" for n in range(29))],
    "note": ["None", *(f"the caller asked about offer {n} twice" for n in range(40))],
    "town": ["Lyon", "Graz", "Pisa"],
    "zip": ["02134", "00501", "90210", "W1"],
    "branch": ["007", "7", "12", "B"],
    "shop": ["007", "7", "12E3", "041", *(f"S{n}" for n in range(26))],
    "diagnosis": ["250.1", "250.10", "401.90", "V70"],
    "lot": ["1E3", "A1", "55"],
    "account": ["9007199254740993", "12", "X"],
    "paperless": ["yes", "no"],
    "calls": ["1", "4", "9"],
    "amount": ["1.250,50", "61,5", "2.400,00", "7,25"],
    "joined": ["13/01/2022", "02/03/2022", "25/12/2023"],
}
USUAL = {name: cells[-1] for name, cells in CELLS.items()}


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """A model in which every cell of CELLS matters, and the endpoint of MLflow's server for it."""
    rng = np.random.default_rng(0)
    picks = {name: rng.integers(len(cells), size=ROWS) for name, cells in CELLS.items()}
    X = pd.DataFrame({name: np.array(CELLS[name])[pick] for name, pick in picks.items()})
    risk = sum(pick == 0 for pick in picks.values()) + rng.normal(size=ROWS)
    space = {"samplers": {"none": {}}, "classifiers": QUICK["classifiers"]}
    model = AutoBalanceClassifier(space, n_trials=1, cv=2).fit(X, risk > 5)
    folder = tmp_path_factory.mktemp("logged")
    save_model(model._result.predictor, folder, mlflow.models.Model())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("work"))  # MLflow 3.7 makes mlflow.db when it loads
        loaded = mlflow.pyfunc.load_model(str(folder))
        patch.setattr(os, "environ", dict(os.environ))  # the server marks its process there
        app = scoring_server.init(loaded)
    endpoint = next(route.endpoint for route in app.routes if route.path == "/invocations")
    return SimpleNamespace(model=model, folder=folder, loaded=loaded, endpoint=endpoint)


def answer(logged, body):
    """The server's answer to CSV text or to JSON."""
    is_csv = isinstance(body, str)
    content = body if is_csv else json.dumps(body)
    headers = [(b"content-type", b"text/csv" if is_csv else b"application/json")]

    async def receive():
        return {"type": "http.request", "body": content.encode()}

    request = Request({"type": "http", "headers": headers}, receive)
    return json.loads(asyncio.run(logged.endpoint(request)).body)


def rows_with(name, *cells):
    return [USUAL | {name: cell} for cell in cells]


def as_csv(rows):
    return pd.DataFrame(rows, dtype=object).to_csv(index=False)


def assert_as_in_python(logged, found, rows):
    assert "predictions" in found, found
    found = pd.DataFrame(found["predictions"])
    assert found["probability"].tolist() == pytest.approx(logged.model.predict_proba(rows)[:, 1])
    assert found["prediction"].tolist() == logged.model.predict(rows).tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("plan", ["pro", "unseen", "?"]),
        ("town", ["Lyon", None, "NA"]),
        ("zip", ["02134", "00501", "07777"]),
        ("zip", ["02134", None]),
        ("branch", ["12"]),
        ("branch", ["007", "7", "B"]),
        ("shop", ["041", None, "300"]),
        ("diagnosis", ["401.90"]),
        ("account", ["9007199254740993"]),
        ("paperless", ["no", None, "TRUE"]),
        ("paperless", ["True", None, "False"]),
        ("calls", ["4", None, "?", "2.5"]),
        ("amount", ["1.250,50", "1.250"]),
        ("amount", ["61", "1250"]),
        ("amount", ["61.5", "1250.25"]),
        ("joined", ["02/03/2022", None]),
    ],
)
def test_what_csv_can_carry_is_read_rightly(logged, name, cells):
    rows = rows_with(name, *cells)
    assert_as_in_python(logged, answer(logged, as_csv(rows)), rows)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("plan", ["None"]),
        ("plan", ["pro", "None"]),
        ("extras", ["extra1", "None"]),
        ("note", ["None"]),
        ("branch", ["007", "7"]),
        ("shop", ["007", "7"]),
        ("shop", ["12E3"]),
        ("diagnosis", ["250.1", "250.10"]),
        ("lot", ["1E3", "55"]),
        ("account", ["9007199254740993", None]),
        ("amount", ["1.250", "900"]),
    ],
)
def test_what_csv_cannot_carry_is_refused_and_json_carries_it(logged, name, cells):
    rows = rows_with(name, *cells)
    guessed = logged.model.predict_proba(pd.read_csv(io.StringIO(as_csv(rows))))
    assert guessed[:, 1].tolist() != pytest.approx(logged.model.predict_proba(rows)[:, 1])
    refusal = answer(logged, as_csv(rows))["message"]
    assert f"column {name!r}" in refusal and '{"inputs": [' in refusal
    for key in ("inputs", "dataframe_records"):
        assert_as_in_python(logged, answer(logged, {key: rows}), rows)


def test_every_form_of_json_keeps_gaps_numbers_and_flags(logged):
    rows = [
        USUAL | {"plan": "None", "calls": 4, "paperless": True, "amount": 61.5, "town": None},
        USUAL | {"plan": None, "calls": None, "paperless": None, "amount": None, "zip": "02134"},
        USUAL | {"calls": "?", "paperless": False, "amount": 1250, "joined": None},
    ]
    for sent in (rows, rows[1:2]):
        columns = {name: [row[name] for row in sent] for name in CELLS}
        split = {"columns": list(CELLS), "data": [list(row.values()) for row in sent]}
        forms = [("inputs", sent), ("inputs", columns), ("instances", sent)]
        for key, content in [*forms, ("dataframe_records", sent), ("dataframe_split", split)]:
            assert_as_in_python(logged, answer(logged, {key: content}), sent)


def test_a_cell_that_the_model_cannot_read_is_named(logged):
    assert "column 'calls': 'many'" in answer(logged, as_csv(rows_with("calls", "many")))["message"]


@pytest.mark.parametrize(("form", "cell"), [("%d%m%Y", "01112022"), ("%Y.%m", "2022.10")])
def test_a_date_that_lost_a_zero_is_refused(logged, form, cell):
    schema = with_reading(logged, "joined", Reading("date", date_format=form))
    rows = pd.read_csv(io.StringIO(as_csv(rows_with("joined", cell))))
    with pytest.raises(InputError, match="'joined': a date arrived as the number"):
        refuse_ambiguous_cells(rows, schema)


def with_reading(logged, name, reading):
    schema = logged.model._result.predictor.schema
    return replace(schema, readings=schema.readings | {name: reading})


def test_a_gap_is_no_doubt_in_a_column_whose_rare_levels_are_merged(logged):
    schema = with_reading(logged, "town", Reading("category", levels=("guest", OTHER)))
    rows = pd.read_csv(io.StringIO(as_csv(rows_with("town", "guest", None))))
    refuse_ambiguous_cells(rows, schema)
    with pytest.raises(InputError, match="'town': a gap may have been"):
        refuse_ambiguous_cells(
            rows, with_reading(logged, "town", Reading("text", levels=("None",)))
        )


def test_a_number_is_refused_where_its_spelling_may_not_be_stored(logged):
    rows = pd.read_csv(io.StringIO(as_csv(rows_with("town", "09999"))))
    unpadded = Reading("category", sealed=seal([str(n) for n in range(MAX_LEVELS)]))
    padded = Reading("category", sealed=seal([f"{n:05}" for n in range(MAX_LEVELS)]))
    refuse_ambiguous_cells(rows, with_reading(logged, "town", unpadded))
    for reading in (padded, Reading("text")):
        with pytest.raises(InputError, match=r"'town': .* 9999"):
            refuse_ambiguous_cells(rows, with_reading(logged, "town", reading))


def assert_served(logged, python):
    """Start `mlflow models serve`, and send it JSON, CSV, and CSV that it must refuse."""
    port = free_port()
    server = f"http://127.0.0.1:{port}"
    serve = [python, "-m", "mlflow", "models", "serve", "-m", logged.folder]
    serve += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    python_path = ENVIRONMENT["PYTHONPATH"] if python == sys.executable else ""
    environment = ENVIRONMENT | {"PYTHONPATH": python_path, "PATH": path}
    plain = rows_with("zip", "02134", None)
    with_none = rows_with("plan", "None", "pro")
    url = f"{server}/invocations"
    csv = {"Content-Type": "text/csv"}
    with serving(serve, f"{server}/ping", env=environment):
        from_json = requests.post(url, json={"dataframe_records": with_none})
        from_csv = requests.post(url, as_csv(plain), headers=csv)
        refused = requests.post(url, as_csv(with_none), headers=csv)
    assert_as_in_python(logged, from_json.json(), with_none)
    assert_as_in_python(logged, from_csv.json(), plain)
    assert refused.status_code == 400 and "may have been the value 'None'" in refused.text


def test_the_model_is_served_by_mlflows_own_command(logged):
    assert_served(logged, sys.executable)


@pytest.mark.skipif(not os.environ.get("AUTOBALANCE_NEW_ENVIRONMENT"), reason="installs packages")
def test_the_model_is_served_from_an_environment_of_its_requirements(logged, tmp_path):
    environment = tmp_path / "venv"
    pins = logged.folder / "requirements.txt"
    subprocess.run(["uv", "venv", "-p", sys.executable, environment], check=True)
    subprocess.run(["uv", "pip", "install", "-p", environment, "-r", pins], check=True)
    assert_served(logged, environment / "bin/python")
