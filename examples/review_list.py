"""From a file of transactions to a ranked review list with reasons."""

from pathlib import Path

import numpy as np
import pandas as pd

from autobalance import AutoBalanceClassifier

folder = Path("runs/review_list")
folder.mkdir(parents=True, exist_ok=True)

# Made-up transactions, in which fraud happens far from home and online. Use your own file instead.
rng, rows = np.random.default_rng(0), 5000
made_up = pd.DataFrame(
    {
        "amount": rng.lognormal(4.5, 1.3, rows).round(2),
        "km_from_home": rng.exponential(20, rows).round(1),
        "channel": rng.choice(["shop", "online", "phone"], rows),
        "hour": rng.integers(0, 24, rows),
    }
)
pull = made_up["km_from_home"] / 12 + 1.5 * (made_up["channel"] == "online")
made_up["fraud"] = pull + rng.logistic(size=rows) > 7.5
made_up.to_csv(folder / "transactions.csv", index=False)

X = pd.read_csv(folder / "transactions.csv")
y = X.pop("fraud")
past, new = slice(0, 3500), slice(3500, None)

# A needless review costs 15, a missed fraud costs its amount, and the team can review 2% of rows.
model = AutoBalanceClassifier("fast", costs=(15, "amount"), max_flagged=0.02, n_trials=4)
model.fit(X[past], y[past])

risk = model.predict_proba(X[new])[:, 1]
scored = X[new].assign(probability=risk, expected_saving=risk * X["amount"][new] - (1 - risk) * 15)
review = scored[model.predict(X[new])].sort_values("expected_saving", ascending=False)
review["reason"] = model.explain(review).drop(columns="baseline").idxmax(axis=1)
review.to_csv(folder / "review_list.csv", index_label="row")
print(review.head().round(2))

# Once the new rows' labels are known, see whether the estimate held.
print(model.evaluate(X[new], y[new])[["metric", "value", "low", "high", "estimate"]].round(3))
