"""How long a plain CSV takes to read, against `pandas.read_csv`, and new rows to conform.

    python -m benchmarks.reading [CSV ...]

"cells" is the file to a frame of text. "values" adds deciding each column's kind and parsing it,
which is all that a search does before it starts. Times are the least CPU time of seven runs.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from autobalance.data.table import check_columns
from autobalance.io.formats import read_table

ROWS = 100_000


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(ROWS, 20))).add_prefix("x")
    counts = pd.DataFrame(rng.poisson(30, size=(ROWS, 20))).add_prefix("n")
    words = pd.DataFrame(rng.choice(["north", "south", "east", "west"], (ROWS, 20))).add_prefix("c")
    yield "floats", floats
    yield "rounded", floats.round(3)
    yield "counts", counts
    yield "categories", words
    start = pd.Timestamp("2022-01-01")
    parts = floats.iloc[:, :8].mask(rng.random((ROWS, 8)) < 0.05), counts.iloc[:, :4]
    yield (
        "mixed",
        pd.concat([*parts, words.iloc[:, :4]], axis=1).assign(
            flag=rng.random(ROWS) < 0.5,
            day=start + pd.to_timedelta(rng.integers(700, size=ROWS), "D"),
            moment=start + pd.to_timedelta(rng.integers(10**8, size=ROWS), "s"),
            customer=[f"c{row}" for row in range(ROWS)],
        ),
    )


def seconds(*works: Callable[[], object], repeats: int = 1) -> list[float]:
    """The works take turns, so that a busy moment slows them alike."""

    def once(work: Callable[[], object]) -> float:
        started = time.process_time()
        for _ in range(repeats):
            work()
        return (time.process_time() - started) / repeats

    return np.min([list(map(once, works)) for _ in range(7)], axis=0).tolist()


def report(path: Path) -> None:
    read = partial(read_table, path, pd.read_csv(path, nrows=0).columns[-1:].tolist())
    base, cells, values = seconds(partial(pd.read_csv, path), read, lambda: check_columns(read()))
    schema, frame = check_columns(read_table(path)).schema, pd.read_csv(path)
    one_row = frame.iloc[0].to_dict(), frame[:1]
    row, small = seconds(*(partial(schema.read, rows) for rows in one_row), repeats=50)
    (batch,) = seconds(partial(schema.read, frame))
    print(
        f"{path.stem:12}{base:8.3f}{cells / base:7.2f}×{values / base:7.2f}×"
        f"{row * 1e3:10.3f}{small * 1e3:10.3f}{batch * 1e3:10.1f}"
    )


def main() -> None:
    print(f"{'':12}pandas s   cells  values   dict ms  1-row ms  batch ms")
    for name in sys.argv[1:]:
        report(Path(name))
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in () if sys.argv[1:] else tables():
            frame.to_csv(path := Path(folder) / f"{name}.csv", index=False)
            report(path)


if __name__ == "__main__":
    main()
