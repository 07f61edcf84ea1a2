"""MLflow answers a search one page at a time."""

from collections.abc import Callable, Iterator
from typing import Any


def every_page(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """Yield all that one of the client's `search_` methods finds."""
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page
