"""Which encoders a table gets: the basic ones, and the feature groups that a search chooses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autobalance.columns.levels import are_personal
from autobalance.columns.schema import Schema
from autobalance.encoding.amounts import learn_deviations
from autobalance.encoding.arithmetic import learn_arithmetic
from autobalance.encoding.crosses import acts_as_category, choose_crosses, names_people
from autobalance.encoding.encoding import Encoding, joined, stack
from autobalance.encoding.layout import named
from autobalance.encoding.levels import (
    MAX_ONE_HOT,
    Constant,
    learn_codes,
    learn_common_counts,
    learn_counts,
    learn_one_hot,
    learn_rates,
)
from autobalance.encoding.numbers import DATE_ASPECTS, learn_number
from autobalance.encoding.residuals import FirstFit, FirstFits
from autobalance.encoding.rows import Learned, TrainingRows
from autobalance.encoding.sparse import SPARSE, SparseEncoding, SparseSchema
from autobalance.encoding.words import learn_words

BASIC = "basic"
RAW = "raw"
WORDS = "words"
_MAX_KEYS = 30
_ROWS_FOR_CROSSES = 30_000
_MAX_AMOUNTS = 4
_MIN_ROWS_FOR_CODES = 1_000


class Survey:
    """What each column can be used as, judged from its values and not from the labels.

    A key is a category, or a column of whole numbers that repeat, as the numbers of shops do.

    Attributes
    ----------
    levels : dict
        The number of distinct values of each category and text, and on larger tables each number.
    personal : set of str
        The numbers and texts of which nearly every value could be one person's. The size of such
        a number is used, and the words of such a text, but nothing is learned about one value.
    large_keys, categories, amounts : list of str
        The keys, the categories and the numbers of many levels, those with the most first.
    crossable : list of str
        The columns that a cross may have.
    """

    def __init__(self, training: TrainingRows, kinds: Mapping[str, str]) -> None:
        self.kinds = kinds
        self.numbers = [name for name, kind in kinds.items() if kind == "number"]
        self.texts = [name for name, kind in kinds.items() if kind == "text"]
        self.levels: dict[str, int] = {}
        self.personal: set[str] = set()
        keys = set()
        has_many_rows = len(training.y) >= _MIN_ROWS_FOR_CODES
        for name, kind in kinds.items():
            if kind == "date" or not (has_many_rows or self.is_category(name)):
                continue
            counts = training.rows.counts(name)
            self.levels[name] = len(counts)
            # A category that names people was masked when it was read.
            if kind != "category" and are_personal(counts):
                self.personal.add(name)
            elif self.is_category(name) or _are_codes(training.rows.values(name), counts):
                keys.add(name)

        large = [name for name, count in self.levels.items() if count > MAX_ONE_HOT]
        large.sort(key=self.levels.__getitem__, reverse=True)
        self.large_keys = [name for name in large if name in keys][:_MAX_KEYS]
        self.categories = [name for name in self.large_keys if kinds[name] == "category"]
        self.amounts = [name for name in large if kinds[name] == "number"][:_MAX_AMOUNTS]
        self.crossable: list[str] = []
        if has_many_rows or self.categories:
            barred = self.personal.union(self.texts)
            self.crossable = [name for name in self.levels if name not in barred]

    def is_category(self, name: str) -> bool:
        return self.kinds[name] in ("category", "text")

    def feature_groups(self) -> list[str]:
        """List the feature groups that may add a column."""
        has_deviations = any(amount != key for amount in self.amounts for key in self.large_keys)
        may_add = {
            "counts": bool(self.large_keys),
            "crosses": len(self.crossable) > 1,
            "arithmetic": len(self.numbers) > 1,
            "group_deviation": has_deviations,
            WORDS: bool(self.texts),
            RAW: bool(self.categories),
        }
        return [group for group, is_possible in may_add.items() if is_possible]


def _are_codes(values: np.ndarray, counts: np.ndarray) -> bool:
    repeat = counts[counts > 1].sum() > len(values) / 2
    finite = values[np.isfinite(values)]
    return bool(repeat and (finite == np.floor(finite)).all())


def _basic(blocks: "Blocks") -> Iterator[Learned]:
    training = blocks.training
    survey = blocks.survey
    learned = []
    for name, kind in survey.kinds.items():
        if not survey.is_category(name):
            aspects = DATE_ASPECTS if kind == "date" else ("",)
            learned += [learn_number(training.rows, name, aspect) for aspect in aspects]

    readings = blocks.schema.readings or {}
    for name in filter(survey.is_category, survey.kinds):
        # One-hot columns are named after their levels, whose text a large category must not show
        # even if these rows have few of them.
        is_sealed = name in readings and readings[name].sealed
        if name in survey.personal:
            learned.append(learn_common_counts(training.rows, name))
        elif survey.levels[name] > MAX_ONE_HOT or is_sealed:
            learned.append(learn_rates(training, [name], "rate"))
        else:
            learned.append(learn_one_hot(training, name))

    if not any(outputs for _, outputs in learned):  # these rows are all alike
        any_column = next(iter(survey.kinds))
        learned.append(Learned(Constant(any_column), [np.zeros(len(training.y))]))
    return iter(learned)


def _counts(blocks: "Blocks") -> Iterator[Learned]:
    for name in blocks.large_categories:
        if not blocks.survey.is_category(name):
            yield learn_rates(blocks.training, [name], "code_rate")
        yield learn_counts(blocks.training, [name], "count")


def _crosses(blocks: "Blocks") -> Iterator[Learned]:
    training = blocks.training
    survey = blocks.survey
    large = blocks.large_categories
    for cross in choose_crosses(training.rows, blocks.first_fit, survey.crossable, large):
        has_rates_already = len(cross) == 1 and (survey.is_category(cross[0]) or cross[0] in large)
        if not has_rates_already and not names_people(training.rows, cross):
            yield learn_rates(training, list(cross), "cross_rate")
            yield learn_counts(training, list(cross), "cross_count")


def _arithmetic(blocks: "Blocks") -> Iterator[Learned]:
    return learn_arithmetic(blocks.training.rows, blocks.first_fits, blocks.survey.numbers)


def _group_deviation(blocks: "Blocks") -> Iterator[Learned]:
    keys = [name for name in blocks.survey.large_keys if name not in blocks.survey.texts]
    return learn_deviations(blocks.training, blocks.survey.amounts, keys)


def _words(blocks: "Blocks") -> Iterator[Learned]:
    return (learn_words(blocks.training, name) for name in blocks.survey.texts)


def _raw(blocks: "Blocks") -> Iterator[Learned]:
    return (learn_codes(blocks.training.rows, name) for name in blocks.survey.categories)


_LEARNERS: dict[str, Callable[["Blocks"], Iterator[Learned]]] = {
    BASIC: _basic,
    "counts": _counts,
    "crosses": _crosses,
    "arithmetic": _arithmetic,
    "group_deviation": _group_deviation,
    WORDS: _words,
    RAW: _raw,
}
FEATURE_GROUPS = tuple(_LEARNERS)[1:]


def current_name(group: str) -> str:
    """Give today's name for a feature group that a stored trial or pipeline names."""
    return {"pairs": "crosses", "typical": "group_deviation"}.get(group, group)


