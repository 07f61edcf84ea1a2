"""What each sampler's new rows were like, as figures and in words."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from autobalance.samplers.diagnostics import IMPOSSIBLE_IN

_PREFIX = "synthetic."
_SENTENCES = {
    "noise_rate": "{:.0%} of the new rows lie nearest to a training row of another class.",
    "noise_rate_held_out": "Among held-out rows that share is {:.0%}.",
    "novelty": "They lie {:.2f} times as far from real rows as those do from each other.",
    "coverage": "They bring the class nearer to {:.0%} of its held-out rows.",
}


@dataclass(frozen=True)
class NewRows:
    """One trial's diagnostics, under the names that `diagnose` gives. As text it describes them."""

    figures: Mapping[str, float]

    @property
    def columns_at_fault(self) -> list[str]:
        """The names of the columns that hold impossible values, the worst first."""
        keys = [key for key in self.figures if key.startswith(IMPOSSIBLE_IN)]
        keys.sort(key=lambda key: -self.figures[key])
        return [key.removeprefix(IMPOSSIBLE_IN) for key in keys]

    def __str__(self) -> str:
        figures = self.figures
        sentences = [self._amounts()]
        if figures.get("duplicate_rate", 0) > 0.99:
            return f"{sentences[0]} The new rows are copies."
        for name, sentence in _SENTENCES.items():
            if name in figures:
                sentences.append(sentence.format(figures[name]))
        if figures.get("duplicate_rate", 0) > 0.1:
            sentences.append(f"{figures['duplicate_rate']:.0%} are copies.")
        if figures.get("shift", 0) > 0.25:
            sentences.append(f"The columns' distributions moved a lot (KS {figures['shift']:.2f}).")
        return " ".join(sentences)

    def _amounts(self) -> str:
        added = self.figures["rows_added"]
        changes = {"added": added, "removed": self.figures["rows_removed"]}
        text = " and ".join(f"{verb} {count:,.0f} rows" for verb, count in changes.items() if count)
        requested = self.figures.get("rows_requested", 0)
        if requested and abs(added - requested) > 0.05 * requested:
            text += f" ({requested:,.0f} were asked for)"
        text = text or "changed no row"
        return f"{text}, for a class ratio of {self.figures['class_ratio']:.2f}.".capitalize()


def by_sampler(trials: pd.DataFrame) -> list[tuple[str, NewRows]]:
    """For each sampler, what the first of its `trials` did to the first training fold."""
    first = trials.drop_duplicates("sampler").set_index("sampler").filter(like=_PREFIX)
    first = first.rename(columns=lambda name: name.removeprefix(_PREFIX)).dropna(how="all")
    return [
        (str(sampler), NewRows({str(name): value for name, value in row.dropna().items()}))
        for sampler, row in first.iterrows()
    ]
