"""Find the columns that name people, and hide their values from everything that follows.

A model that has learned something about one e-mail address tells whoever asks about that address
what became of its owner. So such a column is masked where it is read, before any encoder, stored
list or report can see it.
"""

import re

import numpy as np
import pandas as pd

from autobalance.columns.cells import Cells, Example, head_of
from autobalance.columns.kinds import Decision, mean_words
from autobalance.columns.levels import OTHER, Coded, are_common, are_personal, mostly_repeat
from autobalance.columns.reading import Reading

_NOTE = "Read as an identifier, so the model learns nothing about any one value"
_SMALL_LEVELS = "nearly every value is in fewer than five rows"
_MAX_WORDS_IN_A_NAME = 10  # a postal address is the longest

_EMAIL = re.compile(r"(?<!\S)[^\s@]+@[\w.-]+\.[^\W\d_]{2,}")
_DIGITS = re.compile(r"\+?\(?\d(?:[ ()./-]{0,3}\d){6,14}")  # the 7 to 15 of a phone number
_PHONE_LAYOUT = re.compile(
    r"""
      \+ (?! \d+ \. \d+ $ ) .*              # +44 20 7946 0958, but no signed amount
    | \( \d+ \) .*                          # (415) 555-0123
    | (1[ .-])? \d{3} [ .-] \d{3} [ .-] \d{4}
    | 0 \d{1,4} ([ ./-] \d{2,8}){2,4}       # 020 7946 0958
    | 0 \d{2,4} [ /-] \d{6,8}               # 07700 900123
    """,
    re.VERBOSE,
)
_SMALLEST_PHONE_NUMBER = 10**6
_SMALLEST_LONG_CODE = 10**8

# These match the end of a column's name, once it is lower-case words with a space between them.
_PHONE = "((tele|cell)?phone|mobile|cell|tel|fax|msisdn)"
_PERSON = "(account|card|client|customer|cust|employee|member|patient|person|student|subject|user)"
_NUMBER = "(number|num|no|nr|nbr)"
_PHONE_NAME = re.compile(rf"\b{_PHONE} ?{_NUMBER}?( ?\d)?$")
_IDENTIFIER_NAME = re.compile(
    rf"\b(id|uid|ssn|mrn)$|^{_PERSON}$|\b{_PERSON} ?(id|key|code|{_NUMBER})$"
)


def mask_identifier(name: str, column: pd.Series, decision: Decision) -> Decision | None:
    """Give the decision with the column's values hidden, or None if it names nobody.

    A category keeps its gaps and its few common levels, such as "guest", and every other value
    becomes one level. Of a number nothing is left. `column` is as the user gave it.
    """
    if isinstance(decision.values, Coded):
        return _masked_levels(name, decision.reading, decision.values)
    if decision.reading.kind != "number" or decision.reading.unit:
        return None
    reason = _why_numbers_identify(name, column, decision.values)
    if reason is None:
        return None
    return Decision(decision.reading, np.zeros(len(column)), {_NOTE: Example(reason, reason)})


def without_contacts(text: str) -> str:
    """Take the e-mail addresses and whatever may be a phone number out of free text."""
    if "@" in text:
        text = _EMAIL.sub(" ", text)
    return _DIGITS.sub(" ", text)


def _masked_levels(name: str, reading: Reading, values: Coded) -> Decision | None:
    cells = Cells(values.levels, values.codes)
    reason = _why_levels_identify(name, cells, is_free_text=reading.kind == "text")
    if reason is None:
        return None
    common = [cells.texts[level] for level in np.flatnonzero(are_common(cells.counts))]
    kept = [text for text in common if without_contacts(text) == text]
    masked = Reading("category", levels=(*kept, OTHER))
    return Decision(masked, masked.levels_of(cells), {_NOTE: Example(reason, reason)})


def _why_levels_identify(name: str, cells: Cells, is_free_text: bool) -> str | None:
    """Free text differs in every row too. It is a name only if it is short and keeps recurring."""
    if is_free_text and mean_words(cells) > _MAX_WORDS_IN_A_NAME:
        return None
    texts = cells.sample()
    if _are_most([_EMAIL.search(text) for text in texts]):
        return "e-mail addresses"
    if _are_phone_numbers(name, texts):
        return "phone numbers"
    if is_free_text and not mostly_repeat(cells.counts):
        return None
    return _SMALL_LEVELS if are_personal(cells.counts) else None


def _why_numbers_identify(name: str, column: pd.Series, values: np.ndarray) -> str | None:
    """An income differs in every row too. So a number also needs the name or the form of a code."""
    values = values[np.isfinite(values)]
    if not len(values) or (values != values.round()).any():
        return None
    has_phone_name = _PHONE_NAME.search(_words_of(name))
    if has_phone_name and np.median(values) >= _SMALLEST_PHONE_NUMBER:
        return "phone numbers"
    if _are_phone_numbers(name, head_of(column)):  # +14155550123 reads as a number
        return "phone numbers"
    looks_like_codes = _IDENTIFIER_NAME.search(_words_of(name)) or _are_long_codes(values)
    if looks_like_codes and are_personal(np.unique(values, return_counts=True)[1]):
        return _SMALL_LEVELS
    return None


def _are_phone_numbers(name: str, texts: list[str]) -> bool:
    if _PHONE_NAME.search(_words_of(name)):
        return _are_most([_DIGITS.search(text) for text in texts])
    return _are_most([_DIGITS.fullmatch(text) and _PHONE_LAYOUT.fullmatch(text) for text in texts])


def _are_long_codes(values: np.ndarray) -> bool:
    """Tell whether all have the same nine or more digits, as amounts seldom do, and are no times.

    Seconds since 1970 and dates such as 2024013109 all lie from 1.0 to 2.1 times a power of ten.
    """
    lowest = values.min()
    if lowest < _SMALLEST_LONG_CODE:
        return False
    leading = values.max() / 10 ** np.floor(np.log10(lowest))
    return bool(2.1 < leading < 10)


def _are_most(matches: list[re.Match[str] | None]) -> bool:
    return 2 * sum(match is not None for match in matches) > len(matches)


def _words_of(name: str) -> str:
    """Turn "CustomerID" and "customer_id" into "customer id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return spaced.lower().strip()
