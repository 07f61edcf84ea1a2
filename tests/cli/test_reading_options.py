"""What the commands make of a file without a header, and of private cells."""

import io
import json

import pandas as pd
import pytest

from tests.support import churn


def test_a_file_without_a_header_from_search_to_evaluation(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = churn()
    X = X[["calls", "spend"]].astype({"spend": object})
    X.loc[4, "spend"] = "ask Ann Lee"
    pd.concat([y, X], axis=1)[:200].to_csv("train.csv", header=False, index=False)
    pd.concat([y, X], axis=1)[200:].to_csv("new.csv", header=False, index=False)
    X[200:].to_csv("bare.csv", header=False, index=False)

    search = "search", "train.csv", "--target", "1", "--space", "fast", "--trials", "2"
    refused = cli(*search)
    assert refused.code == 2 and "--no-header" in refused.err
    done = cli(*search, "--no-header")
    assert done.code == 0 and "200 rows" in done.err and "'ask Ann Lee' (line 5)" in done.err
    summary = json.dumps(json.loads((tmp_path / "run" / "summary.json").read_text()))
    assert "'3' (1 of the rows, such as line 5)" in summary
    for path in (tmp_path / "run").rglob("*"):
        assert path.is_dir() or b"ask ann lee" not in path.read_bytes().lower()

    assert "--no-header" in cli("predict", "run", "bare.csv").err
    whole, bare = (
        cli("predict", "run", name, "--no-header").out for name in ("new.csv", "bare.csv")
    )
    assert whole == bare and len(pd.read_csv(io.StringIO(bare))) == 100
    assert "100 rows" in cli("evaluate", "run", "new.csv", "--no-header").out


@pytest.mark.parametrize(
    ("separator", "name", "more"),
    [
        ("   ", "spaces", ["--no-header", "--target", "3"]),
        ("   ", "spaces", ["--no-header", "--target", "1"]),
        (" ", "spaces", ["--target", "status"]),
        ("~", "tildes", ["--target", "status"]),
    ],
)
def test_a_separator_that_is_not_read_is_named(cli, tmp_path, separator, name, more):
    rows = [["size", "age", "status"], *([f"{n}.5", f"{n}", "ab"[n % 2]] for n in range(20))]
    path = tmp_path / "table.txt"
    path.write_text("\n".join(map(separator.join, rows["--no-header" in more :])))
    refused = cli("search", path, *more, "--out", tmp_path / "run")
    assert refused.code == 2 and f"separated by {name}" in refused.err
    assert "pass --no-header" not in refused.err


@pytest.mark.parametrize(
    "command", ["search", "predict", "evaluate", "refit", "resample", "compare", "report"]
)
def test_every_command_that_reads_a_table_has_all_reading_options(cli, command):
    shown = cli(command, "--help").out
    for name in ("--encoding", "--decimal", "--date-format", "--sheet", "--no-header"):
        assert name in shown
    assert ("gmean" in shown) == (command in ("search", "compare"))
