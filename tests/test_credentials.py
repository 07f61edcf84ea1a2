import copy
import pickle

import pytest

from autobalance.credentials import cause_of, hidden, revealed, without_password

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
