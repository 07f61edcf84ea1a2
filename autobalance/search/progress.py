"""The progress bar, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share done and a line of text."""
    columns = (
        progress.BarColumn(20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    if not shown:
        yield lambda share, text: None
        return
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda share, text: bar.update(task, completed=min(share, 1), description=text)
