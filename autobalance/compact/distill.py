"""From finished trials to one LightGBM, with an estimate of its own.

Each fold gets a student, whose teacher was chosen and fitted without that fold's rows. Their
out-of-fold scores calibrate the final student, and set its threshold and its estimate.

On a large table a LightGBM trial is usually about as good as the ensemble, and teaching would
take the time that found it. That trial is then the compact model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from autobalance.compact.student import DistillConfig, TeacherMember, teach
from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.data.subsamples import Subsamples
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.budget import unless_memorised
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored, score_out_of_fold
from autobalance.encoding.left_out import LeftOutRates
from autobalance.encoding.table import Blocks
from autobalance.ensemble.finish import FinalFit, bootstrap_samples
from autobalance.ensemble.growth import measure_slopes
from autobalance.ensemble.members import choose, completed, shortlist_of
from autobalance.ensemble.refit import Allowance, RefitError, refit, subsample_ratio
from autobalance.ensemble.selection import select_in_each_sample
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import BootstrapSamples, interval
from autobalance.metrics.calibration import calibrated, fit_calibration
from autobalance.metrics.metrics import measure
from autobalance.model.predictor import Member, raw_scores
from autobalance.model.trees import Trees
from autobalance.search.budget import Budget
from autobalance.search.portfolio import usual_groups
from autobalance.search.problem import Problem
from autobalance.search.settings import Task
from autobalance.search.trial import Trial, best_first
from autobalance.spaces.boosting import is_lightgbm
from autobalance.store.summary import Compaction

# How far in the objective a large table's LightGBM may trail the best trial, and still ship.
_CLOSE = 0.03
# A fold's student gets this share of the final one's synthetic rows and time.
_FOLD_EFFORT = 0.4
_STUDENT_SECONDS = 3.0
_MAX_SHARE = 0.55
_LIKELY_MEMBERS = 10
_COMPARED = "average_precision", "roc_auc"


@dataclass(frozen=True)
class _Model:
    """The compact model, before it has a decision rule and an estimate.

    `scored` is what it was chosen from, itself first, and `sources` the trials behind it.
    `counts` are the rows of each class that it learned from. `fitted_proba` is as in `Refit`.
    """

    member: Member
    scored: list[Scored]
    sources: list[tuple[Trial, float]]
    counts: np.ndarray
    notes: list[str]
    fitted_proba: Callable[[ValidationLabels], np.ndarray]
    synthetic_rows: int | None = None


def seconds_to_keep(folds: Folds, budget: Budget, trials: Sequence[Trial]) -> float:
    """Estimate what a time budget must hold back from the trials, to make the compact model."""
    ranked = best_first(trials)
    if boosters := _boosters(ranked, folds):
        return budget.refit_ratio * (boosters[0].seconds + budget.encoding_seconds(trials))
    teachers = (1 + budget.refit_ratio) * sum(t.seconds for t in ranked[:_LIKELY_MEMBERS])
    students = _STUDENT_SECONDS * (1 + _FOLD_EFFORT * len(folds.folds))
    most = _MAX_SHARE * (budget.seconds or 0)
    return min(teachers + students * len(folds.observed.targets), most) if ranked else 0.0


def _boosters(ranked: Sequence[Trial], folds: Folds) -> list[Trial]:
    """List the LightGBM trials that could ship as they are, best first."""
    return [
        trial
        for trial in (ranked if folds.is_large else ())
        if is_lightgbm(trial.candidate.classifier.entry)
        and trial.candidate.classifier.arguments.get("features", "standard") == "standard"
        and trial.objective >= ranked[0].objective - _CLOSE
    ]


def fit_compact(
    problem: Problem, trials: Sequence[Trial], task: Task, budget: Budget, threads: int = 1
) -> FinalFit:
    """Fit one LightGBM in the place of the ensemble, and measure what it loses by that."""
    data, subsamples, folds = problem.data, problem.subsamples, problem.folds
    observed = folds.observed
    ranked = completed(trials)
    shortlist = shortlist_of(ranked, observed, task)
    chosen = _chosen_without_each_fold(shortlist, folds, task)
    boosters = _boosters(ranked, folds)
    slopes = measure_slopes(problem, boosters[:1] or ranked[:1], budget, trials)
    if boosters:
        ratio = subsample_ratio(folds, subsamples)
        encoding = budget.encoding_seconds(trials)
        allowed = Allowance(budget.left_for_refit(ranked), ratio, encoding, threads)
        model = _best_booster(boosters[:_LIKELY_MEMBERS], data, subsamples, task, allowed)
    else:
        usual = usual_groups(folds.feature_groups)
        feature_groups = tuple(name for name, is_on in usual.items() if is_on)
        teacher = _teacher_members(shortlist, observed, task)
        config = DistillConfig(teacher, feature_groups, problem.seed)
        scored = _cross_validated(config, chosen.members, folds, task.goal, budget, ranked)
        config = replace(config, seconds=budget.left_for_refit(ranked))
        model = _distilled(config, scored, data, subsamples.rows(0))

    own = model.scored[0]
    proba = calibrated(own.scores, own.calibration)
    samples = bootstrap_samples(problem, trials, budget)
    compaction = Compaction(
        trees=len(model.member.estimator.trees),
        synthetic_rows=model.synthetic_rows,
        against_ensemble=_differences(proba, chosen.proba, observed, samples),
    )
    return FinalFit(
        members=[model.member],
        trials=model.sources,
        chosen_from=model.scored,
        proba=proba,
        fitted_proba=model.fitted_proba,
        counts=model.counts,
        slopes=slopes,
        notes=model.notes,
        compaction=compaction,
    )


def _best_booster(
    boosters: list[Trial], data: Dataset, subsamples: Subsamples, task: Task, allowed: Allowance
) -> _Model:
    """Refit the best of the LightGBM trials, and keep its trees as plain data."""
    sources = [(boosters[0], 1.0)]
    try:
        fitted = refit(sources, data, subsamples, task.seed or 0, allowed)
    except RefitError as error:
        raise InputError(f"no compact model could be fitted: {error}") from error
    member = replace(fitted.members[0], estimator=Trees.of(fitted.members[0].estimator.booster_))
    scored = [trial.scored for trial in boosters]
    return _Model(member, scored, sources, fitted.counts, fitted.notes, fitted.fitted_proba)


def _teacher_members(
    shortlist: list[Trial], observed: ValidationLabels, task: Task
) -> list[TeacherMember]:
    """Choose the ensemble that would ship, heaviest member first."""
    chosen = choose(shortlist, observed, task)
    return [TeacherMember(trial, share, trial.scored.calibration) for trial, share in chosen]


@dataclass(frozen=True)
class _Chosen:
    """Each fold's ensemble, and the out-of-fold probabilities that these give together."""

    members: list[list[TeacherMember]]
    proba: np.ndarray


