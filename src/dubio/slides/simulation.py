"""Simulated slides with known lesions, for the demo, tests and benchmarks. They only resemble tissue."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage
from shapely import Geometry

from dubio.base.arrays import Array
from dubio.base.files import atomic, write_text
from dubio.base.seeds import generator
from dubio.slides.pictures import slide_colours
from dubio.slides.reading import open_slide
from dubio.slides.writing import write_regions
from dubio.tables import to_csv

MPP = 0.5
BACKGROUND = "healthy"
GRADES = ("low grade", "high grade")

_GLASS = (243, 243, 245)
# For each class: the cytoplasm's colour, nuclei in 10,000 square pixels, and their radius.
_LOOKS = {
    BACKGROUND: ((236, 182, 208), 14, 2.2),
    GRADES[0]: ((218, 160, 205), 60, 2.6),
    GRADES[1]: ((200, 150, 205), 36, 5.0),
}


def simulate_slides(folder: Path, count: int = 8, side: int = 768, margin: int = 64, seed: int = 0) -> Path:
    """Write slides with one grade each, and return the table `rough.csv`, whose outlines are `margin` too wide.

    `exact.csv`, beside it, has the true outlines.
    """
    names = [f"slide_{number + 1}" for number in range(count)]
    grades = [GRADES[number % len(GRADES)] for number in range(count)]
    colours = slide_colours([BACKGROUND, *GRADES])
    for name, grade in zip(names, grades, strict=True):
        random = generator(seed, "slide", name)
        tissue = _blob(np.full(2, side / 2), 0.52 * side, random)
        lesion = _blob(side * random.uniform(0.4, 0.6, 2), 0.21 * side, random)
        with atomic(path := folder / "slides" / f"{name}.jpg") as partial:
            Image.fromarray(paint(side, [(BACKGROUND, tissue), (grade, lesion)], random)).save(partial, quality=90)
        slide = open_slide(path, MPP)
        write_regions(folder / "exact" / f"{name}.geojson", {grade: lesion}, slide, colours)
        write_regions(folder / "rough" / f"{name}.geojson", {grade: lesion.buffer(margin)}, slide, colours)
    for kind in ("exact", "rough"):
        paths = {"slide": [f"slides/{name}.jpg" for name in names], "outlines": [f"{kind}/{n}.geojson" for n in names]}
        table = pd.DataFrame(paths | {"patient": names, "label": grades, "mpp": MPP, "simulated": True})
        write_text(folder / f"{kind}.csv", to_csv(table))
    return folder / "rough.csv"


def paint(side: int, layers: Sequence[tuple[str, Geometry]], random: np.random.Generator) -> Array:
    """A square of glass with polygons of tissue on it, each of a class, as RGB bytes."""
    image = Image.new("RGB", (side, side), _GLASS)
    stain = random.normal(0, 3, 3)
    for name, area in layers:
        colour, density, radius = _LOOKS[name]
        fibres = ndimage.gaussian_filter(random.standard_normal((side, side), np.float32), (1.5, 3)) * 70
        layer = Image.fromarray((colour + stain + fibres[..., None]).clip(0, 255).astype(np.uint8))
        draw = ImageDraw.Draw(layer)
        for x, y, wide, tall in random.uniform(
            (0, 0, 0.7, 0.7), (side, side, 1.3, 1.3), (density * side**2 // 10**4, 4)
        ):
            draw.ellipse((x - wide * radius, y - tall * radius, x + wide * radius, y + tall * radius), (92, 52, 138))
        mask = Image.new("1", image.size)
        ImageDraw.Draw(mask).polygon(list(area.exterior.coords), 1)
        image.paste(layer, mask=mask)
    return np.asarray(image)


def _blob(centre: Array, radius: float, random: np.random.Generator) -> Geometry:
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    waves = sum(random.uniform(0, 0.25 / n) * np.sin(n * angles + random.uniform(0, 2 * np.pi)) for n in range(2, 6))
    return shapely.Polygon(centre + radius * ((1 + waves) * np.array([np.cos(angles), np.sin(angles)])).T)
