"""The files of a parent run: the report, its plots, and tables that MLflow's UI can show."""

import base64
import html
import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from autobalance.tracking.entries import RunEntry
from autobalance.tracking.mlflow_client.runs import ParentRun

_TABLES_TAG = "mlflow.loggedArtifacts"
_PLOT = re.compile(r'<img src="data:image/(svg|png)[^,]*,([^"]+)" alt="([^"]*)"')


def report_files(report: str) -> dict[str, bytes]:
    """The report, and the plots taken out of it, as drawing them again would take a second."""
    found = {"report.html": report.encode()}
    for kind, content, title in _PLOT.findall(report):
        name = "-".join(re.findall(r"\w+", html.unescape(title).lower()))[:80]
        found[f"plots/{name}.{kind}"] = base64.b64decode(content)
    return found


def log_files(
    parent_run: ParentRun, files: Mapping[str, bytes], tables: Mapping[str, pd.DataFrame]
) -> None:
    """Each replaces its namesake, where `MlflowClient.log_table` would append to it."""
    texts = {
        f"{name}.json": table.to_json(orient="split", index=False, default_handler=str).encode()
        for name, table in tables.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in {**files, **texts}.items():
            (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        parent_run.client.log_artifacts(parent_run.run_id, scratch)
    paths = dict.fromkeys([*logged_tables(parent_run), *texts])
    listed = [{"path": path, "type": "table"} for path in paths]
    parent_run.log(RunEntry(tags={_TABLES_TAG: json.dumps(listed)}))


def logged_tables(parent_run: ParentRun) -> list[str]:
    listed = json.loads(
        parent_run.client.get_run(parent_run.run_id).data.tags.get(_TABLES_TAG, "[]")
    )
    return [found["path"] for found in listed if found["type"] == "table"]