def _chosen_without_each_fold(shortlist: list[Trial], folds: Folds, task: Task) -> _Chosen:
    """Choose each fold's members, weights and calibrations on the rows of the other folds."""
    observed = folds.observed
    weights = np.array([_weights_without(fold.slots, observed) for fold in folds.folds])
    # Each fold takes the place of a bootstrap sample: the other folds inside, and itself outside.
    splits = BootstrapSamples(inside=weights, outside=observed.weight - weights)
    scored = [trial.scored for trial in shortlist]
    picks, probas = select_in_each_sample(scored, observed, splits, task.goal, task.ensemble_size)

    proba = np.empty_like(probas[0])
    members = []
    for fold, weight, picked, own in zip(folds.folds, weights, picks, probas, strict=True):
        proba[:, fold.slots] = own[:, fold.slots]
        used = np.argsort(-picked, kind="stable")[: np.count_nonzero(picked)]
        lines = np.array([scored[index].calibration for index in used])
        if not task.goal.is_plain:
            rows = np.flatnonzero(weight)
            scores = np.array([scored[index].scores for index in used])
            lines = fit_calibration(scores[..., rows], observed.targets[:, rows], weight[rows])
        pairs = zip(used, lines, strict=True)
        members.append([TeacherMember(shortlist[i], picked[i], line) for i, line in pairs])
    return _Chosen(members, proba)


def _weights_without(slots: np.ndarray, observed: ValidationLabels) -> np.ndarray:
    """Return the rows' weights, with 0 for one fold's rows and their groups.

    Where that would leave a class without rows, as a single holdout does, all rows stay.
    """
    others = observed.weight * ~np.isin(observed.unit, observed.unit[slots])
    has_every_class = np.bincount(observed.y, others, observed.n_classes).all()
    return others if has_every_class else observed.weight


def _cross_validated(
    config: DistillConfig,
    fold_teachers: list[list[TeacherMember]],
    folds: Folds,
    goal: Goal,
    budget: Budget,
    ranked: Sequence[Trial],
) -> Scored:
    """Teach a student on each fold, and score them as one trial. Time is left for the final one."""
    observed = folds.observed
    scores = np.empty(observed.targets.shape, dtype=np.float32)
    for done, (fold, members) in enumerate(zip(folds.folds, fold_teachers, strict=True)):
        shares_of_time = len(folds.folds) - done + 1 / _FOLD_EFFORT
        seconds = budget.left_for_refit(ranked) / shares_of_time
        own = replace(config, members=members, seconds=seconds, effort=_FOLD_EFFORT)
        student = teach(fold.training, fold.blocks, observed.labels, own)
        _, X_valid = fold.matrices(config.feature_groups)
        scores[:, fold.slots] = raw_scores(student.trees, X_valid)
    return score_out_of_fold(scores, observed, goal)[0]


def _distilled(config: DistillConfig, scored: Scored, data: Dataset, rows: np.ndarray) -> _Model:
    """Teach the final student on these `rows` of the table. `scored` are the folds' students."""
    training = data.take(rows).training()
    blocks = Blocks(training, data.schema)
    student = teach(training, blocks, data.labels, config)
    member = Member(student.encoding, student.trees, scored.calibration, 1.0)

    def fitted_proba(observed: ValidationLabels) -> np.ndarray:
        matrix = LeftOutRates(training).put_into(blocks.encoded(config.feature_groups)[1])
        proba = member.proba(matrix[rows.searchsorted(observed.rows)])
        return unless_memorised(proba, calibrated(scored.scores, scored.calibration), observed)

    notes = []
    if len(student.members) < len(config.members):
        fitted = f"{len(student.members)} of {len(config.members)}"
        notes.append(f"the teacher had {fitted} members, as the rest took too long or failed")
    if len(rows) < len(data.y):
        notes.append(f"the final model learned from {len(rows):,} of the {len(data.y):,} rows")
    total = sum(each.share for each in student.members)
    sources = [(each.trial, each.share / total) for each in student.members]
    counts = np.bincount(training.y)
    return _Model(member, [scored], sources, counts, notes, fitted_proba, student.synthetic_rows)


def _differences(
    compact: np.ndarray, ensemble: np.ndarray, observed: ValidationLabels, samples: BootstrapSamples
) -> dict[str, dict[str, float]]:
    """Compare how well two models' probabilities order the rows, with 90% intervals."""
    no_decisions = np.zeros(len(observed.y), dtype=np.int8)
    ours = measure(_COMPARED, compact, no_decisions, observed, samples.inside)
    theirs = measure(_COMPARED, ensemble, no_decisions, observed, samples.inside)
    return {name: interval(ours[name] - theirs[name]) for name in _COMPARED}
