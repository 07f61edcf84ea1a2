"""`Comparison`, which `compare` gives back: its data frames, LaTeX table and figures."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from autobalance.errors import InputError

if TYPE_CHECKING:
    from autobalance.report.comparison_grid import ScoreGrid


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of :func:`compare`.

    A notebook shows it as the verdict and the grid of tables by samplers. In all data frames,
    ``"none"`` is no resampling. With a metric at 0.5, ``"threshold_only"`` is no resampling with
    a tuned threshold.

    Attributes
    ----------
    verdict : str
        The answer in a few sentences.
    scores : DataFrame
        One row a table and sampler, best first. `score` is the mean of the held-out metric over
        the outer folds, `sd` its standard deviation, and `pooled` the metric of all held-out rows
        together. `difference` is the gain over no resampling. The tuned values are typical ones:
        the median over the folds, or the commonest choice.
    best : DataFrame
        One row a table: the sampler with the best score, its tuned values, the table's own
        verdict, and in `tied_with` those that this table cannot tell from it.
    ranks : DataFrame
        One row a sampler: its mean rank and mean score over the tables.
    pairs : DataFrame
        One row a pair of samplers: Wilcoxon's `p` across the tables, `p_holm` after Holm's
        correction, and the first one's `wins`, `losses` and `ties`. Empty for one table.
    friedman_p : float or None
        The p-value of Friedman's test. None for one table, or for two samplers.
    folds : DataFrame
        One row a table, sampler, repeat and outer fold: the held-out metrics, and all that was
        tuned. That is the sampler's `settings` (`k`, `N`, `r` and `alpha_enh` also have columns),
        the `classifier`, its parameters as ``classifier.<name>``, its scaling as
        ``classifier.features``, generated features as ``encoding.<kind>``, and the `threshold`.
    duels : DataFrame
        One row a table and pair of samplers: their `difference`, and its interval from `low` to
        `high`.
    trials : DataFrame
        One row a trial: its values, its `inner_score`, and as its `origin` who proposed it.
    metric : str or None
        The metric's name. None in a result that version 1.1 or earlier pickled.
    method : str
        How the comparison was made, with every range that was searched, as text for a paper.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from autobalance import compare
    >>> table = make_classification(200, weights=[0.85], random_state=0)
    >>> knn = KNeighborsClassifier()
    >>> result = compare(table, samplers=["smote"], classifiers=[knn], n_trials=2, cv=2)
    >>> sorted(result.scores["sampler"])
    ['none', 'smote']
    >>> result.folds.groupby("sampler").size().to_dict()
    {'none': 2, 'smote': 2}
    """

    verdict: str
    scores: pd.DataFrame
    best: pd.DataFrame
    ranks: pd.DataFrame
    pairs: pd.DataFrame
    friedman_p: float | None
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    duels: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    metric: str | None = None
    method: str = ""

    def to_latex(self) -> str:
        r"""Write the grid of tables by samplers as a LaTeX table.

        Each cell has the mean ± standard deviation over the outer folds. The best of a row is
        bold, and so is any score that equals it. The table needs no LaTeX package, and names such
        as ``a_&%`` are escaped.

        Returns
        -------
        str
            A ``table`` environment with its caption. An output folder has it as ``scores.tex``.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> from autobalance import compare
        >>> table = make_classification(200, weights=[0.85], random_state=0)
        >>> knn = KNeighborsClassifier()
        >>> result = compare(table, samplers=["smote"], classifiers=[knn], n_trials=2, cv=2)
        >>> print(result.to_latex().splitlines()[0])
        \begin{table}
        """
        from autobalance.report.comparison_latex import latex_table

        return latex_table(self._grid())

    def plot(self, kind: Literal["scores", "ranks"] = "scores") -> Any:
        """Draw the scores on each table, or the mean ranks across the tables.

        Parameters
        ----------
        kind : {"scores", "ranks"}, default="scores"
            "scores" draws each sampler's mean ± standard deviation on each table. "ranks" needs
            several tables, and draws a critical-difference diagram: a bar joins samplers that
            the pairwise tests cannot tell apart.

        Returns
        -------
        matplotlib.figure.Figure
            Save it with ``savefig("scores.pdf")``. An output folder has the two kinds as
            ``scores.svg`` and ``ranks.svg``.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> from autobalance import compare
        >>> table = make_classification(200, weights=[0.85], random_state=0)
        >>> knn = KNeighborsClassifier()
        >>> result = compare(table, samplers=["smote"], classifiers=[knn], n_trials=2, cv=2)
        >>> result.plot().axes[0].get_xlabel()
        'Held-out F1, mean ± sd over the outer folds'
        """
        from autobalance.report.comparison_plots import ranks_figure, scores_figure

        if kind == "scores":
            return scores_figure(self._grid())
        if kind != "ranks":
            raise InputError(f"kind must be 'scores' or 'ranks', got {kind!r}")
        if self.pairs.empty:
            raise InputError("mean ranks need at least two tables. Use plot('scores') for one")
        return ranks_figure(_rows(self.ranks), _rows(self.pairs))

    def _grid(self) -> "ScoreGrid":
        from autobalance.report.comparison_grid import score_grid

        return score_grid(_rows(self.scores), _rows(self.ranks), self.metric)

    def __repr__(self) -> str:
        grid = self._grid()
        return f"{self.verdict}\n\n{grid.caption}\n{grid.as_frame().to_string()}"

    def _repr_html_(self) -> str:
        from autobalance.report.page import render

        paragraphs = self.method.split("\n\n") if self.method else []
        values = {"verdict": self.verdict, "grid": self._grid(), "method": paragraphs}
        return render("comparison_card.jinja", **values)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give the pickle of an earlier version the data frames that it lacks, empty."""
        added_later = {name: pd.DataFrame() for name in ("folds", "duels", "trials")}
        vars(self).update(added_later | state)


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.to_dict("records")
