"""What a search leaves: the model, the summary, the leaderboard and the evidence behind them."""

import pickle
import warnings
import zlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline

from autobalance.decision.assessment import reassess, reported_goal
from autobalance.decision.curves import on_final_scale, point_of, tradeoff
from autobalance.decision.evidence import Evidence, stored_labels
from autobalance.decision.goal import Goal, costs_as_given
from autobalance.decision.optimism import less_optimism
from autobalance.errors import REBUILD, InputError
from autobalance.model.compact_format import is_compact, is_ours, model_text
from autobalance.model.loading import COMPACT, load
from autobalance.model.predictor import Member, Predictor
from autobalance.spaces.estimators import unfitted
from autobalance.spaces.own_pipeline import OwnEncoder
from autobalance.store import folder as files
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import Summary
from autobalance.store.writing import Writer, json_text, pickle_writer, text_writer, write_together

EVIDENCE = "evidence.npz"
_OF_GOAL = "metric", "min_precision", "min_recall", "max_flagged", "confidence"


@dataclass(frozen=True)
class Result:
    predictor: Predictor
    summary: Summary
    leaderboard: pd.DataFrame
    evidence: Evidence

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the summary as plain data, so that the pickle names none of its classes.

        The summary and the leaderboard are mostly names and gaps, so they are compressed.
        """
        tables = {"summary": self.summary.to_plain(), "leaderboard": self.leaderboard}
        packed = zlib.compress(cloudpickle.dumps(tables))
        return {"predictor": self.predictor, "evidence": self.evidence, "packed": packed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "packed" in state:
            state |= pickle.loads(zlib.decompress(state.pop("packed")))
        vars(self).update(state, summary=Summary.from_plain(state["summary"]))

    def at(self, **point: Any) -> "Result":
        """Return the same model at another threshold, or at the best one for some limits."""
        rule, assessment = reassess(self.evidence, self.summary.assessment, **point)
        optimism = dict(self.summary.optimism)
        if reported_goal(assessment).costs != reported_goal(self.summary.assessment).costs:
            optimism.pop("cost", None)  # it was measured in other money
        assessment = less_optimism(assessment, optimism)
        summary = replace(self.summary, assessment=assessment, optimism=optimism, moved=True)
        return replace(self, predictor=replace(self.predictor, rule=rule), summary=summary)

    def arguments(self) -> dict[str, Any]:
        """Return the estimator's arguments for this space and seed, and for the current rule."""
        about = self.summary.about
        goal = self.summary.assessment.goal
        return {name: goal.get(name) for name in _OF_GOAL} | {
            "space": about.search.space_source,
            "costs": costs_as_given(goal),
            "cv": about.search.cv,
            "pos_label": about.table.positive,
            "ensemble_size": about.search.ensemble_size,
            "compact": is_compact(self.predictor),
            "random_state": about.search.seed,
        }

    def operating_points(self) -> pd.DataFrame:
        """Tabulate what a range of thresholds gives, with the rule in use among them."""
        observed = stored_labels(self.evidence)
        proba = self.evidence["risk"]
        rule = self.predictor.rule
        if observed.n_classes != 2:
            raise InputError(
                f"thresholds need two classes, and this model has {observed.n_classes}"
            )
        if "final" in self.evidence:
            proba = on_final_scale(proba, self.evidence["final"], observed.weight)
        costs = reported_goal(self.summary.assessment).costs_of(observed)
        goal = Goal(costs=rule.costs, cost_columns=rule.cost_columns)
        along = tradeoff(proba, observed, goal, costs)
        in_use = point_of(rule, proba, observed, costs)
        points = pd.concat([pd.DataFrame([in_use]), pd.DataFrame(along)]).drop_duplicates("flagged")
        columns = list(dict.fromkeys(["threshold", *in_use]))
        return points.sort_values("flagged", ignore_index=True).reindex(columns=columns)

    def save(self, folder: Path) -> None:
        """Write the model, the evidence, the leaderboard and the summary, all or none."""
        writers: dict[Path, Writer] = {}
        if has_compact := is_compact(self.predictor):
            writers[folder / COMPACT] = text_writer(model_text(self.predictor))
        writers[folder / files.MODEL] = pickle_writer(self.predictor)
        writers[folder / files.STUDY / EVIDENCE] = partial(np.savez, **self.evidence)
        writers[folder / files.TRIALS] = text_writer(csv_text(self.leaderboard))
        writers[folder / files.SUMMARY] = text_writer(json_text(self.summary.to_plain()))
        (folder / files.STUDY).mkdir(exist_ok=True)
        write_together(writers)
        if not has_compact and is_ours(folder / COMPACT):  # an earlier one would be loaded first
            (folder / COMPACT).unlink()


def load_result(folder: Path) -> Result:
    """Open all that `Result.save` wrote."""
    summary = files.read_search_summary(folder)
    arrays = files.read_arrays(_evidence_file(folder), REBUILD)
    predictor = load(folder)
    _restore_classifiers(summary, predictor)
    return Result(predictor, summary, files.read_trials(folder), arrays)


def _restore_classifiers(summary: Summary, predictor: Predictor) -> None:
    """Put the user's own classifiers back into the space, of which a summary has only the text."""
    entries = summary.about.search.space_source["classifiers"]
    members = () if is_compact(predictor) else predictor.members
    pairs = zip(summary.findings.ensemble, members, strict=False)
    # Class weighting sets an argument of the classifier, so such a member is the last choice.
    for row, member in sorted(pairs, key=lambda pair: pair[0]["sampler"] == "class_weight"):
        entry = entries[row["classifier"]]
        if isinstance(entry.get("estimator"), str):
            entry["estimator"] = _as_given(member)


def _as_given(member: Member) -> Any:
    """Rebuild the user's unfitted classifier, with the steps of its Pipeline that pick columns."""
    classifier = unfitted(member.estimator)
    if not isinstance(member.encoder, OwnEncoder):
        return classifier
    steps = getattr(classifier, "steps", [("classifier", classifier)])
    return Pipeline([("own_encoder", unfitted(member.encoder)), *steps])


def load_all_there_is(path: Path) -> Result | Predictor:
    """Open the result in an output folder, or the model alone if the rest is missing."""
    needed = path / files.SUMMARY, path / files.TRIALS, _evidence_file(path)
    if not all(file.is_file() for file in needed):
        return load(path)
    try:
        return load_result(path)
    except InputError as error:
        model = load(path)
        warnings.warn(f"only the model was opened, as {error}", UserWarning, stacklevel=3)
        return model


def _evidence_file(folder: Path) -> Path:
    """Find the evidence. An earlier study's counts until the search that replaces it ends."""
    path, earlier = (folder / name / EVIDENCE for name in (files.STUDY, files.EARLIER_STUDY))
    return earlier if earlier.exists() and not path.exists() else path
