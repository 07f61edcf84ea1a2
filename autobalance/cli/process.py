"""The `autobalance` program: the command line, in a process that ends with its one command.

Such a process can take short cuts that a library must not take in its user's process.
"""

import atexit
import gc
import os

from autobalance.cli import main

# Python's default is 10. Most objects belong to imported libraries, and never become garbage.
_COLLECTIONS_BETWEEN_FULL_ONES = 100


def run() -> None:
    """Run the command that `sys.argv` names."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _COLLECTIONS_BETWEEN_FULL_ONES)
    # Otherwise Python would search all objects for cycles several times while it shuts down.
    atexit.register(gc.freeze)
    # No other search can replace the folder's database here, so connections may stay open.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "QueuePool")
    main()
