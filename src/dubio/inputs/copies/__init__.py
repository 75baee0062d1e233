"""Near copies among images, found from their pixels: search for candidates, align each pair, and test its match."""

from dubio.inputs.copies.grouping import group_copies
from dubio.inputs.copies.thumbnails import make_thumbnail

__all__ = ["group_copies", "make_thumbnail"]
