"""Can the estimate and the verdict be trusted?

python -m benchmarks.trust noise          how often a sampler or a parameter wins on noise
python -m benchmarks.trust chance FOLDER  the estimate on large tables whose labels are shuffled
python -m benchmarks.trust multiclass     macro F1 beside class-weighted default LightGBM
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from autobalance import AutoBalanceClassifier
from benchmarks import peers, tables


def noise() -> None:
    winners, holds_zero = 0, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(500, 8)), np.arange(500) < 50
        model = AutoBalanceClassifier(random_state=seed).fit(X, y)
        winners += model.sampler_ranking_["outcome"].str.startswith("better").any()
        holds_zero += model.effects_.eval("low <= 0 <= high").tolist()
    print(f"a sampler is named the winner in {winners} of 20 searches")
    print(f"{np.mean(holds_zero):.0%} of {len(holds_zero):,} intervals of effects hold zero")


def chance(folder: str) -> None:
    """The tables of `benchmarks.field`, with shuffled labels and a random identifier added."""
    rng = np.random.default_rng(0)
    for path in sorted(Path(folder).glob("*.parquet")):
        X = pd.read_parquet(path)
        y = rng.permutation(X.pop("target").to_numpy())
        X["random_identifier"] = rng.integers(10**6, 10**6 + len(X) // 3, len(X))
        model = AutoBalanceClassifier(metric="average_precision", time_budget=20).fit(X, y)
        precision, auc = (model.estimate_[m]["value"] for m in ("average_precision", "roc_auc"))
        print(f"{path.stem}: {precision:.3f} where chance is {y.mean():.3f}, ROC AUC {auc:.3f}")


def multiclass() -> None:
    for name in tables.names("multiclass"):
        X, y = tables.load("multiclass", name)
        systems = {
            "autobalance": AutoBalanceClassifier(time_budget=20),
            "LightGBM": make_pipeline(peers.encoder(), peers.booster(class_weight="balanced")),
        }
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        for system, model in systems.items():
            score = cross_val_score(model, X, y, cv=folds, scoring="f1_macro", error_score="raise")
            print(f"{name}: {system} {score.mean():.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    checks = noise, chance, multiclass
    {check.__name__: check for check in checks}[sys.argv[1]](*sys.argv[2:])
