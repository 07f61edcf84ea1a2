"""What the commands make of a file without a header, and of private cells."""

import io
import json

import pandas as pd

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
