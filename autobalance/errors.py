"""Tell input that must change, and a lack of memory, from a fault of the program."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# What to do about a stored file that is missing or damaged.
REBUILD = "Copy it again, or run the search again to rebuild it"
START_OVER = "Copy it again, or use another output folder"

# What the system and native libraries say, in errors of any type, when they get no more memory.
_NO_MEMORY = (
    "failed to map segment",
    "cannot allocate memory",
    "bad_alloc",
    "can't start new thread",
    "failed to launch worker thread",
    "out of memory",
)


class InputError(ValueError):
    """A table, argument, space file or folder that cannot be used. The message names the fix.

    It is a `ValueError`. The command line prints it in one line, and exits with status 2.

    Examples
    --------
    >>> from autobalance import AutoBalanceClassifier, InputError
    >>> try:
    ...     AutoBalanceClassifier().fit([[1], [2], [3]], ["ok", "ok", "ok"])
    ... except InputError as error:
    ...     print(error)  # doctest: +ELLIPSIS
    the target has one class, 'ok', and at least two are needed. ...
    """


def is_out_of_memory(error: BaseException | None) -> bool:
    """Say whether an error, or one that led to it, shows that the process got no more memory."""
    if error is None:
        return False
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    # Our own messages quote the user's cells, which may say anything.
    text = "" if isinstance(error, InputError) else str(error).lower()
    if any(sign in text for sign in _NO_MEMORY):
        return True
    return is_out_of_memory(error.__cause__ or error.__context__)


@contextmanager
def reading(path: Path, fix: str) -> Iterator[None]:
    """Name the file in whatever a library raises about it; a cut file can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {fix}") from None
    except Exception as error:
        if is_out_of_memory(error):
            raise MemoryError(f"while opening {path}") from error
        if isinstance(error, ImportError):
            raise InputError(f"{path} needs a module that is not installed ({error})") from None
        cause = " ".join(str(error).split())[:200] or "it ends too early"
        raise InputError(f"{path} is damaged ({cause}). {fix}") from error
