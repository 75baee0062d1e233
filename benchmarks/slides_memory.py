"""Peak memory of `dubio slide map` on generated slides of 10,000 and of 100,000 pixels a side.

    python benchmarks/slides_memory.py WORK [ENCODER]

About 1% of each is tissue. The encoder is by default a tiny one, so that its weights do not hide any growth.
"""

import os
import subprocess
import sys
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import shapely
import tifffile
from PIL import Image

from dubio.slides.simulation import BACKGROUND, GRADES, MPP, paint, simulate_slides

PATCH, TILE, SPACING, FACTORS = 1024, 256, 10_240, (1, 4, 16, 64)


def write_slide(path, side):
    """A tiled pyramid of glass, with a patch of tissue in every 10,240 pixels each way."""
    disc = shapely.Point(PATCH / 2, PATCH / 2).buffer
    patch = Image.fromarray(paint(PATCH, [(BACKGROUND, disc(510)), (GRADES[0], disc(300))], np.random.default_rng(0)))
    glass = Image.new("RGB", (TILE, TILE), patch.getpixel((0, 0)))
    bare = zlib.compress(glass.tobytes())

    def tiles(factor):
        small, starts = patch.reduce(factor), range(4 * PATCH // factor, side // factor, SPACING // factor)
        for y, x in product(range(0, side // factor, TILE), repeat=2):
            near = ([at - own for at in starts if -small.width < at - own < TILE] for own in (x, y))
            corners = list(product(*near))
            tile = glass.copy() if corners else None
            for corner in corners:
                tile.paste(small, corner)
            yield zlib.compress(tile.tobytes(), 1) if corners else bare

    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for factor in FACTORS:
            file.write(
                tiles(factor),
                shape=(side // factor, side // factor, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="zlib",
                subfiletype=int(factor > 1),
                resolution=(1e4 / MPP / factor,) * 2,
                resolutionunit="CENTIMETER",
            )


def dubio(work, *arguments):
    """Run a command with an empty cache, and return its peak memory in MiB and its seconds of CPU time."""
    command = [Path(sys.executable).with_name("dubio"), *map(str, arguments), "--overwrite"]
    cache = work / f"cache-{os.getpid()}"
    process = subprocess.Popen(command, env=os.environ | {"DUBIO_CACHE": str(cache)}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main(work, encoder):
    """Print each slide's figures, and their ratio."""
    if encoder is None:
        # In a process of its own, since a child's peak is counted from its parent's size.
        save = "import sys, pathlib, dubio.workflows.slides.demo as d; d.untrained_encoder(pathlib.Path(sys.argv[1]))"
        subprocess.run([sys.executable, "-c", save, encoder := work / "encoder"], check=True)
    table = simulate_slides(work / "data", count=4, side=1344)
    dubio(
        work, "slide", "train", table, "-o", work / "run", "--background", BACKGROUND, "--model", encoder, "--folds", 0
    )
    peaks = []
    for side in (10_000, 100_000):
        write_slide(slide := work / f"{side}.tif", side)
        peak, seconds = dubio(work, "slide", "map", work / "run", slide, "-o", work / f"map-{side}")
        tiles = len((work / f"map-{side}" / "tiles.csv").read_text().splitlines()) - 1
        print(f"{side:,} pixels a side: {tiles:,} tiles, {peak:,.0f} MiB, {seconds:.0f} s of CPU time")
        peaks.append(peak)
    print(f"Ratio: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else None)
