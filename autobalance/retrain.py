"""Refit a search's model on new rows: the same members and weights, with no search."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from autobalance.columns.schema import Schema
from autobalance.columns.tables import Table, as_frame, view
from autobalance.data.alignment import check_aligned
from autobalance.data.dataset import Dataset, check_dataset
from autobalance.data.labels import per_row
from autobalance.data.new_rows import class_codes
from autobalance.data.splits import HOLDOUT_FROM_RARE
from autobalance.data.trained_rows import share_trained_on
from autobalance.decision.assessment import cautions
from autobalance.decision.goal import LIMITS, METRICS, costs_as_given, goal_for
from autobalance.decision.optimism import less_optimism, selection_optimism
from autobalance.errors import InputError
from autobalance.run import run_search
from autobalance.search.settings import check_settings
from autobalance.search.trial import COMPLETE
from autobalance.spaces.parse import parse_space
from autobalance.spaces.space import Candidate, Space
from autobalance.spaces.suggest import stored_candidate
from autobalance.store.destination import Destination
from autobalance.store.journal import stored_identity
from autobalance.store.overwriting import check_apart
from autobalance.store.result import Result
from autobalance.store.summary import IN_ROW_ORDER, OTHER_SPLITS
from autobalance.tracking.republish import logged_to

_FLAGS = {"groups": "--group", "times": "--time", "sample_weight": "--weight"}
_FORWARD_FOLDS = 3
_READ_BY_RULE = "number", "date"
_THREE_FOLDS_FROM_RARE = 100
_OF_THE_SEARCH = "verdict", "sampler_ranking", "effects", "good_ranges"


def refit(
    old: Result,
    X: Any,
    y: Any,
    roles: Mapping[str, Any],
    source: dict[str, Any],
    earlier: Destination,
    on_warning: Callable[[str], None],
    function: Callable[..., float] | None = None,
    **given: Any,
) -> tuple[Result, optuna.Study, Destination]:
    """Validate and fit the members of the `old` model on new rows.

    `roles` has the groups, times and weights, and `given` arguments as the estimator has them.
    `earlier` is where `old` was stored, and `function` is its metric if that is the user's own.
    """
    started = time.monotonic()
    about = old.summary.about
    link = old.summary.model_uri or about.search.id
    given = {name: value for name, value in given.items() if value is not None}
    if "output_dir" in given:
        _check_folder(Path(given["output_dir"]).expanduser().resolve(), earlier.output_dir, link)
    logged = logged_to(earlier)
    place = {"tracking_uri": logged.tracking_uri, "experiment": logged.experiment}
    arguments = {name: value for name, value in old.arguments().items() if name != "space"}
    arguments |= place | given
    if arguments.get("output_dir") or arguments["tracking_uri"]:
        arguments.setdefault("register", logged.register)

    frame = old.predictor.schema.conform(X, check=False)
    data = _same_table(old, X, frame, y, roles, arguments["cv"])
    data, goal = goal_for(data, **_searched_goal(old, function))
    space = _space_of(old)
    settings = check_settings(space, goal, **arguments)
    task = replace(settings.task, members=_members(old, space))
    cv = task.cv or _folds_for(data, about.search.own_splits, on_warning)
    settings = replace(settings, task=replace(task, cv=cv))
    share = share_trained_on(old.evidence, frame, about.table.rows)
    adjust = partial(_with_the_searchs_findings, old, share, function, on_warning)
    source = {"name": about.table.name, "target": about.table.target} | source
    result, study = run_search(data, settings, started, source, on_warning, adjust, link)
    for trial in result.leaderboard[result.leaderboard["state"] != COMPLETE].itertuples():
        on_warning(f"a member ({trial.classifier}, {trial.sampler}) is left out: {trial.reason}")
    return result, study, settings.destination


def _check_folder(folder: Path, old_folder: Path | None, link: str) -> None:
    """Refuse a folder that holds anything but a refit of the same model, which then runs again."""
    earlier = stored_identity(folder)
    is_taken = bool(earlier) and earlier.get("refit of") != link
    if is_taken or (old_folder and folder.is_relative_to(old_folder)):
        raise InputError(
            f"a refit never changes a search's folder, as {folder} would. Give a new one"
        )
    check_apart(folder)


def _same_table(
    old: Result, X: Any, as_predict_reads: pd.DataFrame, y: Any, roles: Mapping[str, Any], cv: Any
) -> Dataset:
    """The new rows, which must have the columns, classes and roles that the search's had."""
    check_aligned(X, y=y, **roles)
    for role in _roles_of(old):
        if roles[role] is None:
            raise InputError(f"the search had {role} ({_FLAGS[role]}), so a refit needs them too")
    labels = old.predictor.labels
    codes = class_codes(per_row(np.ravel(y), "the target", np.shape(y)[0]), labels)
    if absent := [label for code, label in enumerate(labels) if code not in codes]:
        raise InputError(
            f"the new rows have no class {absent[0]!r}. A refit keeps the classes "
            f"{', '.join(map(repr, labels))}; for others, run a new search"
        )
    y = np.array(labels, dtype=old.predictor.classes_.dtype)[codes]
    positive = None if old.predictor.positive is None else labels[1]
    schema = old.predictor.schema
    table = _same_columns(schema, X, as_predict_reads)
    may_guess = old.summary.about.search.may_guess
    data = check_dataset(table, y, pos_label=positive, cv=cv, may_guess=may_guess, **roles)
    return replace(data, schema=_with_the_old_rules(data.schema, schema))


