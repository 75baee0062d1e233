"""The package's version. Caches and finished outputs are keyed by it."""

__version__ = "0.1.0.dev1"
