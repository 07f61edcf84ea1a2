"""What the samplers' new rows were like, and how that went with the score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_PREFIX = "synthetic."
_ADDED = f"{_PREFIX}rows_added"
_TRAITS = {
    _ADDED: "are many",
    f"{_PREFIX}noise_rate": "lie nearest to another class",
    f"{_PREFIX}novelty": "lie far from the real rows",
    f"{_PREFIX}coverage": "come near the held-out rows",
    f"{_PREFIX}duplicate_rate": "are copies",
    f"{_PREFIX}shift": "shift the columns' distributions",
}
_MIN_TRIALS = 8


@dataclass(frozen=True)
class Relation:
    """Rank correlations with a good score: plain, and with the number of new rows held equal."""

    column: str
    trait: str
    trials: int
    correlation: float
    partial: float | None


def relations(compared: pd.DataFrame, metric: str) -> list[Relation]:
    """`compared` are trials that differ only in the sampler."""
    found = []
    for column in (name for name in _TRAITS if name in compared):
        rows = compared[(compared[_ADDED] > 0) & compared[column].notna()]
        merit = -rows[metric] if metric == "cost" else rows[metric]
        if len(rows) < _MIN_TRIALS or min(merit.nunique(), rows[column].nunique()) < 2:
            continue
        ranks = pd.DataFrame({"trait": rows[column], "merit": merit, "added": rows[_ADDED]}).rank()
        (_, plain, trait_added), (_, _, merit_added) = ranks.corr().fillna(0).to_numpy()[:2]
        left = (1 - trait_added**2) * (1 - merit_added**2)
        partial = (plain - trait_added * merit_added) / np.sqrt(left) if left > 1e-9 else None
        found.append(Relation(column, _TRAITS[column], len(rows), plain, partial))
    return found


def by_sampler(done: pd.DataFrame) -> list[tuple[str, str]]:
    """For each sampler, what its best trial did to the first training fold."""
    best = done.drop_duplicates("sampler").set_index("sampler").filter(like=_PREFIX)
    best = best.rename(columns=lambda name: name.removeprefix(_PREFIX)).dropna(how="all")
    return [(str(sampler), _in_words(row.dropna())) for sampler, row in best.iterrows()]


def _in_words(found: pd.Series) -> str:
    changes = {"added": found["rows_added"], "removed": found["rows_removed"]}
    text = " and ".join(f"{verb} {count:,.0f} rows" for verb, count in changes.items() if count)
    if abs(found["rows_added"] - found["rows_requested"]) > 0.05 * found["rows_requested"] > 0:
        text += f" ({found['rows_requested']:,.0f} were asked for)"
    sentences = [f"{text}, for a class ratio of {found['class_ratio']:.2f}.".capitalize()]
    if found.get("duplicate_rate", 0) > 0.99:
        return f"{sentences[0]} The new rows are copies."
    phrases = {
        "noise_rate": "{:.0%} of the new rows lie nearest to a training row of another class.",
        "noise_rate_held_out": "Among held-out rows that share is {:.0%}.",
        "novelty": "They lie {:.2f} times as far from real rows as those do from each other.",
        "coverage": "They bring the class nearer to {:.0%} of its held-out rows.",
    }
    sentences += [phrase.format(found[name]) for name, phrase in phrases.items() if name in found]
    if found.get("duplicate_rate", 0) > 0.1:
        sentences.append(f"{found['duplicate_rate']:.0%} are copies.")
    if found.get("shift", 0) > 0.25:
        sentences.append(f"The columns' distributions moved a lot (KS {found['shift']:.2f}).")
    return " ".join(sentences)