def _with_the_old_rules(new: Schema, old: Schema) -> Schema:
    """Let the new model read numbers and dates as the old one does, whatever these rows show."""
    readings = dict(new.readings or {})
    for name, reading in (old.readings or {}).items():
        if reading.kind in _READ_BY_RULE and new.kinds.get(name) == reading.kind:
            readings[name] = reading
    return replace(new, readings=readings or None, numbered=old.numbered)


def _roles_of(old: Result) -> list[str]:
    about = old.summary.about
    if about.table.roles is not None:
        return [role for role in _FLAGS if role in about.table.roles]
    # Formats 1 and 2 tell only how they validated. A large table's sample has weights of its own.
    is_uneven = len(np.unique(old.evidence.get("weight", 1))) > 1
    signs = {
        "groups": "grouped" in about.search.validation,
        "times": "forward" in about.search.validation,
        "sample_weight": is_uneven and about.search.rows == about.table.rows,
    }
    return [role for role, was_given in signs.items() if was_given]


def _same_columns(schema: Schema, X: Any, as_predict_reads: pd.DataFrame) -> Any:
    """`X` under the search's names and in its order, with each column of the kind that it had.

    Numbers and dates are read by the old model's rules, as `predict` reads them.
    """
    if not schema.named:
        return X
    frame, table = as_frame(X), view(X)
    if table.named:
        names = dict(zip(frame.columns[schema.positions(X)], schema.kinds, strict=True))
        frame = frame.rename(columns=names)
    else:
        frame = frame.set_axis(schema.names, axis=1)
    if added := [name for name in frame if name not in schema.names]:
        raise InputError(
            f"the search did not have the column(s) {', '.join(map(repr, added))}, and a refit "
            "keeps the columns. Drop them (--drop), or use them in a new search with start_from"
        )
    frame = frame[[name for name in schema.names if name in frame]].copy()
    for name, kind in schema.kinds.items():
        if kind == "category":
            frame[name] = frame[name].astype("category")
        elif kind in _READ_BY_RULE and schema.readings:
            frame[name] = as_predict_reads[name].to_numpy()
    return Table(frame, table.source)


def _limits(old: Result) -> dict[str, Any]:
    goal = old.summary.assessment.goal
    return {name: goal.get(name) for name in LIMITS} | {"costs": costs_as_given(goal)}


