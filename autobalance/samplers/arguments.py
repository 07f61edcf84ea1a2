"""From the shared k, N and r to the arguments of one sampler's class, ours or another library's."""

from collections.abc import Mapping
from functools import cache
from inspect import signature
from typing import Any

from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import CondensedNearestNeighbour, NearMiss, OneSidedSelection
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from autobalance.samplers._base import Sampler
from autobalance.samplers._teacher_smote import TeacherSMOTE
from autobalance.samplers.amounts import BALANCE, grown_counts, rows_to_add, shrunk_counts

_NEIGHBOUR_ARGUMENTS = ("k_neighbors", "n_neighbors")


class SamplerBuilder:
    """Builds a sampler of one class for a table with the class sizes `counts`.

    It is asked for at most `max_rows` new rows. After `build`, `rows_requested` is the number
    before that limit, and `notes` says what was lowered. With `stop_at_largest`, N never takes a
    class beyond the largest, even in our own samplers.
    """

    def __init__(
        self, cls: type, counts: dict[Any, int], max_rows: int, stop_at_largest: bool
    ) -> None:
        self._cls = cls
        self._accepted = parameters_of(cls)
        self._counts = counts
        self._max_rows = max_rows
        self._stop_at_largest = stop_at_largest
        self.rows_requested = 0
        self.notes: list[str] = []

    def build(self, given: Mapping[str, Any], random_state: Any) -> Any:
        arguments = dict(given)
        if "random_state" in self._accepted:
            arguments.setdefault("random_state", random_state)
        if issubclass(self._cls, TeacherSMOTE):
            return self._teacher_smote(arguments)
        self._set_amount(arguments)
        if "k" not in self._accepted:
            self._adopt_own_k(arguments)
        rarest_size = min(self._counts.values())
        if "k" in arguments and arguments["k"] >= rarest_size > 1:
            arguments["k"] = rarest_size - 1
            self.notes.append(f"k lowered to {arguments['k']} to fit the rarest class")
        if "k" not in self._accepted and arguments.keys() & {"k", "r"}:
            self._translate_neighbours(arguments)
        return self._cls(**arguments)

    def _teacher_smote(self, arguments: dict[str, Any]) -> TeacherSMOTE:
        """Its N and k count the rows of all classes."""
        sampler = self._cls(**arguments)
        n_rows = sum(self._counts.values())
        allowed = self._allow(sampler.rows_wanted(n_rows))
        if allowed < self.rows_requested:
            sampler.set_params(N=100 * allowed / n_rows)
        return sampler

    def _allow(self, requested: int) -> int:
        self.rows_requested = requested
        if requested > self._max_rows:
            self.notes.append(f"synthetic rows capped at {self._max_rows}")
        return min(requested, self._max_rows)

    def _set_amount(self, arguments: dict[str, Any]) -> None:
        """Replace N with whatever tells this class how many rows to add or remove."""
        N = arguments.pop("N", None)
        is_cleaner = issubclass(self._cls, BaseCleaningSampler)
        if issubclass(self._cls, BaseUnderSampler):
            arguments.setdefault("sampling_strategy", shrunk_counts(self._counts, N))
        elif "sampling_strategy" in self._accepted and not is_cleaner:
            if "sampling_strategy" not in arguments:
                arguments |= self._growth(N)
        elif N is not None:
            arguments["N"] = N

    def _growth(self, N: Any) -> dict[str, Any]:
        """Our samplers get N itself, so that a trial adds the rows that the class would."""
        counts = self._counts
        grown = grown_counts(counts, N)
        added = {
            label: grown[label] - size for label, size in counts.items() if grown[label] > size
        }
        takes_N = issubclass(self._cls, Sampler) and N not in (None, BALANCE) and bool(added)
        if takes_N and self._stop_at_largest:
            takes_N = added == rows_to_add(counts, N)
        if takes_N:
            added = rows_to_add(counts, N)

        allowed = self._allow(sum(added.values()))
        if allowed < self.rows_requested:
            added = {label: n * allowed // self.rows_requested for label, n in added.items()}
        elif takes_N:
            return {"N": N}
        return {"sampling_strategy": {label: counts[label] + n for label, n in added.items() if n}}

    @property
    def _neighbour_argument(self) -> str | None:
        return next((name for name in _NEIGHBOUR_ARGUMENTS if name in self._accepted), None)

    def _adopt_own_k(self, arguments: dict[str, Any]) -> None:
        """A count under the class's own name for it becomes k, so that r and lowering apply."""
        name = self._neighbour_argument
        if name is None or "k" in arguments:
            return
        own = arguments.get(name, self._accepted[name].default)
        if isinstance(own, int) and (name == "k_neighbors" or "r" in arguments):
            arguments["k"] = own

    def _translate_neighbours(self, arguments: dict[str, Any]) -> None:
        """Replace k and r with the class's own argument for its neighbours."""
        cls = self._cls
        name = self._neighbour_argument
        takes_classifier = issubclass(cls, CondensedNearestNeighbour | OneSidedSelection)
        k = arguments.pop("k", 1 if takes_classifier else 5)
        r = arguments.pop("r", 2)
        # Most of imbalanced-learn counts the row itself among a neighbours object's neighbours.
        search = NearestNeighbors(n_neighbors=k + (not issubclass(cls, NearMiss)), p=r)
        if issubclass(cls, SMOTEENN | SMOTETomek):
            shared = {key: arguments[key] for key in ("sampling_strategy", "random_state")}
            arguments["smote"] = SMOTE(k_neighbors=search, **shared)
        elif name is None:
            raise ValueError("it has no neighbour argument for k and r to set")
        elif takes_classifier:
            arguments[name] = KNeighborsClassifier(n_neighbors=k, p=r)
        else:
            arguments[name] = search if is_from_imblearn(cls) else k


def is_from_imblearn(cls: type) -> bool:
    return any(parent.__module__.startswith("imblearn") for parent in cls.mro())


@cache
def parameters_of(function: Any) -> Mapping[str, Any]:
    return signature(function).parameters
