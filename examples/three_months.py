"""Three months of a fraud model: search, choose a budget, review, refit, compare, register."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import autobalance

folder = Path("runs/three_months")
folder.mkdir(parents=True, exist_ok=True)


def transactions(month, rows=1500):
    """Made-up payments, in which fraud happens far from home and online. Use your own instead."""
    rng = np.random.default_rng(month)
    X = pd.DataFrame(
        {
            "amount": rng.lognormal(4.5, 1.3, rows).round(2),
            "km_from_home": rng.exponential(20, rows).round(1),
            "channel": rng.choice(["shop", "online", "phone"], rows),
            "hour": rng.integers(0, 24, rows),
        }
    )
    pull = X["km_from_home"] / 12 + 1.5 * (X["channel"] == "online")
    if month > 1:  # from February, the fraudsters also work at night
        pull += 3 * (X["hour"] < 6)
    return X, (pull + rng.logistic(size=rows) > 7).rename("fraud")


def command(*arguments):
    subprocess.run([sys.executable, "-m", "autobalance", *arguments], cwd=folder, check=True)


january, february, march = map(transactions, (1, 2, 3))

# January: search. A needless review costs 15, and a missed fraud costs its amount.
search = autobalance.AutoBalanceClassifier(
    "fast", costs=(15, "amount"), n_trials=6, output_dir=folder / "january"
)
search.fit(*january)

# See what each operating point gives, and take the best that the team has time for.
champion = autobalance.load(folder / "january")
print(champion.operating_points()[::6].round(3))
champion.set_threshold(max_flagged=0.04)

# February: the 30 payments to look at first, each with its two main reasons.
february[0].to_csv(folder / "february.csv", index=False)
command("predict", "january", "february.csv", "--top=30", "--explain=2", "--out=review_list.csv")
print(pd.read_csv(folder / "review_list.csv").head())

# Once February's labels are in, train the same model on both months. This needs no search.
X, y = (pd.concat(parts, ignore_index=True) for parts in zip(january, february, strict=True))
challenger = champion.refit(X, y, output_dir=folder / "february")

# March: compare the two on rows that neither has seen, and register the new one if it is better.
scores = challenger.evaluate(*march, against=champion)
print(scores[["metric", "value", "other", "difference"]].round(3))
print(scores.attrs["conclusion"])
if scores.set_index("metric")["difference"]["cost"] < 0:
    command("log", "february", "--register", "fraud")