class Blocks:
    """The training rows, encoded one block at a time as trials ask for them."""

    def __init__(self, training: TrainingRows, schema: Schema) -> None:
        self.training, self.schema = training, schema
        self._learned: dict[str, tuple[Any, Any]] = {}

    @cached_property
    def survey(self) -> Survey:
        is_sparse = isinstance(self.schema, SparseSchema)
        return Survey(self.training, {} if is_sparse else self.schema.kinds)

    @cached_property
    def first_fits(self) -> FirstFits:
        return FirstFits(self.training, self.block(BASIC)[1])

    @cached_property
    def first_fit(self) -> FirstFit:
        """The quick model by whose errors crosses and codes are judged."""
        return self.first_fits.on_sample(_ROWS_FOR_CROSSES)

    @cached_property
    def large_categories(self) -> list[str]:
        """The keys of many levels, less the whole numbers that the labels show to be amounts."""
        rows, survey = self.training.rows, self.survey
        return [
            name
            for name in survey.large_keys
            if survey.is_category(name) or acts_as_category(rows, self.first_fit, name)
        ]

    def block(self, name: str) -> tuple[Any, Any]:
        """Give the block's encoding, and its matrix of the training rows."""
        if name not in self._learned:
            self._learned[name] = self._learn(name)
        return self._learned[name]

    def encoded(self, feature_groups: Sequence[str]) -> tuple[Any, Any]:
        """Give the same for the basic block, followed by those of `feature_groups`."""
        encodings, matrices = zip(*map(self.block, (BASIC, *feature_groups)), strict=True)
        if not feature_groups:
            return encodings[0], matrices[0]
        encoding = joined(encodings)
        return encoding, named(np.hstack(matrices), encoding.names)

    def _learn(self, name: str) -> tuple[Any, Any]:
        rows = self.training.rows
        if isinstance(self.schema, SparseSchema):
            scaling = SparseEncoding.learn(rows, len(self.schema.names))
            return scaling, scaling.encode({SPARSE: rows.values(SPARSE)})
        learned = list(_LEARNERS[name](self))
        outputs = [output for _, own in learned for output in own]
        encoding = Encoding([part for part, _ in learned])
        return encoding, named(stack(outputs, len(self.training.y)), encoding.names)
