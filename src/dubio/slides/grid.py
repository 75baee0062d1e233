"""The grid of tiles on a slide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray
from dubio.base.cache import cached_rows, fingerprint
from dubio.base.errors import InputError
from dubio.slides.reading import Slide
from dubio.slides.tiling import Tiling
from dubio.slides.tissue import glass_colour, small_holes, tissue_and_ink

MAX_CELLS = 50_000_000

_MASK_PIXELS_A_TILE = 8
_BLOCK_TILES = 64
_LEAST_TISSUE = 0.15
_MOST_INK = 0.25
_LARGEST_HOLE_UM2 = 100_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Tiles of a slide. They lie edge to edge, counted from the top left corner of level 0.

    Attributes
    ----------
    side
        A tile's side in level-0 pixels.
    cells
        (n, 2) columns and rows, in reading order.
    """

    slide: Slide
    side: int
    cells: IntArray

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def corners(self) -> IntArray:
        """Each tile's top left x and y, in level-0 pixels."""
        return self.cells * self.side

    @property
    def centres(self) -> FloatArray:
        """Each tile's central x and y, in level-0 pixels."""
        return (self.cells + 0.5) * self.side

    @property
    def tile_mm2(self) -> float:
        """The area of one tile."""
        return (self.side * self.slide.mpp / 1000) ** 2

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the tiles."""
        return replace(self, cells=self.cells[rows])

    def read(self, row: int, pixels: int) -> Array:
        """A tile as (pixels, pixels, 3) bytes."""
        x, y = (int(cell) * self.side for cell in self.cells[row])
        return self.slide.read((x, y, x + self.side, y + self.side), pixels, pixels)

    def find(self, cells: IntArray) -> IntArray:
        """The position of each (..., 2) column and row among the tiles, or -1 where there is none."""
        own, wanted = (each[..., 1].astype(np.int64) * 2**32 + each[..., 0] for each in (self.cells, cells))
        at = np.searchsorted(own, wanted).clip(max=len(own) - 1)
        return np.where(own[at] == wanted, at, -1)

    def around(self, rows: IntArray, width: int) -> IntArray:
        """The (rows, width, width) positions of the tiles around some, or -1 where there is none."""
        offsets = np.stack(np.meshgrid(*[np.arange(width) - width // 2] * 2), axis=-1)
        return self.find(self.cells[rows, None, None] + offsets)


def tissue_grid(slide: Slide, tiling: Tiling) -> Grid:
    """The tiles whose centre is on the slide and that hold tissue. There is at least one."""
    side = max(1, round(tiling.side_um / slide.mpp))
    first, end = np.ceil(np.reshape(slide.bounds, (2, 2)) / side - 0.5).astype(int)
    columns, rows = (end - first).tolist()
    if not columns or not rows:
        raise InputError(
            f"{slide.path} is {slide.width} × {slide.height} pixels, less than half a tile of {side}. "
            "Use a smaller --tile, or check its resolution."
        )
    if columns * rows > MAX_CELLS:
        raise InputError(f"{slide.path} would have over {MAX_CELLS:,} tiles. Use a larger --tile or --mpp.")

    shape = (rows, columns)
    cells = np.argwhere(_tissue_mask(slide, side, first, shape) if tiling.tissue_only else np.ones(shape, bool))
    if not len(cells):
        raise InputError(f"No tissue was found on {slide.path}. If it is unstained, use --no-tissue-mask.")
    return Grid(slide, side, cells[:, ::-1] + first)


def _tissue_mask(slide: Slide, side: int, first: IntArray, shape: tuple[int, int]) -> BoolArray:
    """Which cells hold tissue. The answer is cached, since it takes a pass over the whole slide."""

    def survey(missing: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        tissue, inked = _survey(slide, side, first, shape)
        holes = small_holes(tissue, _LARGEST_HOLE_UM2 / (side * slide.mpp) ** 2)
        yield missing, np.packbits(tissue | (holes & ~inked))[None].astype(np.float32)

    packed = cached_rows("tissue", [fingerprint(slide.key, slide.mpp, side)], survey)
    return np.unpackbits(packed.astype(np.uint8), count=shape[0] * shape[1]).reshape(shape).astype(bool)


def _survey(slide: Slide, side: int, first: IntArray, shape: tuple[int, int]) -> tuple[BoolArray, BoolArray]:
    """Which cells are stained and which are inked, a block at a time so that memory does not grow with the slide."""
    glass = glass_colour(slide.overview(512))
    tissue, inked = np.zeros(shape, bool), np.zeros(shape, bool)
    for row, column in product(range(0, shape[0], _BLOCK_TILES), range(0, shape[1], _BLOCK_TILES)):
        block = np.s_[row : row + _BLOCK_TILES, column : column + _BLOCK_TILES]
        down, across = tissue[block].shape
        x, y = int(first[0] + column) * side, int(first[1] + row) * side
        box = (x, y, x + across * side, y + down * side)
        pixels = slide.read(box, across * _MASK_PIXELS_A_TILE, down * _MASK_PIXELS_A_TILE)
        stain, ink = (
            mask.reshape(down, _MASK_PIXELS_A_TILE, across, _MASK_PIXELS_A_TILE).mean(axis=(1, 3))
            for mask in tissue_and_ink(pixels, glass)
        )
        inked[block] = ink > _MOST_INK
        tissue[block] = (stain >= _LEAST_TISSUE) & ~inked[block]
    return tissue, inked
