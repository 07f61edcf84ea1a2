"""The first trials of a search: configurations that did well together on other tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.data.folds import Folds
from autobalance.encoding.table import RAW, WORDS
from autobalance.spaces.presets import FOLDER
from autobalance.spaces.space import ENCODING, NONE, Space

Params = dict[str, Any]

_STARTS = 10


def portfolio(space: Space, folds: Folds, balance: int, groups: Sequence[str]) -> list[Params]:
    """Optuna's parameters of each start. Classifiers that the portfolio does not know go first."""
    lists = json.loads((FOLDER / "portfolio.json").read_text(encoding="utf-8"))
    configurations = (lists["large"] if folds.is_large else []) + lists["small"]
    known = {config["classifier"] for config in configurations}
    unknown: list[Params] = [
        {"classifier": name} for name in space.classifiers if name not in known
    ]
    starts: list[Params] = []
    for config in [*unknown, *configurations]:
        classifier = space.classifiers.get(config["classifier"])
        if classifier is None or classifier.too_large(folds.folds[-1].X.shape):
            continue
        wanted = config.get("sampler", NONE)
        sampler = next(name for name in (wanted, NONE, *space.samplers) if name in space.samplers)
        params = {"sampler": sampler, "classifier": classifier.name}
        params |= {f"{sampler}.{name}": v for name, v in config.get("settings", {}).items()}
        params |= {f"{classifier.name}.{name}": v for name, v in config.get("values", {}).items()}
        used = usual_groups(groups, config.get("basic_columns", False))
        params |= {ENCODING + name: is_on for name, is_on in used.items()}
        start = within(space, params, balance)
        if start and start not in starts:
            starts.append(start)
    return starts[: max(_STARTS, len(unknown))]


def usual_groups(groups: Sequence[str], is_basic: bool = False) -> dict[str, bool]:
    """Which feature groups a start uses: all but raw codes or, if `is_basic`, only words."""
    return {name: name == WORDS or not (is_basic or name == RAW) for name in groups}


def within(space: Space, params: Mapping[str, Any], balance: int) -> Params:
    """Those of `params` that the space allows; none if it lacks their sampler or classifier."""
    sampler = space.samplers.get(params["sampler"])
    classifier = space.classifiers.get(params["classifier"])
    if sampler is None or classifier is None:
        return {}
    allowed = {"sampler": sampler.name, "classifier": classifier.name}
    for entry in (sampler, classifier):
        for name, span in entry.search.items():
            key = f"{entry.name}.{name}"
            if key in params and span.holds(params[key], balance):
                allowed[key] = span.token(params[key])
    return allowed | {key: value for key, value in params.items() if key.startswith(ENCODING)}
