"""What each sampler's new rows were like, in words."""

import pandas as pd

_PREFIX = "synthetic."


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
