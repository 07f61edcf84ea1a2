"""From fitted members to the model that ships, with its decision rule and its estimate."""

from collections.abc import Sequence

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.truth import Truth
from autobalance.model.predictor import Member, Predictor
from autobalance.search.settings import Task
from autobalance.selection.assessment import Assessment, Evidence, assess, gather_evidence
from autobalance.selection.bootstrap import Draws
from autobalance.selection.estimate import bootstrap_risks
from autobalance.selection.scoring import Scored


def assemble(
    data: Dataset,
    members: list[Member],
    truth: Truth,
    scored: Sequence[Scored],
    risk: np.ndarray,
    draws: Draws,
    task: Task,
) -> tuple[Predictor, Assessment, Evidence]:
    """`scored` are the trials that the members were chosen from, and `risk` is out of fold."""
    drawn = bootstrap_risks(scored, truth, draws, task.goal, task.ensemble_size)
    evidence = gather_evidence(truth, risk, draws, drawn)
    rule, assessment = assess(evidence, task.goal)
    return Predictor(data.schema, data.classes, data.positive, members, rule), assessment, evidence
