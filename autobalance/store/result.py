"""What a search leaves: the model, the summary, the leaderboard and the evidence behind them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from autobalance.model.predictor import Predictor
from autobalance.selection.assessment import Evidence, reassess
from autobalance.store import folder as files
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import Summary

_EVIDENCE = Path(files.STUDY, "evidence.npz")


@dataclass(frozen=True)
class Result:
    predictor: Predictor
    summary: Summary
    leaderboard: pd.DataFrame
    evidence: Evidence

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the summary as plain data, so that it names none of its classes."""
        return vars(self) | {"summary": self.summary.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, summary=Summary.from_plain(state["summary"]))

    def at(self, **point: Any) -> "Result":
        """The same model at another threshold, or at the best one for floors or costs."""
        rule, assessment = reassess(self.evidence, self.summary.assessment, **point)
        summary = replace(self.summary, assessment=assessment, moved=True)
        return replace(self, predictor=replace(self.predictor, rule=rule), summary=summary)

    def save(self, folder: Path) -> None:
        with files.replacing(folder / files.MODEL) as file:
            joblib.dump(self.predictor, file)
        files.write_arrays(folder / _EVIDENCE, self.evidence)
        files.write_text(folder / files.TRIALS, csv_text(self.leaderboard))
        files.write_json(folder / files.SUMMARY, self.summary.to_plain())


def load_result(folder: Path) -> Result:
    summary = files.read_search_summary(folder)
    evidence = files.read_arrays(folder / _EVIDENCE)
    return Result(files.read_model(folder), summary, files.read_trials(folder), evidence)
