"""The encoder of free text: its length, a linear score of its words, and its commonest words."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from autobalance.columns.identifiers import without_contacts
from autobalance.columns.levels import MIN_ROWS
from autobalance.encoding.layout import Origin
from autobalance.encoding.rows import Learned, Rows, TrainingRows

# Thai and Lao, Tibetan and Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f\U00020000-\U0003ffff"
# Accents, and the vowel signs of Hebrew, Arabic and Indian scripts, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+")
_SPACED_WORD = re.compile(r"\w+")
_MAX_CHARACTERS = 2_000
_MAX_TERMS = 20_000
_MAX_SHOWN = 200
_ROWS_PER_SHOWN = 20
_SCORE_C = 5.0
_SCORE_FOLDS = 5


def _terms(text: str, any_script: bool = True) -> list[str]:
    """List the distinct words and word pairs. Without spaces, a character is a word."""
    pattern = _WORD if any_script else _SPACED_WORD
    words = pattern.findall(text[:_MAX_CHARACTERS].lower())
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def _public_terms(text: str, terms: list[str]) -> list[str]:
    """Leave out those of a text's `terms` that come from an e-mail address or a phone number."""
    cleaned = without_contacts(text[:_MAX_CHARACTERS])
    if cleaned == text:
        return terms
    remaining = set(_terms(cleaned))
    return [term for term in terms if term in remaining]


@dataclass(frozen=True)
class _Presence:
    """Text `texts[i]` holds term `terms[i]`, which counts for `values[i]` in a score."""

    texts: np.ndarray
    terms: np.ndarray
    values: np.ndarray


def _presence(split: list[list[str]], places: dict[str, int]) -> _Presence:
    found = [[places[term] for term in terms if term in places] for terms in split]
    sizes = np.array([len(terms) for terms in found], dtype=int)
    texts = np.repeat(np.arange(len(found)), sizes)
    return _Presence(texts, np.fromiter(chain(*found), dtype=int), sizes[texts] ** -0.5)


@dataclass(frozen=True)
class Words:
    """The first `shown` terms get a column each. `weights` has a row for each scored class."""

    column: str
    terms: list[str]
    shown: int
    weights: np.ndarray
    any_script: bool = False  # earlier releases split every text at spaces

    @property
    def names(self) -> list[str]:
        scores = [f"text_score__{self.column}_{n + 1}" for n in range(len(self.weights))]
        words = [f"word__{self.column}__{term}" for term in self.terms[: self.shown]]
        return [*scores, f"text_length__{self.column}", *words]

    @property
    def origins(self) -> list[Origin]:
        return [Origin("words", (self.column,))] * len(self.names)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def apply(self, rows: Rows) -> list[np.ndarray]:
        texts, positions = rows.levels(self.column)
        split = [_terms(text, self.any_script) for text in texts]
        return self.outputs(texts, positions, _presence(split, self._places))

    def outputs(self, texts: list[str], positions: np.ndarray, at: _Presence) -> list[np.ndarray]:
        scores = [
            np.bincount(at.texts, weights[at.terms] * at.values, len(texts))
            for weights in self.weights
        ]
        length = np.log1p([len(text) for text in texts])
        flags = np.zeros((self.shown, len(texts)), dtype=bool)
        is_shown = at.terms < self.shown
        flags[at.terms[is_shown], at.texts[is_shown]] = True
        return [each[positions] for each in (*scores, length, *flags)]


def learn_words(training: TrainingRows, column: str) -> Learned:
    """Learn the terms that several texts share, and a logistic regression on them."""
    from scipy import sparse

    texts, positions = training.rows.levels(column)
    split = [_terms(text) for text in texts]
    counts = Counter(chain(*map(_public_terms, texts, split)))
    common = [term for term, count in counts.items() if count >= MIN_ROWS]
    common = sorted(common, key=lambda term: (-counts[term], term))[:_MAX_TERMS]
    shown = min(len(common), _MAX_SHOWN, len(positions) // _ROWS_PER_SHOWN)
    at = _presence(split, {term: place for place, term in enumerate(common)})
    places = at.texts.astype(np.int32), at.terms.astype(np.int32)
    matrix = sparse.csr_array((at.values, places), shape=(len(texts), len(common)))[positions]

    def weights(rows: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=_SCORE_C, solver="liblinear", tol=0.01, random_state=0)
        found = np.zeros((len(training.targets), len(common)), dtype=np.float32)
        for index, target in enumerate(training.targets[:, rows]):
            counted = target[training.weight[rows] > 0]
            if common and counted.any() and not counted.all():
                found[index] = model.fit(matrix[rows], target, training.weight[rows]).coef_[0]
        return found

    part = Words(column, common, shown, weights(np.arange(len(positions))), any_script=True)
    outputs = part.outputs(texts, positions, at)
    # A training row's score comes from a model that did not see it.
    for others, held in training.inner_folds(_SCORE_FOLDS):
        for index, own in enumerate(weights(others)):
            outputs[index][held] = matrix[held] @ own
    return Learned(part, outputs)
