"""Which encoders a table gets: the basic ones, and those that a search can switch on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from autobalance.columns.schema import Schema
from autobalance.encoding.amounts import Amount, explained, learn_amount, learn_deviation
from autobalance.encoding.encoding import Encoding, joined, stack
from autobalance.encoding.layout import named
from autobalance.encoding.levels import (
    MAX_ONE_HOT,
    Constant,
    learn_codes,
    learn_counts,
    learn_one_hot,
    learn_rates,
)
from autobalance.encoding.numbers import DATE_ASPECTS, learn_number
from autobalance.encoding.rows import Learned, Rows, TrainingRows
from autobalance.encoding.sparse import SPARSE, SparseEncoding, SparseSchema
from autobalance.encoding.words import learn_words

BASIC, RAW, WORDS = "basic", "raw", "words"
_MAX_KEYS, _PAIRED_KEYS = 30, 7
_DEVIATIONS, _MIN_EXPLAINED = 8, 0.05
_AMOUNTS, _RATIOS, _RELATED = 4, 2, 0.5
_MIN_ROWS_FOR_CODES = 1_000


class Survey:
    """The columns by what they can be used as, judged from their values and not from labels.

    A key is a category, or a column of whole numbers that repeat, as the numbers of shops do.
    """

    def __init__(self, training: TrainingRows, kinds: Mapping[str, str]) -> None:
        self.kinds = kinds
        self.levels: dict[str, int] = {}
        self.keys: list[str] = []
        has_many_rows = len(training.y) >= _MIN_ROWS_FOR_CODES
        for name, kind in kinds.items():
            if self.is_category(name) or (kind != "date" and has_many_rows):
                counts = np.unique(training.rows.keys(name), return_counts=True)[1]
                self.levels[name] = len(counts)
                if self.is_category(name) or _are_codes(training.rows.values(name), counts):
                    self.keys.append(name)
        many = sorted(self.levels, key=lambda name: -self.levels[name])
        many = [name for name in many if self.levels[name] > MAX_ONE_HOT]
        self.large_keys = [name for name in many if name in self.keys][:_MAX_KEYS]
        self.categories = [name for name in self.large_keys if kinds[name] == "category"]
        self.amounts = [name for name in many if kinds[name] == "number"][:_AMOUNTS]
        self.texts = [name for name, kind in kinds.items() if kind == "text"]

    def is_category(self, name: str) -> bool:
        return self.kinds[name] in ("category", "text")

    def switches(self) -> list[str]:
        """Those that would add a column."""
        adds = {
            "counts": self.large_keys,
            "pairs": self.large_keys and len(self.keys) > 1,
            "typical": any(a != key for a in self.amounts for key in self.large_keys),
            WORDS: self.texts,
            RAW: self.categories,
        }
        return [switch for switch, something in adds.items() if something]


def _are_codes(values: np.ndarray, counts: np.ndarray) -> bool:
    repeat = counts[counts > 1].sum() > len(values) / 2
    is_whole = (values[np.isfinite(values)] % 1 == 0).all()
    return bool(repeat and is_whole)


def _basic(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    learned = []
    for name, kind in survey.kinds.items():
        if not survey.is_category(name):
            aspects = DATE_ASPECTS if kind == "date" else ("",)
            learned += [learn_number(training.rows, name, aspect) for aspect in aspects]
    for name in filter(survey.is_category, survey.kinds):
        if survey.levels[name] > MAX_ONE_HOT:
            learned.append(learn_rates(training, [name], f"rate__{name}"))
        else:
            learned.append(learn_one_hot(training.rows, name))
    if not any(outputs for _, outputs in learned):  # these rows are all alike
        learned.append(Learned(Constant(next(iter(survey.kinds))), [np.zeros(len(training.y))]))
    return iter(learned)


def _counts(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    for name in survey.large_keys:
        if not survey.is_category(name):
            yield learn_rates(training, [name], f"code_rate__{name}")
        yield learn_counts(training, [name], f"count__{name}")


def _strongest(training: TrainingRows, keys: list[str], count: int) -> list[str]:
    """The keys whose out-of-fold rates follow the labels most closely."""

    def strength(name: str) -> float:
        rates = np.array(learn_rates(training, [name], name).outputs, dtype=float)
        rates -= rates.mean(axis=1, keepdims=True)
        return float(((rates * training.targets).sum(axis=1) / (rates.std(axis=1) + 1e-9)).max())

    return keys if len(keys) <= count else sorted(keys, key=strength, reverse=True)[:count]


def _pairs(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    keys = [name for name in survey.keys if name not in survey.texts]
    for pair in combinations(_strongest(training, keys, _PAIRED_KEYS), 2):
        yield learn_rates(training, list(pair), f"pair_rate__{'__'.join(pair)}")
        yield learn_counts(training, list(pair), f"pair_count__{'__'.join(pair)}")


def _ratios(rows: Rows, amounts: list[Amount]) -> list[Amount]:
    """Amounts that rise together, as a price and a quantity do, have a ratio worth knowing."""

    def relation(pair: tuple[Amount, Amount]) -> float:
        both = np.array([amount.logarithms(rows) for amount in pair])
        both = both[:, ~np.isnan(both).any(axis=0)]
        return float(np.corrcoef(both)[0, 1]) if both.size and both.std(axis=1).all() else 0.0

    related = [pair for pair in combinations(amounts, 2) if relation(pair) > _RELATED]
    related = sorted(related, key=relation, reverse=True)[:_RATIOS]
    return [Amount(a.columns + b.columns, a.units + b.units) for a, b in related]


def _typical(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    amounts = [learn_amount(training.rows, [name]) for name in survey.amounts]
    ratios = _ratios(training.rows, amounts)
    yield from (Learned(ratio, ratio.apply(training.rows)) for ratio in ratios)
    keys = [name for name in survey.large_keys if name not in survey.texts]
    pairs = [(a, key) for a in (*amounts, *ratios) for key in keys if key not in a.columns]
    shares = explained(training.rows, pairs)
    for index in np.argsort(-shares, kind="stable")[:_DEVIATIONS]:
        if shares[index] > _MIN_EXPLAINED:
            yield learn_deviation(training, *pairs[index])


def _words(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    return (learn_words(training, name) for name in survey.texts)


def _raw(training: TrainingRows, survey: Survey) -> Iterator[Learned]:
    return (learn_codes(training.rows, name, f"code__{name}") for name in survey.categories)


_LEARNERS: dict[str, Callable[[TrainingRows, Survey], Iterator[Learned]]] = {
    BASIC: _basic,
    "counts": _counts,
    "pairs": _pairs,
    "typical": _typical,
    WORDS: _words,
    RAW: _raw,
}
SWITCHES = tuple(_LEARNERS)[1:]


class Blocks:
    """The training rows, encoded one block at a time as trials ask for them."""

    def __init__(self, training: TrainingRows, schema: Schema) -> None:
        self._training, self._schema = training, schema
        self._learned: dict[str, tuple[Any, Any]] = {}

    @cached_property
    def survey(self) -> Survey:
        is_sparse = isinstance(self._schema, SparseSchema)
        return Survey(self._training, {} if is_sparse else self._schema.kinds)

    def block(self, name: str) -> tuple[Any, Any]:
        """The block's encoding, and its matrix of the training rows."""
        if name not in self._learned:
            self._learned[name] = self._learn(name)
        return self._learned[name]

    def encoded(self, switches: Sequence[str]) -> tuple[Any, Any]:
        """The same for the basic block, followed by those of `switches`."""
        encodings, matrices = zip(*map(self.block, (BASIC, *switches)), strict=True)
        if not switches:
            return encodings[0], matrices[0]
        encoding = joined(encodings)
        return encoding, named(np.hstack(matrices), encoding.names)

    def _learn(self, name: str) -> tuple[Any, Any]:
        rows = self._training.rows
        if isinstance(self._schema, SparseSchema):
            scaling = SparseEncoding.learn(rows, len(self._schema.names))
            return scaling, scaling.encode({SPARSE: rows.values(SPARSE)})
        learned = list(_LEARNERS[name](self._training, self.survey))
        outputs = [output for _, own in learned for output in own]
        encoding = Encoding([part for part, _ in learned])
        return encoding, named(stack(outputs, len(self._training.y)), encoding.names)
