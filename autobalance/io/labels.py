"""Read the labels in a file, which has no types to say whether 1, 1.0 and NA are classes."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from autobalance.columns.cells import FALSE, GAPS, NO_VALUE, TRUE, Cells, Source, composed
from autobalance.columns.numerals import numeral, read_numbers


def read_labels(
    column: pd.Series, source: Source, as_text: bool = False
) -> tuple[pd.Series, list[str]]:
    """Return the labels as booleans, numbers or texts, and notes on what was assumed.

    A row without a label gets a gap. With `as_text`, every cell that is not empty is a label.
    """
    cells = Cells.of(column, source)
    notes: list[str] = []
    if as_text:
        return _merged(cells, notes), notes
    present = cells.without(NO_VALUE)
    # A leading zero marks a code, such as 007.
    numerals = [None if re.fullmatch(r"0\d+", t) else numeral(t) for t in present.texts]
    are_numbers = len(numerals) > 1 and all(found and found.beyond is None for found in numerals)
    has_yes_and_no = any(present.among(TRUE)) and any(present.among(FALSE))
    are_answers = has_yes_and_no and all(present.among(TRUE | FALSE))
    # "None" and "NA" name real classes, except beside numbers or a yes and a no.
    gaps = NO_VALUE if are_numbers or are_answers else GAPS - {"na"}
    if words := [text for text in cells.texts if text.lower() in gaps]:
        notes.append(f"Read the labels {', '.join(map(repr, words))} as missing.")
    cells = cells.without(gaps)

    if are_answers and all(cells.among({"true", "false"})):
        return _spread(cells, np.array(cells.among(TRUE)), "boolean"), notes
    if are_numbers:
        values = read_numbers(cells, numerals, lambda: None).values
        if np.abs(values).max() >= 2**53:  # as floats, long codes would merge
            return _merged(cells, notes), notes
        whole = np.all(values == values.round())
        return _spread(cells, values, "Int64" if whole else "Float64"), notes
    if any(kept := cells.among({"na", "none"})):
        notes.append(f"The label {cells.first(kept)} is a class; empty the cells for no label.")
    if present.mostly(numeral) and not all(numerals):
        odd = present.first([found is None for found in numerals])
        notes.append(f"The labels are text, since {odd} is no plain number.")
    return _merged(cells, notes), notes


def _spread(cells: Cells, values: np.ndarray | list[str], dtype: str) -> pd.Series:
    """Give each row the value of its text. `values` has one for each distinct text."""
    return pd.Series(pd.array(values, dtype=dtype).take(cells.codes, allow_fill=True))


def _merged(cells: Cells, notes: list[str]) -> pd.Series:
    """Give labels that differ only in case, spaces or letter width their commonest spelling."""
    cells = cells.respelled(list(map(composed, cells.texts)))
    counts = Counter(dict(zip(cells.texts, cells.counts, strict=True)))
    commonest: dict[str, str] = {}
    spelling = {}
    for text, _ in counts.most_common():
        folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
        spelling[text] = commonest.setdefault(folded, text)
    if merges := [f"{text!r} into {usual!r}" for text, usual in spelling.items() if text != usual]:
        more = " and more" if len(merges) > 10 else ""
        notes.append(f"Merged the labels {', '.join(merges[:10])}{more}.")
    return _spread(cells, [spelling[text] for text in cells.texts], "object")
