"""What is recorded about a search: its table, its set-up, and the terms of resuming it."""

import platform
from dataclasses import replace
from importlib.metadata import version
from numbers import Integral
from typing import Any

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.encoding.column_usage import column_uses
from autobalance.model.predictor import Predictor
from autobalance.search.problem import Problem
from autobalance.search.settings import Task
from autobalance.search.study import Study
from autobalance.store.summary import IN_ROW_ORDER, OTHER_SPLITS, About, SearchFacts, TableFacts
from autobalance.store.terms import terms_of
from autobalance.version import __version__

_LIBRARIES = "numpy", "pandas", "scikit-learn", "imbalanced-learn", "lightgbm", "optuna"


def table_facts(data: Dataset, source: dict[str, Any]) -> TableFacts:
    """Describe the training table. `source` says where it came from."""
    return TableFacts(
        **source,
        fingerprint=data.fingerprint(),
        rows=len(data.y),
        columns=data.schema.kinds,
        dropped=data.dropped,
        labels=data.labels,
        counts=list(data.counts.values()),
        positive=None if data.positive is None else data.labels[1],
    )


def search_facts(study: Study, task: Task, problem: Problem, refit_of: str | None) -> SearchFacts:
    """Describe how the search is set up."""
    return SearchFacts(
        id=study.id,
        space=task.space.name,
        space_source=problem.space.source,
        metric=task.goal.metric,
        validation=problem.folds.scheme,
        ensemble_size=task.ensemble_size,
        optimizer=type(task.optimizer).__name__ if task.optimizer else "TPE",
        seed=task.seed or 0,
        rows=int(problem.subsamples.rows_per_class.sum()),
        balance=study.balance,
        metric_sign=task.goal.metric_sign,
        cv=int(task.cv) if isinstance(task.cv, Integral) else None,
        may_guess=problem.data.may_guess,
        own_splits=_own_splits(task.cv, problem.folds),
        refit_of=refit_of,
    )


def _own_splits(cv: Any, folds: Folds) -> str | None:
    """What a refit must know of the user's splits, which a folder cannot store."""
    if cv is None or isinstance(cv, Integral):
        return None
    return IN_ROW_ORDER if folds.is_in_row_order else OTHER_SPLITS


def versions() -> dict[str, str]:
    """The versions of autobalance, Python and the libraries that the scores depend on."""
    ours = {"autobalance": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def study_terms(
    table: TableFacts, task: Task, folds: Folds, refit_of: str | None
) -> dict[str, Any]:
    """What must stay the same for stored trials to be comparable with new ones."""
    return {
        "data": table.fingerprint,
        "positive class": table.positive,
        "seed": task.seed,
        "folds": folds.fingerprint,
        "scores": len(folds.observed.y),
        **terms_of(task.goal, task.space),
        "refit of": refit_of,
    }


def with_final_facts(about: About, predictor: Predictor, task: Task, trials: int) -> About:
    """Add what is known only once the model is fitted."""
    encodings = [member.encoder for member in predictor.members]
    table = replace(about.table, uses=column_uses(predictor.schema, encodings))
    search = replace(about.search, trials=trials, ensemble_size=task.ensemble_size)
    return replace(about, table=table, search=search)
