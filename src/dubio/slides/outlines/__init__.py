"""Outlines drawn on slides: their file formats, their names, and what they say of each tile."""

from dubio.slides.outlines.formats import read_shapes
from dubio.slides.outlines.naming import Naming
from dubio.slides.outlines.regions import Outlines, read_outlines

__all__ = ["Naming", "Outlines", "read_outlines", "read_shapes"]
