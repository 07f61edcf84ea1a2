"""Write files in ways that neither a crash nor a full disk can leave half done."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np

Writer = Callable[[IO[bytes]], object]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Add `path` to a system error, since that for a full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with naming(path), path.open("wb") as file:
            yield file
        return
    with _staged(path) as partial, _durable(partial, path) as file:
        yield file


def write_together(writers: Mapping[Path, Writer]) -> None:
    """Replace files that must agree with each other: if one cannot be written, none changes."""
    with ExitStack() as stack:
        # The stack renames in reverse, and so in the order given.
        for path, write in reversed(list(writers.items())):
            with _durable(stack.enter_context(_staged(path)), path) as file:
                write(file)


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """Yield a name beside `path`, whose file replaces it if the block ends well."""
    target = path.resolve()  # a link keeps pointing at the file
    partial = target.with_name(f".{target.name}.partial")
    try:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _durable(partial: Path, name: Path) -> Iterator[IO[bytes]]:
    """Open `partial`, and force it to disk at the end. Errors speak of `name`."""
    with naming(name), partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def json_text(content: Any) -> str:
    return json.dumps(content, indent=1, default=str) + "\n"


def text_writer(text: str) -> Writer:
    return lambda file: file.write(text.encode())


def pickle_writer(content: Any) -> Writer:
    """Return a writer of a pickle that `joblib.load` opens.

    It includes the code of lambdas, and of functions and classes from a notebook or a script,
    which a plain pickle refuses or only names.
    """
    return lambda file: cloudpickle.dump(content, file)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json_text(content))
