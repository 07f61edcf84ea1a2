"""The first trials of a search: configurations that did well together on other tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.encoding.table import RAW, WORDS
from autobalance.search.problem import Problem
from autobalance.search.ranking_trials import central_setting
from autobalance.spaces.presets import FOLDER
from autobalance.spaces.space import ENCODING, NONE, Space

Params = dict[str, Any]

_STARTS = 10


def portfolio(problem: Problem) -> list[Params]:
    """Optuna's parameters of each start. Classifiers that the portfolio does not know go first."""
    space = problem.space
    lists = json.loads((FOLDER / "portfolio.json").read_text(encoding="utf-8"))
    configurations = lists["small"]
    if problem.folds.is_large:
        configurations = lists["large"] + configurations
    known = {config["classifier"] for config in configurations}
    unknown = [{"classifier": name} for name in space.classifiers if name not in known]

    starts: list[Params] = []
    for config in [*unknown, *configurations]:
        start = _start(problem, config)
        if start and start not in starts:
            starts.append(start)
    if problem.has_fixed_classifier and starts:
        return _with_each_sampler(problem, starts[0])
    return starts[: max(_STARTS, len(unknown))]


def _start(problem: Problem, config: Mapping[str, Any]) -> Params:
    """As much of a configuration as the space allows. Empty if its classifier cannot run."""
    space = problem.space
    classifier = space.classifiers.get(config["classifier"])
    if classifier is None or classifier.too_large(problem.folds.folds[-1].X.shape):
        return {}
    preferred = config.get("sampler", NONE), NONE, *space.samplers
    sampler = next(name for name in preferred if name in space.samplers)

    # At its central setting, a start that wins is also its sampler's first ranking trial.
    setting = central_setting(space.samplers[sampler], classifier.name, problem.balance)
    params = setting.keyed("sampler") | {"classifier": classifier.name}
    for name, value in config.get("settings", {}).items():
        params[f"{sampler}.{name}"] = value
    for name, value in config.get("values", {}).items():
        params[f"{classifier.name}.{name}"] = value
    groups = usual_groups(problem.feature_groups, config.get("basic_columns", False))
    for name, is_on in groups.items():
        params[ENCODING + name] = is_on
    return within(space, params, problem.balance)


def _with_each_sampler(problem: Problem, start: Params) -> list[Params]:
    """The start's classifier with each sampler, no resampling first."""
    samplers = sorted(problem.space.samplers.values(), key=lambda entry: entry.name != NONE)
    settings = [central_setting(entry, start["classifier"], problem.balance) for entry in samplers]
    return [start | setting.keyed("sampler") for setting in settings]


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
