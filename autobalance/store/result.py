"""What a search leaves: the model, the summary, the leaderboard and the evidence behind them."""

import pickle
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from autobalance.decision.assessment import Evidence, reassess
from autobalance.model.compact_format import is_compact, is_ours, model_text
from autobalance.model.loading import COMPACT
from autobalance.model.predictor import Predictor
from autobalance.store import folder as files
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import Summary
from autobalance.store.writing import Writer, json_text, write_together

EVIDENCE = "evidence.npz"


@dataclass(frozen=True)
class Result:
    predictor: Predictor
    summary: Summary
    leaderboard: pd.DataFrame
    evidence: Evidence

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the summary as plain data, so that it names none of its classes.

        That and the leaderboard are mostly names and gaps, and are packed.
        """
        tables = {"summary": self.summary.to_plain(), "leaderboard": self.leaderboard}
        packed = zlib.compress(pickle.dumps(tables))
        return {"predictor": self.predictor, "evidence": self.evidence, "packed": packed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "packed" in state:
            state |= pickle.loads(zlib.decompress(state.pop("packed")))
        vars(self).update(state, summary=Summary.from_plain(state["summary"]))

    def at(self, **point: Any) -> "Result":
        """The same model at another threshold, or at the best one for floors or costs."""
        rule, assessment = reassess(self.evidence, self.summary.assessment, **point)
        summary = replace(self.summary, assessment=assessment, moved=True)
        return replace(self, predictor=replace(self.predictor, rule=rule), summary=summary)

    def save(self, folder: Path) -> None:
        trials, summary = csv_text(self.leaderboard), json_text(self.summary.to_plain())
        (folder / files.STUDY).mkdir(exist_ok=True)
        portable: dict[Path, Writer] = {}
        if is_compact(self.predictor):
            portable[folder / COMPACT] = lambda file: file.write(
                model_text(self.predictor).encode()
            )
        write_together(
            {
                **portable,
                folder / files.MODEL: lambda file: joblib.dump(self.predictor, file),
                folder / files.STUDY / EVIDENCE: lambda file: np.savez(file, **self.evidence),
                folder / files.TRIALS: lambda file: file.write(trials.encode()),
                folder / files.SUMMARY: lambda file: file.write(summary.encode()),
            }
        )
        if not portable and is_ours(folder / COMPACT):  # an earlier search's would be loaded first
            (folder / COMPACT).unlink()


def load_result(folder: Path) -> Result:
    summary = files.read_search_summary(folder)
    path, earlier = (folder / name / EVIDENCE for name in (files.STUDY, files.EARLIER_STUDY))
    if earlier.exists() and not path.exists():  # the search that set it aside has not finished
        path = earlier
    evidence = files.read_arrays(path, files.REBUILD)
    return Result(files.read_model(folder), summary, files.read_trials(folder), evidence)
