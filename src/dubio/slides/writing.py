"""Files for other programs: regions for QuPath, and features for CLAM and its like."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5py
import shapely
from PIL import ImageColor
from shapely import Geometry, affinity

from dubio.base.arrays import FloatArray
from dubio.base.files import atomic, write_text
from dubio.slides.grid import Grid
from dubio.slides.polygons import polygons_of
from dubio.slides.reading import Slide
from dubio.slides.tiling import Tiling


def write_regions(
    path: Path, regions: Mapping[str, Geometry], slide: Slide, colours: Mapping[str, str], **notes: object
) -> None:
    """Write a QuPath annotation for each polygon of each class, with `notes` among its properties."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(affinity.translate(part, -slide.bounds[0], -slide.bounds[1])),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": name, "color": ImageColor.getrgb(colours[name])},
                "measurements": {"Area mm^2": part.area * (slide.mpp / 1000) ** 2},
                **notes,
            },
        }
        for name, region in regions.items()
        for part in polygons_of(shapely.orient_polygons(region & shapely.box(*slide.bounds)))
    ]
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))


def write_features(path: Path, grid: Grid, tiling: Tiling, model: str, batches: Iterable[FloatArray]) -> None:
    """Write HDF5 with `features` and their level-0 `coords`. The features arrive in batches, in the grid's order."""
    # Through a Python file: when HDF5 writes for itself, a full disk crashes it.
    with atomic(path) as partial, partial.open("wb+") as stream, h5py.File(stream, "w") as file:
        coords = file.create_dataset("coords", data=grid.corners.astype("int64"))
        size = (grid.slide.width, grid.slide.height)
        coords.attrs.update(name=path.stem, patch_level=0, patch_size=grid.side, patch_size_level0=grid.side)
        coords.attrs.update(level_dim=size, downsampled_level_dim=size, downsample=(1.0, 1.0))
        start = 0
        for batch in batches:
            features = file.require_dataset("features", (len(grid), batch.shape[1]), "float32")
            features[start : start + len(batch)] = batch
            start += len(batch)
        file["features"].attrs.update(encoder=model, tile_pixels=tiling.side, mpp=tiling.mpp)
