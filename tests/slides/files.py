"""Small slides and outline files for the tests."""

import json

import numpy as np
import shapely
import tifffile
from PIL import Image

from dubio.slides import Grid, Slide

PINK, GLASS = (220, 140, 190), (240, 240, 242)


def picture(width, height, colour=PINK):
    return np.full((height, width, 3), colour, np.uint8)


def png(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def pyramid(path, pixels, mpp=0.25, factors=(1, 4)):
    with tifffile.TiffWriter(path) as file:
        for factor in factors:
            level = np.asarray(Image.fromarray(pixels).reduce(factor))
            per_cm = 1e4 / mpp / factor
            file.write(
                level,
                tile=(128, 128),
                compression="zlib",
                subfiletype=int(factor > 1),
                resolution=(per_cm, per_cm),
                resolutionunit="CENTIMETER",
            )
    return path


def bare_grid(path, columns=10, rows=10, side=100, corner=(0, 0)):
    """A grid that is all tissue, on a slide that has no pixels."""
    right, bottom = corner[0] + columns * side, corner[1] + rows * side
    slide = Slide(path / "slide.svs", right, bottom, 0.5, (*corner, right, bottom), "key")
    return Grid(slide, side, np.argwhere(np.ones((rows, columns)))[:, ::-1] + np.array(corner) // side)


def geojson(path, *named):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(geometry),
            "properties": {"classification": {"name": name}} if name else {},
        }
        for name, geometry in named
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
