"""The command line. Commands import the heavy libraries only when they run."""

import io
import os
import sys
import tempfile
from typing import Any

import typer
from typer.core import TyperGroup

from autobalance.cli import (
    compare,
    evaluate,
    log,
    predict,
    refit,
    report,
    resample,
    search,
    spaces,
    threshold,
    ui,
)
from autobalance.errors import InputError
from autobalance.version import __version__


class _Commands(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """The list of commands needs no panels, and importing Rich would double its time."""
        self.rich_markup_mode = None
        super().format_help(ctx, formatter)


app = typer.Typer(
    cls=_Commands,
    help="AutoML for imbalanced tables: find the sampler and the classifier, and learn whether "
    "resampling helped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    search.search,
    predict.predict,
    evaluate.evaluate,
    refit.refit,
    resample.resample,
    compare.compare,
    threshold.threshold,
    report.report,
    ui.ui,
    log.log,
    spaces.spaces,
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"autobalance {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Typer needs a callback for options that come before the command."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Matplotlib would keep a font cache in the home folder; its own fonts are quick to list.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ.setdefault("MPLCONFIGDIR", cache)
        os.environ.setdefault("MPL_IGNORE_SYSTEM_FONTS", "1")
        try:
            app(prog_name="autobalance")
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
        except (MemoryError, OSError) as error:
            if isinstance(error, MemoryError):
                cause = f" ({error})" if str(error) else ""
                problem = (
                    f"out of memory{cause}. Finished work is kept: run again with more memory, "
                    "fewer jobs or a smaller table"
                )
            else:
                problem = f"{error}. Finished work is kept: mend this and run again"
            print(f"error: {problem}", file=sys.stderr)
            sys.exit(1)
