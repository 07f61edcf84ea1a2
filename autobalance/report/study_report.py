"""The report of a user's own Optuna study, which has findings but no final model."""

from autobalance.report.effects import effect_panels
from autobalance.report.page import render
from autobalance.store.summary import Findings


def study_report(name: str, metric: str, findings: Findings, notes: list[str]) -> str:
    effects = effect_panels(findings)
    return render(
        "study.jinja", name=name, metric=metric, findings=findings, notes=notes, effects=effects
    )
