"""From a slide file to features and to a map, beside LazySlide's features from the same tiles and weights."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import openslide
import tifffile
from PIL import Image

from benchmarks.speed.measure import Places, dubio, process, row
from dubio.slides.simulation import BACKGROUND, MPP, simulate_slides

TILE, TILES_A_SIDE, BLOCK = 448, 45, 240
_SHRINKING = 16


def write_mosaic(source: Path, path: Path) -> None:
    """A JPEG pyramid that is covered with a real slide's best-stained blocks, in random order."""
    whole = np.asarray(openslide.OpenSlide(source).get_thumbnail((9999, 9999)))
    corners = [(y, x) for y in range(0, len(whole) - BLOCK, BLOCK) for x in range(0, whole.shape[1] - BLOCK, BLOCK)]
    blocks = sorted((whole[y : y + BLOCK, x : x + BLOCK] for y, x in corners), key=np.mean)[:24]
    side = TILE * TILES_A_SIDE
    picks = np.random.default_rng(0).integers(len(blocks), size=(side // BLOCK,) * 2)
    coded = [imagecodecs.jpeg_encode(np.ascontiguousarray(block), 80) for block in blocks]
    small = np.stack([Image.fromarray(block).reduce(_SHRINKING) for block in blocks])[picks].swapaxes(1, 2)
    form = {"tile": (BLOCK, BLOCK), "compression": "jpeg", "photometric": "rgb", "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        tiles = (coded[pick] for pick in picks.flat)
        file.write(tiles, shape=(side, side, 3), dtype=np.uint8, resolution=(1e4 / MPP,) * 2, **form)
        file.write(small.reshape(side // _SHRINKING, -1, 3), subfiletype=1, **form)


def least_cosine(folder: Path, theirs: Path) -> str:
    """How well the features of the same tiles agree."""
    with h5py.File(next(folder.glob("h5_files/*.h5"))) as ours, np.load(theirs) as peer:
        orders = [np.lexsort(np.asarray(each["coords"]).T) for each in (ours, peer)]
        np.testing.assert_array_equal(ours["coords"][:][orders[0]], peer["coords"][orders[1]])
        a, b = (each["features"][:][order].astype(float) for each, order in zip((ours, peer), orders, strict=True))
    return f"least cosine {((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min():.5f}"


def rows(places: Places) -> Iterator[str]:
    """Each command in a process of its own."""
    work, tiles = places.work, f"{TILES_A_SIDE**2:,} tiles of 448²"
    write_mosaic(places.data / "slides" / "CMU-1-Small-Region.svs", slide := work / "mosaic.tif")
    theirs = process(places.peers, Path(__file__).with_name("lazyslide_embed.py"), slide, work / "lazyslide.npz")
    peer = f"LazySlide ({theirs.peak_mb:,.0f} MB)"
    for precision in ("auto", "int8"):
        output = work / f"embedded-{precision}"
        ours = dubio("slide", "embed", slide, "-o", output, "--tile", TILE, "--precision", precision)
        yield row(
            f"`slide embed`, {tiles}, {precision}; {least_cosine(output, work / 'lazyslide.npz')}", ours, peer, theirs
        )
    table, run = simulate_slides(work / "large", count=2, side=4 * TILE, margin=100), work / "tnf-448"
    dubio("slide", "train", table, "-o", run, "--tile", TILE, "--background", BACKGROUND, "--folds", 0, "--epochs", 1)
    yield row(f"`slide map` with TNF, {tiles}", dubio("slide", "map", run, slide, "-o", work / "mapped"), peer, theirs)
