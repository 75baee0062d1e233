"""Reports: a page shell with blocks that any package can fill, and the report on a model and its labels."""

import lazy_loader

# Imported on first use, so that a page without plots does not pay for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
