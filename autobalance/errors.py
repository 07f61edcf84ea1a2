"""The one error that means "the input must change", as opposed to a fault of the program."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# What to do about a stored file that is missing or damaged.
REBUILD = "Copy it again, or run the search again to rebuild it"
START_OVER = "Copy it again, or use another output folder"


class InputError(ValueError):
    """A table, argument, space file or folder that cannot be used. The message names the fix."""


@contextmanager
def reading(path: Path, fix: str) -> Iterator[None]:
    """Name the file in whatever a library raises about it; a cut file can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {fix}") from None
    except ImportError as error:
        raise InputError(f"{path} needs a module that is not installed ({error})") from None
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or "it ends too early"
        raise InputError(f"{path} is damaged ({cause}). {fix}") from error
