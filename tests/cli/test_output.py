from dataclasses import replace

import pytest

from autobalance.cli.output import print_result
from autobalance.store.summary import Compaction


@pytest.mark.parametrize("synthetic_rows", [None, 900])
def test_a_compact_search_says_what_is_saved_and_what_taught_it(searched, capsys, synthetic_rows):
    summary = searched.model._result.summary
    compact = Compaction(trees=40, synthetic_rows=synthetic_rows, against_ensemble={})
    findings = replace(summary.findings, compact=compact)
    print_result(replace(summary, findings=findings), searched.folder)
    printed = capsys.readouterr().out
    assert "one LightGBM of 40 trees" in printed and "The model is made from" not in printed
    assert ("The ensemble that taught it is not saved" in printed) == bool(synthetic_rows)
