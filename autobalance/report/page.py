"""Templates, which escape everything that they are given."""

import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from autobalance.metrics.names import metric_title, setting_title, title, value_title
from autobalance.report.outlook import operating_point, outlook
from autobalance.report.settings import compared_column, trials_threshold, tuned_column


def _number(value: Any, form: str | None = None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return format(value, form or (".3f" if abs(value) < 100 else ",.0f"))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


_TEMPLATES = Environment(
    loader=PackageLoader("autobalance.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": _number, "entry": title, "metric": metric_title}
_TEMPLATES.filters |= {"value": value_title, "setting": setting_title, "sentence": _sentence}
_TEMPLATES.filters |= {"outlook": outlook, "operating_point": operating_point}
_TEMPLATES.filters |= {"tuned_column": tuned_column, "compared_column": compared_column}
_TEMPLATES.filters |= {"trials_threshold": trials_threshold}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
