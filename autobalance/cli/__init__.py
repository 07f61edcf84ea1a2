"""The command line. Commands import the heavy libraries only when they run."""

import gc
import io
import os
import sys
import tempfile
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from autobalance.cli import (
    compare,
    evaluate,
    log,
    options,
    predict,
    refit,
    report,
    resample,
    search,
    spaces,
    threshold,
    ui,
)
from autobalance.errors import InputError, is_out_of_memory
from autobalance.version import __version__

# Python looks for garbage after every 700 new objects. Importing our libraries makes millions
# that are none, and looking would take a tenth of a short search's time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Commands(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """List the commands in plain text, since importing Rich would double the time."""
        self.rich_markup_mode = None
        super().format_help(ctx, formatter)


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Fill in the metrics' names, which need NumPy, only when the help is shown."""
        from autobalance.metrics.definitions import searchable_metrics

        names = ", ".join(searchable_metrics())
        parameter: Any
        for parameter in self.params:
            if parameter.help:
                parameter.help = parameter.help.replace(options.METRIC_NAMES, names)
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
    # Left to itself, the list of commands would cut this line off in mid-sentence.
    _summary = str(_command.__doc__).splitlines()[0]
    app.command(cls=_Command, short_help=_summary)(options.with_reading_options(_command))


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
    """Run a command. The exit status is 2 for bad input, and 1 for trouble with the machine."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Matplotlib would keep a font cache in the home folder; its own fonts are quick to list.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ.setdefault("MPLCONFIGDIR", cache)
        os.environ.setdefault("MPL_IGNORE_SYSTEM_FONTS", "1")
        try:
            app(prog_name="autobalance")
        except Exception as error:
            if is_out_of_memory(error):
                _fail(_memory_problem(error), 1)
            if isinstance(error, InputError):
                _fail(str(error), 2)
            if isinstance(error, OSError):
                _fail(f"{error}. Finished work is kept: mend this and run again", 1)
            raise


def _memory_problem(error: Exception) -> str:
    # An InputError would blame the file that happened to be open.
    lines = [] if isinstance(error, InputError) else str(error).strip().splitlines()
    cause = f" ({lines[-1]})" if lines else ""
    return (
        f"out of memory{cause}. Finished work is kept: run again with more memory, fewer jobs or "
        "a smaller table"
    )


def _fail(problem: str, status: int) -> NoReturn:
    print(f"error: {problem}", file=sys.stderr)
    sys.exit(status)
