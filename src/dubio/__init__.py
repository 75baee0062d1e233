"""Train medical classifiers from labels that cannot be fully trusted, and find the labels to look at again."""

import os

import lazy_loader

from dubio.base.version import __version__ as __version__

# OpenMP's idle threads spin by default, which beside any other busy process makes training many times slower.
# OpenMP reads this once, when torch is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# The public names are listed in __init__.pyi and imported on first use, so that torch loads only when needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
