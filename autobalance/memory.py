"""How much memory this process may still take."""

import psutil


def free_memory() -> int:
    """In bytes."""
    return psutil.virtual_memory().available
