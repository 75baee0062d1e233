"""`dubio slide embed`: every tile's features, for other tools."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from dubio.base.arrays import FloatArray
from dubio.base.files import atomic
from dubio.labels import Columns
from dubio.models.encoder import Encoder
from dubio.report import counted
from dubio.results import Job, Output, Workspace, produce
from dubio.slides import Grid, Tiles, Tiling
from dubio.slides.cohort import PROBLEMS, Problems, grid_of
from dubio.slides.table import Entry, SlideSource, SlideTable, read_slide_table
from dubio.slides.writing import write_features
from dubio.training.cards import own_card
from dubio.training.devices import find_device
from dubio.training.embedding import encode
from dubio.workflows.common import encoder_files
from dubio.workflows.slides.options import DEFAULT_ENCODER, Cutting
from dubio.workflows.slides.precision import at_precision
from dubio.workflows.slides.tile_tables import TILES, join_tile_tables, tile_table, write_tile_table


def embed_slides(
    slides: SlideSource,
    output: str | os.PathLike[str],
    cutting: Cutting | None = None,
    *,
    model: str | None = None,
    save_tiles: bool = False,
    slide_mpp: float | None = None,
    columns: Columns | None = None,
    device: str = "auto",
    precision: str = "auto",
    jobs: int = 1,
    cluster: str | None = None,
    overwrite: bool = False,
) -> Output:
    """Write `h5_files/<slide>.h5` with each tissue tile's `features` and `coords`, and `tiles.csv`.

    Parameters
    ----------
    slides
        A slide table, or slide files.
    model
        A timm encoder; by default ResNet-18.
    save_tiles
        Whether to write each tile as a PNG too.
    slide_mpp
        The resolution of slides for which the table gives none.
    precision
        The encoder's: "float32", "bfloat16", "auto" for the faster of those, or "int8" on a CPU.
    jobs, cluster
        How many processes share the slides, or the address of a Dask scheduler.
    """
    table = read_slide_table(slides, columns, slide_mpp)
    tiling = (cutting or Cutting()).tiling(table.entries)
    encoder = Encoder.pretrained(model or DEFAULT_ENCODER, tiling.side)

    def make(work: Workspace) -> list[str]:
        problems = Problems()
        embedder = _Embedder(
            at_precision(encoder, precision, table.entries, tiling), precision, device, tiling, table, save_tiles, work
        )
        counts = problems.each(embedder.embed_once, table.entries, "Embedding", jobs, cluster)
        join_tile_tables(work, list(counts))
        problems.write(work)
        return [
            f"Wrote {encoder.width:,} features for each of {counted(sum(counts.values()), 'tile')} of "
            f"{counted(len(counts), 'slide')}. A tile is {tiling.side} pixels at {tiling.mpp:.3g} µm.",
            *problems.sentences(work.names),
        ]

    weights = [tensor.numpy() for tensor in encoder.state_dict().values()]
    depends_on = (table.fingerprint, tiling, encoder.spec, weights, save_tiles, precision)
    job = Job(
        "slide embed",
        depends_on,
        [TILES, PROBLEMS, "h5_files", *["tiles"] * save_tiles],
        [*table.files, *encoder_files(model)],
    )
    return produce(output, job, make, overwrite=overwrite)


@dataclass(frozen=True, eq=False)
class _Embedder:
    """Writes one slide's files. It goes whole to each worker process."""

    encoder: Encoder
    precision: str
    device: str
    tiling: Tiling
    table: SlideTable
    save_tiles: bool
    work: Workspace

    def embed_once(self, entry: Entry) -> int:
        """Embed a slide, unless a run that was killed had finished it, and return its number of tiles."""
        grid = grid_of(entry, self.tiling)
        if not tile_table(self.work, entry).exists():
            path = self.work.staged / "h5_files" / f"{entry.stem}.h5"
            write_features(path, grid, self.tiling, self.encoder.spec.name, self._features(grid))
            columns = {"path": np.array(list(self._saved(entry, grid)), dtype=object)} if self.save_tiles else {}
            write_tile_table(self.work, self.table, entry, grid, columns)
        return len(grid)

    def _features(self, grid: Grid) -> Iterator[FloatArray]:
        with own_card(self.device):
            tiles = Tiles.of(grid, self.tiling)
            for _, features in encode(
                self.encoder, tiles, np.arange(len(tiles)), find_device(self.device), self.precision
            ):
                yield features

    def _saved(self, entry: Entry, grid: Grid) -> Iterator[str]:
        for row, (x, y) in enumerate(grid.corners):
            name = f"tiles/{entry.stem}/{x}_{y}.png"
            with atomic(self.work.staged / name) as partial:
                Image.fromarray(grid.read(row, self.tiling.side)).save(partial)
            yield name
