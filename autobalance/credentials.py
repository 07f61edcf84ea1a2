"""Keep the password of an address out of files, displays and error messages."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import unquote

from autobalance.errors import InputError, is_out_of_memory

# The arguments that take an address.
_ADDRESSES = "tracking_uri", "storage", "scheduler"
# The options that say where to connect. Any other may be a key, whatever it is called.
_HARMLESS_OPTION = re.compile(
    r"(host|hostaddr|port|user|dbname|options|driver|charset|unix_socket|mode|uri|\w*timeout"
    r"|application_name|sslmode|sslrootcert|sslcert|sslkey)=",
    re.IGNORECASE,
)
_SCHEME = re.compile(r"[\w+.-]+://|file:")
_OPTIONS = re.compile(r"[?;#](?=[\w.-]+=)|\?(?![^@]*@)|(?:^|\s)(?=password\s*=)")
_LONGEST_CAUSE = 600


def without_password(address: str) -> str:
    """The address without its password or keys. A database's keeps its user name."""
    scheme = found[0] if (found := _SCHEME.match(address)) else ""
    place, *rest = _OPTIONS.split(address.removeprefix(scheme), maxsplit=1)
    if "@" in place and not place.startswith(("/", ".", "~")):
        login, _, place = place.rpartition("@")
        user = login.partition(":")[0]
        if user and scheme.startswith(("postgres", "mysql", "mariadb", "mssql", "oracle")):
            place = f"{user}@{place}"  # any other server's user name may itself be a token
    options = filter(_HARMLESS_OPTION.match, re.split("[&;#]", "".join(rest)))
    query = "&".join(options)
    return scheme + place + (f"?{query}" if query else "")


class _Secret(str):
    """An address with a password. It is shown and pickled without it, and copied with it."""

    def __str__(self) -> str:
        return without_password(revealed(self))

    def __repr__(self) -> str:
        return repr(str(self))

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __deepcopy__(self, _: Any) -> Self:
        return self


def hidden(address: Any) -> Any:
    """An equal string whose password only `revealed` gives. Other values pass unchanged."""
    is_exposed = type(address) is str and without_password(address) != address
    return _Secret(address) if is_exposed else address


def revealed(address: str) -> str:
    """The whole address, for the library that connects to it."""
    return str.__str__(address)


class HidesPasswords:
    """A mixin for a class with the attribute `tracking_uri`, `storage` or `scheduler`."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, hidden(value) if name in _ADDRESSES else value)


def cause_of(error: BaseException, address: str | None) -> str:
    """Give a library's message on one line, never empty, and without the address's password.

    Libraries quote an address in pieces, or encoded, so it is not enough to look for the whole.
    """
    if is_out_of_memory(error):
        return "out of memory"
    whole = revealed(address or "")
    shown = without_password(whole)
    text = str(error).replace(whole, shown)
    secret = _words(f"{whole} {unquote(whole)}") - _words(shown)
    for word in sorted(secret, key=len, reverse=True):
        pattern = word if len(word) > 3 else rf"\b{word}\b"
        text = re.sub(pattern, "***", text, flags=re.IGNORECASE)
    return " ".join(text.split()).rstrip(".")[:_LONGEST_CAUSE] or type(error).__name__


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


@contextmanager
def connecting(address: str | None, explain: Callable[[str], str]) -> Iterator[None]:
    """Raise a failure as an InputError whose message is `explain(cause)`.

    The library's own error may quote the password, and so is not attached. Running out of memory
    is no fault of the input, and stays a MemoryError.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        clear: Exception = InputError(explain(cause_of(error, address)))
        if is_out_of_memory(error):
            clear = MemoryError()
        try:
            raise clear from None
        finally:
            clear.__context__ = None
