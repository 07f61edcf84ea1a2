"""What `AutoBalanceSearchCV` and `AutoBalanceSampler` share as scikit-learn estimators."""

from typing import Any

from sklearn.base import BaseEstimator

from autobalance.credentials import HidesPasswords
from autobalance.plugin.outputs import Outputs
from autobalance.plugin.study import SearchResult
from autobalance.plugin.summary import study_page, summary_of
from autobalance.report.study_page import StudyPage
from autobalance.spaces.estimators import clonable


class SearchMixin(HidesPasswords):
    """Keeps a search's findings as fitted attributes, and shows its report in a notebook."""

    _page: StudyPage | None = None

    def _keep_findings(self, result: SearchResult, best_index: int, outputs: Outputs) -> None:
        """Set the attributes that both estimators have, and publish the verdict and the report."""
        page = study_page(result.study, applied=best_index)
        summary = summary_of(page, page.verdict)
        self._page = page
        self.study_ = result.study
        self.best_sampler_ = result.candidates[best_index].sampler
        self.best_params_ = result.candidates[best_index].params
        self.verdict_ = summary.verdict
        self.sampler_ranking_ = summary.sampler_ranking
        self.good_ranges_ = summary.good_ranges
        outputs.publish(result.study, summary)

    def _html_repr(self) -> str:
        """Show the report once there is one, and until then scikit-learn's diagram."""
        if self._page is None:
            return BaseEstimator._html_repr(self)
        return self._page.for_notebook()

    def __sklearn_clone__(self) -> Any:
        return BaseEstimator.__sklearn_clone__(clonable(self))
