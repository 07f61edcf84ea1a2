"""The share of impossible rows that samplers make, on the `dev` tables with mixed columns.

    python -m benchmarks.sampler_plausibility

Each sampler evens the classes of 70% of a table, at its defaults. All but SMOTENC get the numbers
scaled and the categories one-hot. SMOTENC gets the scaled numbers and the categories themselves.
The first row judges the other 30% of the real rows as if a sampler had made them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from imblearn import over_sampling
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from autobalance import diagnose, samplers
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.resampler import Resampler
from benchmarks import tables

OURS = ["SMOTE", "BDASMOTE", "GeometricSMOTE", "MGS", "TeacherSMOTE"]


def rates(table: pd.DataFrame, labels: np.ndarray) -> Iterator[tuple[str, float]]:
    numbers = table.select_dtypes("number")
    categories = table.drop(columns=numbers.columns).fillna("missing")
    scaled = pd.DataFrame(scale(numbers.fillna(numbers.median())), columns=numbers.columns)
    mixed = scaled.join(categories)
    one_hot = pd.get_dummies(mixed, dtype=float).to_numpy()
    train, test = train_test_split(
        range(len(labels)), test_size=0.3, stratify=labels, random_state=0
    )
    X, y = one_hot[train], labels[train]

    def rate(sampler: Any, rows: Any = X) -> float:
        return diagnose(rows, y, *sampler.fit_resample(rows, y))["impossible_rate"]

    both = [*train, *test]
    yield "Held-out real rows", diagnose(X, y, one_hot[both], labels[both])["impossible_rate"]
    yield "imbalanced-learn's SMOTE", rate(over_sampling.SMOTE(random_state=0))
    smote_nc = over_sampling.SMOTENC(list(categories), random_state=0)
    yield "imbalanced-learn's SMOTENC", rate(smote_nc, mixed.iloc[train])
    for name in OURS:
        yield f"`{name}`, called directly", rate(getattr(samplers, name)(random_state=0))
    mended = [rate(Resampler(getattr(samplers, name), {}, 0)) for name in OURS]
    yield "The worst of these five, mended", max(mended)


def main() -> None:
    found = {}
    for name in tables.names("dev"):
        table, labels = tables.load("dev", name)
        if table.select_dtypes(exclude="number").shape[1]:
            with threadpool_limits(1), reuse_neighbors({}):
                found[name] = dict(rates(table, labels))
    print("| | " + " | ".join(found) + " |")
    print("|---" * (len(found) + 1) + "|")
    for sampler, row in pd.DataFrame(found).iterrows():
        print(f"| {sampler} | " + " | ".join(f"{rate:.1%}" for rate in row) + " |")


if __name__ == "__main__":
    main()
