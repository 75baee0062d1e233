"""Train medical classifiers from labels that cannot be fully trusted, and find the labels to look at again."""

import lazy_loader

from dubio.base.version import __version__ as __version__

# The public names are listed in __init__.pyi and imported on first use, so that torch loads only when needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
