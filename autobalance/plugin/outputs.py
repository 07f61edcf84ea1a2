"""Where a search's trials, verdict and report go."""

import os
import warnings
from pathlib import Path
from typing import Any

import optuna

from autobalance.plugin.report_file import check_report_path, write_report
from autobalance.plugin.summary import StudySummary
from autobalance.store.folder import REPORT, SUMMARY
from autobalance.tracking.logger import MLflowLogger

_BESIDE_A_SEARCH = "study-report.html"


class Outputs:
    """The output folder and MLflow. Both are checked now, before any trial runs.

    With no folder, no tracking URI and no `MLFLOW_TRACKING_URI`, nothing is written.
    """

    def __init__(self, output_dir: Any, tracking_uri: str | None) -> None:
        self._report = None
        if output_dir is not None:
            folder = Path(output_dir).expanduser().resolve()
            # A folder that holds a model keeps that model's report.
            self._report = folder / (_BESIDE_A_SEARCH if (folder / SUMMARY).exists() else REPORT)
            check_report_path(self._report)

        self.logger = None
        if output_dir is not None or tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"):
            self.logger = MLflowLogger(output_dir, tracking_uri=tracking_uri)

    def publish(self, study: optuna.Study, summary: StudySummary) -> None:
        """Give MLflow's parent run the verdict and the report, and write the report."""
        if self.logger is None or summary.page is None:
            return
        self.logger.log_summary(study, summary)
        if self._report is not None:
            try:
                write_report(self._report, summary.page.html)
            except OSError as error:  # the search's result must not be lost with it
                warnings.warn(f"the report was not written: {error}", stacklevel=3)
