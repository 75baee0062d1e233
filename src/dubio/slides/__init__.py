"""Whole slides: from slides and outlines to labelled tiles, and from predicted tiles to maps."""

import lazy_loader

# Imported on first use, so that a run's tiling can be read without the packages of the slides extra.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
