"""The first trials of a search: configurations that did well together on other tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from autobalance.planning.tuning import spread_setting
from autobalance.spaces.presets import FOLDER
from autobalance.spaces.space import NONE, Entry, Space
from autobalance.spaces.suggest import usable_percent

_USUAL = {"k": 5, "r": 2}


@dataclass(frozen=True)
class Start:
    """A trial that is planned before the search. `values` are Optuna's parameters.

    Deep trees can find by themselves what derived columns offer, and then do better without them,
    so one start has only the basic columns whatever the trials before it showed.
    """

    values: Mapping[str, Any]
    has_basic_columns: bool = False


def planned_values(entry: Entry, wanted: Mapping[str, Any], balance: int) -> dict[str, Any]:
    """The wanted values that the entry allows, by Optuna's keys. The optimizer picks the rest."""
    values = dict(wanted)
    if "share" in values and "N" in entry.search and entry.search["N"].kind != "choice":
        low, high = entry.search["N"].bounds(balance)
        values["N"] = usable_percent(
            min(max(int(values["share"] * balance), low), high), entry, balance
        )
    return {
        f"{entry.name}.{name}": span.token(value)
        for name, value in values.items()
        if (span := entry.search.get(name)) and span.holds(value, balance) and not span.when
    }


def load_configurations(is_large: bool) -> list[dict[str, Any]]:
    lists = json.loads((FOLDER / "portfolio.json").read_text(encoding="utf-8"))
    return (lists["large"] if is_large else []) + lists["learned"]


def portfolio(space: Space, shape: tuple[int, ...], balance: int, is_large: bool) -> list[Start]:
    """Starts for this space, in order. Classifiers that the portfolio does not know go first."""
    configurations = load_configurations(is_large)
    known = {config["classifier"] for config in configurations}
    unknown = [{"classifier": name} for name in space.classifiers if name not in known]
    starts: list[Start] = []
    for config in [*unknown, *configurations]:
        classifier = space.classifiers.get(config["classifier"])
        if classifier is None or classifier.too_large(shape):
            continue
        # The very first trial is without a sampler, so that every search has its baseline.
        wanted = config.get("sampler", NONE) if starts else NONE
        name = next(name for name in (wanted, NONE, *space.samplers) if name in space.samplers)
        amount = dict(
            spread_setting(space.samplers[name], len(starts), classifier.name, balance).values
        )
        if name == wanted and "share" in config:
            amount |= _USUAL | {"share": config["share"]}
        values = {
            "sampler": name,
            "classifier": classifier.name,
            **planned_values(space.samplers[name], amount, balance),
            **planned_values(classifier, config.get("values", {}), balance),
        }
        if not any(values == start.values for start in starts):
            starts.append(Start(values, config.get("basic_columns", False)))
    return starts