def _searched_goal(old: Result, function: Callable[..., float] | None) -> dict[str, Any]:
    """The search's metric and limits. An operating point that was moved is moved again later."""
    metric, assessment = old.summary.about.search.metric, old.summary.assessment
    if metric not in METRICS and function is None:
        raise InputError(
            f"the search's metric {metric} is a function that the saved model does not hold. "
            "In Python, call set_params(metric=...) before refit"
        )
    limits = _limits(old)
    if metric in ("recall", "precision"):  # these need the floor that they were last given
        metric = assessment.goal["metric"]
    elif old.summary.moved:
        limits = {"costs": costs_as_given(assessment.reported)}
    return {"metric": metric if metric in METRICS else function, **limits}


def _folds_for(data: Dataset, own_splits: str | None, on_warning: Callable[[str], None]) -> Any:
    """Choose the folds of a refit that was given none. `own_splits` describes the search's."""
    if data.times is None and data.groups is None:
        if own_splits == IN_ROW_ORDER:
            return TimeSeriesSplit(_FORWARD_FOLDS)
        if own_splits == OTHER_SPLITS:
            on_warning(
                "the search had splits of your own, which this refit does not have, so its folds "
                "are random. If yours kept groups or times apart, give those (--group, --time), "
                "or a splitter with set_params(cv=...)"
            )
    return _few_folds(data)


def _few_folds(data: Dataset) -> int | None:
    """Fewer folds than a search needs to tell trials apart, unless its own scheme is special."""
    rarest = min(data.counts.values())
    if data.groups is not None or data.times is not None or rarest >= HOLDOUT_FROM_RARE:
        return None
    return 3 if rarest >= _THREE_FOLDS_FROM_RARE else min(5, rarest)


def _space_of(old: Result) -> Space:
    """Rebuild the old space. Unused objects of the user's are dropped: a folder lacks them."""
    search = old.summary.about.search
    members = old.summary.findings.ensemble
    source = dict(search.space_source)
    for role in ("sampler", "classifier"):
        used = {member[role] for member in members}
        entries = source[f"{role}s"].items()
        source[f"{role}s"] = {n: e for n, e in entries if n in used or "estimator" not in e}
    # The members keep their values, however large the table has grown.
    source["classifiers"] = {
        name: {key: value for key, value in table.items() if key != "stopping"}
        for name, table in source["classifiers"].items()
    }
    return parse_space(source, search.space)


def _members(old: Result, space: Space) -> list[tuple[Candidate, float]]:
    """The candidates of the old model, each with its weight."""
    balance = old.summary.about.search.balance
    members = old.summary.findings.ensemble
    return [(stored_candidate(member, space, balance), member["weight"]) for member in members]


def _with_the_searchs_findings(
    old: Result,
    share: float,
    function: Callable[..., float] | None,
    on_warning: Callable[[str], None],
    new: Result,
) -> Result:
    """Give a refit the search's verdict and operating point, and lower its estimate.

    The members look too good on the `share` of the rows that they were selected on.
    """
    optimism = old.summary.optimism
    notes = list(new.summary.notes)
    if share and old.summary.about.search.refit_of is None:
        labels = old.predictor.labels
        optimism = selection_optimism(old.evidence, old.summary.assessment, function, labels)
    optimism = {name: share * amount for name, amount in optimism.items() if share}
    if optimism:
        notes.append(
            f"the members were selected on up to {share:.0%} of these rows, which the estimate "
            "allows for"
        )
    findings = {name: getattr(old.summary.findings, name) for name in _OF_THE_SEARCH}
    earlier = old.summary.about.search
    search = replace(new.summary.about.search, cv=earlier.cv)
    search = replace(search, own_splits=search.own_splits or earlier.own_splits)
    summary = replace(
        new.summary,
        about=replace(new.summary.about, search=search),
        findings=replace(new.summary.findings, compared_trials=[], **findings),
        assessment=less_optimism(new.summary.assessment, optimism),
        optimism=optimism,
        notes=notes,
    )
    new = replace(new, summary=summary)
    if old.summary.moved:
        new = new.at(function=function, labels=new.predictor.labels, **_limits(old))
        for caution in cautions(new.summary.assessment):
            on_warning(caution)
    return new
