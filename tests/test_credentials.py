import copy
import pickle

import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from autobalance import AutoBalanceClassifier, InputError
from autobalance.credentials import cause_of, hidden, revealed, without_password
from tests.support import QUICK, churn, free_port

ADDRESSES = {
    "postgresql://me:hunter2@db:5432/x": "postgresql://me@db:5432/x",
    "postgresql+psycopg://me:open hunter2@db/x": "postgresql+psycopg://me@db/x",
    "mysql://me:a@b/c?d#hunter2@db/x": "mysql://me@db/x",
    "postgresql://db:5432/x?sslmode=require&password=a@hunter2": (
        "postgresql://db:5432/x?sslmode=require"
    ),
    "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2": "mssql+pyodbc:///",
    "host=db password='open hunter2'": "host=db",
    "https://hunter2@host/mlflow": "https://host/mlflow",
    "https://me:p%40hunter2@host": "https://host",
    "https://host/?api_key=hunter2&sig=hunter2": "https://host/",
    "https://host?hunter2": "https://host",
    "me:hunter2@host:5000": "host:5000",
    "http:/me:hunter2@host": "host",
}


@pytest.mark.parametrize(("address", "shown"), ADDRESSES.items())
def test_a_password_is_copied_but_neither_shown_nor_pickled(address, shown):
    secret = hidden(address)
    assert secret == revealed(copy.deepcopy(secret)) == address
    assert {str(secret), f"{secret}", pickle.loads(pickle.dumps(secret))} == {shown}
    assert repr(secret) == repr(shown)
    quoted_in_part = ValueError(f"bad port {address[address.index('hunter2') :]!r}")
    assert "hunter2" not in cause_of(quoted_in_part, secret)


@pytest.mark.parametrize(
    "address",
    ["sqlite:////home/me@work/a.db", "./runs@2", "databricks://team:a", "tcp://[::1]:8786"],
)
def test_an_address_without_a_password_is_left_alone(address):
    assert without_password(address) == address and hidden(address) is address


@pytest.mark.parametrize("argument", ["tracking_uri", "storage", "scheduler"])
def test_an_estimator_keeps_its_password_for_clones_alone(argument):
    address = "postgresql://me:open hunter2@127.0.0.1/db"
    model = clone(AutoBalanceClassifier().set_params(**{argument: address}))
    assert revealed(getattr(model, argument)) == address
    nested = make_pipeline(model)
    shown = repr(model), repr(nested), model.get_params(), estimator_html_repr(nested)
    assert "hunter2" not in str(shown) and b"hunter2" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("argument", "address", "message"),
    [
        ("tracking_uri", "http://me:open hunter2@127.0.0.1:{}", "cannot reach MLflow"),
        ("tracking_uri", "http://127.0.0.1:{}?api_key=hunter2", "cannot reach MLflow"),
        ("tracking_uri", "me:hunter2@127.0.0.1:{}", "cannot reach MLflow"),
        ("storage", "postgresql://me:open hunter2@127.0.0.1:{}/db", "cannot open the storage"),
        ("storage", "me:hunter2@127.0.0.1:{}/db", "cannot open the storage"),
        ("scheduler", "tcp://127.0.0.1:{}?token=hunter2", "no Dask scheduler answers"),
    ],
)
def test_a_service_that_is_down_is_named_without_its_password(
    argument, address, message, monkeypatch, tmp_path
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message) as caught:
        AutoBalanceClassifier(QUICK, **{argument: address.format(free_port())}).fit(*churn())
    assert "hunter2" not in str(caught.value) and caught.value.__context__ is None
    assert "hunter2" not in str(list(tmp_path.rglob("*")))
