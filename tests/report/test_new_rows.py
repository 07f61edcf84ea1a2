import re
from types import SimpleNamespace

import pandas as pd

from autobalance.comparison.ranking import COLUMNS
from autobalance.report.diagnostics import by_sampler
from autobalance.report.page import render


def test_each_samplers_gain_stands_beside_its_diagnostics_and_the_columns_at_fault():
    made = {"rows_added": 1200, "rows_removed": 0, "class_ratio": 1, "noise_rate": 0.08}
    made |= {"impossible_rate": 0.4, "impossible_in.<b>": 0.1, "impossible_in.term": 0.35}
    made = {f"synthetic.{name}": value for name, value in made.items()}
    trials = pd.DataFrame([{"sampler": "none"}, {"sampler": "smote", **made}])
    row = dict.fromkeys(COLUMNS) | {"score": 0.5, "trials": 1, "outcome": "better"}
    gain = {"difference": 0.05, "difference_low": 0.01, "difference_high": 0.09}
    ranking = [row | gain | {"sampler": "smote"}, row | {"sampler": "none"}]
    findings = SimpleNamespace(sampler_ranking=ranking, good_ranges=[], compared_trials=[])
    page = render(
        "samplers.jinja", findings=findings, metric="f1", effects=[], diagnostics=by_sampler(trials)
    )
    cells = re.findall(r"<td>(.*?)</td>", page.partition('id="new-rows"')[2])
    assert cells[:5] == ["SMOTE", "+0.050", "1,200", "0", "8%"]
    assert cells[8:] == ["40.0%", "term, &lt;b&gt;"]
