"""The first trials of a search: configurations that did well together on other tables."""

import json
from collections.abc import Mapping
from typing import Any

from autobalance.spaces.presets import FOLDER
from autobalance.spaces.space import NONE, Entry, Space

_LARGE_FROM_ROWS = 12_000
_USUAL = {"k": 5, "r": 2, "alpha_enh": 0.7}
_SETTINGS: tuple[dict[str, Any], ...] = (
    {"share": 0.5},
    {"share": 1.0, "k": 10, "alpha_enh": 0.4},
    {"share": 0.15, "k": 3},
    {"share": 0.3, "k": 7, "r": 1, "alpha_enh": 0.2},
)


def sampler_setting(turn: int) -> dict[str, Any]:
    """A few spread-out sampler settings in rotation. `share` is N over the balancing N."""
    return _USUAL | _SETTINGS[turn % len(_SETTINGS)]


def planned_values(entry: Entry, wanted: Mapping[str, Any], balance: int) -> dict[str, Any]:
    """The wanted values that the entry allows, by Optuna's keys. The optimizer picks the rest."""
    values = dict(wanted)
    if "share" in values and "N" in entry.search and entry.search["N"].kind != "choice":
        low, high = entry.search["N"].bounds(balance)
        values["N"] = min(max(int(values["share"] * balance), low), high)
    return {
        f"{entry.name}.{name}": value
        for name, value in values.items()
        if (span := entry.search.get(name)) and span.holds(value, balance) and not span.when
    }


def load_configurations(n_rows: int) -> list[dict[str, Any]]:
    lists = json.loads((FOLDER / "portfolio.json").read_text(encoding="utf-8"))
    return (lists["large"] if n_rows >= _LARGE_FROM_ROWS else []) + lists["learned"]


def portfolio(space: Space, shape: tuple[int, ...], balance: int) -> list[dict[str, Any]]:
    """Plans for this space, in order. Classifiers that the portfolio does not know go first."""
    configurations = load_configurations(shape[0])
    known = {config["classifier"] for config in configurations}
    unknown = [{"classifier": name} for name in space.classifiers if name not in known]
    plans: list[dict[str, Any]] = []
    for config in [*unknown, *configurations]:
        classifier = space.classifiers.get(config["classifier"])
        if classifier is None or classifier.too_large(shape):
            continue
        # The very first trial is without a sampler, so that every search has its baseline.
        wanted = config.get("sampler", NONE) if plans else NONE
        name = next(name for name in (wanted, NONE, *space.samplers) if name in space.samplers)
        amount = sampler_setting(len(plans))
        amount["share"] = config.get("share", amount["share"])
        plan = {
            "sampler": name,
            "classifier": classifier.name,
            **planned_values(space.samplers[name], amount, balance),
            **planned_values(classifier, config.get("values", {}), balance),
        }
        if plan not in plans:
            plans.append(plan)
    return plans
