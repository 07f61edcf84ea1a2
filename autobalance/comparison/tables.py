"""What `compare` gives back."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    verdict : str
        The answer in one sentence.
    scores : DataFrame
        One row a table and sampler: held-out metrics, the difference from no resampling, and the
        medians over the folds of its tuned `k`, `N`, `r` and `alpha_enh`.
    best : DataFrame
        One row a table: its best sampler and its own verdict.
    ranks : DataFrame
        One row a sampler: its mean rank and mean score.
    pairs : DataFrame
        Wilcoxon tests between samplers, with Holm's correction, and the tables that the first
        wins and loses. Empty for one table.
    friedman_p : float or None
        None for one table or two samplers.
    folds : DataFrame
        One row a table, sampler, repeat and outer fold: the tuned values and their metrics.
    duels : DataFrame
        One row a table and pair of samplers: their `difference`, from `low` to `high`.
    """

    verdict: str
    scores: pd.DataFrame
    best: pd.DataFrame
    ranks: pd.DataFrame
    pairs: pd.DataFrame
    friedman_p: float | None
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    duels: pd.DataFrame = field(default_factory=pd.DataFrame)
