"""The version, in a module of its own so that no import has to point up at the package."""

__version__ = "2.0.0"
