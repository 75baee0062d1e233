"""The commands for whole slides. Each is imported on first use."""

import lazy_loader

from dubio.base.errors import require_extra

require_extra("slides")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
