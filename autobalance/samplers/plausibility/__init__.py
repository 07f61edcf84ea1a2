"""Which rows could exist, judged from the real rows.

`Rules` is the way in. It learns from a matrix of real rows, mends new rows, and finds their faults.

- `values` counts the distinct values of each column. The other modules read its counts.
- `ranges` keeps a value between its column's smallest and largest.
- `gaps` keeps it out of the stretches where no real value lies.
- `one_hot` finds the runs of flags that encode one category.
- `links` finds the levels of two categories that never occur together.

Mending is strict: it allows only what the real rows show. Finding faults is lenient, because a
real row that was not in the table may well set a new record.
"""

from autobalance.samplers.plausibility.rules import Rules, rules_of

__all__ = ["Rules", "rules_of"]
