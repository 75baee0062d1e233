"""Readers for outline files. A new format is one function and one line of `READERS`."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree
from shapely import Geometry, affinity
from shapely.errors import ShapelyError

from dubio.base.errors import InputError, listing
from dubio.base.files import require_file
from dubio.slides.outlines.masks import read_mask
from dubio.slides.outlines.shape import Shape
from dubio.slides.polygons import polygons_of
from dubio.slides.reading import Slide

MAX_TEXT_BYTES = 2**28
MAX_VERTICES = 5_000_000
MAX_XML_DEPTH = 32

# The objects that QuPath makes by itself, as its versions have called them.
_QUPATH_NOT_DRAWN = {
    *("detection", "cell", "tile", "tmaCore", "tma_core"),
    *("PathDetectionObject", "PathCellObject", "PathTileObject", "TMACoreObject"),
}
_ASAP_AREAS = {"polygon", "spline", "rectangle"}
_IMAGESCOPE_RECTANGLE, _IMAGESCOPE_ELLIPSE, _IMAGESCOPE_LINES = "1", "2", {"3", "4", "5"}


def read_shapes(path: Path, slide: Slide) -> list[Shape]:
    """The areas in a file, as valid polygons on the slide's level 0. Points and lines are left out."""
    require_file(path, "an outline file")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is no outline file that dubio reads. Their names end in {listing(READERS, 20)}.")
    try:
        shapes = [replace(shape, geometry=_repaired(shape.geometry)) for shape in reader(path, slide)]
    except InputError:
        raise
    except DefusedXmlException as error:
        raise InputError(f"{path} defines XML entities, which no outline file needs. Export it again.") from error
    except (OSError, ValueError, ParseError, ShapelyError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as outlines: {error}. Export it again.") from error
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not laid out as its format requires ({error!r}). Export it again.") from error
    return [shape for shape in shapes if not shape.geometry.is_empty]


def read_geojson(path: Path, slide: Slide) -> Iterator[Shape]:
    """QuPath's export: a feature collection, or the bare list of features that it wrote before version 0.4."""
    content = json.loads(_text(path, b"["))
    return _qupath(content if isinstance(content, list) else content.get("features", [content]), slide)


def read_xml(path: Path, slide: Slide) -> Iterator[Shape]:
    """The XML of ASAP or of ImageScope."""
    depth = 0
    for event, root in ElementTree.iterparse(io.BytesIO(_text(path, b" X=")), ("start", "end")):  # noqa: B007
        if (depth := depth + (1 if event == "start" else -1)) > MAX_XML_DEPTH:
            raise InputError(f"{path} is nested more than {MAX_XML_DEPTH} deep, which no outline file needs.")
    if root.tag not in ("ASAP_Annotations", "Annotations"):
        raise InputError(f"{path} is XML, but not from ASAP or ImageScope. Export the outlines as GeoJSON.")
    return _asap(root) if root.tag == "ASAP_Annotations" else _imagescope(root)


READERS: dict[str, Callable[[Path, Slide], Iterable[Shape]]] = {
    ".geojson": read_geojson,
    ".json": read_geojson,
    ".xml": read_xml,
    **dict.fromkeys([".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg"], read_mask),
}


def _text(path: Path, vertex_mark: bytes) -> bytes:
    """The content, unless it is past a limit. Vertices are counted by what each starts with, before any parsing."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MiB. Export annotations, not detections.")
    if (content := path.read_bytes()).count(vertex_mark) > MAX_VERTICES:
        raise InputError(
            f"{path} has more than {MAX_VERTICES:,} vertices. Simplify the outlines, or leave out detections."
        )
    return content


def _qupath(features: list[Any], slide: Slide) -> Iterator[Shape]:
    for feature in features:
        properties = feature.get("properties") or {}
        geometry = feature.get("geometry", feature)
        # The kind has moved twice: from the id in version 0.2, by way of object_type.
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        if geometry is not None and kind not in _QUPATH_NOT_DRAWN:
            placed = affinity.translate(shapely.geometry.shape(geometry), *slide.bounds[:2])
            yield Shape(placed, _qupath_name(properties))
        # A hierarchy that is exported whole keeps, say, a lesion inside its tissue core.
        yield from _qupath(properties.get("childObjects") or [], slide)


def _qupath_name(properties: dict[str, Any]) -> str:
    given = properties.get("classification") or {}
    if isinstance(given, dict):
        given = given.get("name") or ": ".join(given.get("names", []))
    return str(given or properties.get("name") or "")


def _asap(root: Element) -> Iterator[Shape]:
    for annotation in root.iterfind("Annotations/Annotation"):
        if annotation.get("Type", "Polygon").casefold() not in _ASAP_AREAS:
            continue
        vertices = sorted(annotation.iterfind("Coordinates/Coordinate"), key=lambda each: int(each.get("Order", 0)))
        group = annotation.get("PartOfGroup", "None")
        yield Shape(_polygon(_points(vertices)), annotation.get("Name", "") if group == "None" else group)


def _imagescope(root: Element) -> Iterator[Shape]:
    for number, layer in enumerate(root.iterfind("Annotation")):
        for region in layer.iterfind("Regions/Region"):
            kind, points = region.get("Type"), _points(region.iterfind("Vertices/Vertex"))
            if kind in _IMAGESCOPE_LINES or len(points) < 2:
                continue
            low, high = np.min(points, axis=0), np.max(points, axis=0)
            if kind == _IMAGESCOPE_ELLIPSE:
                geometry = affinity.scale(shapely.Point((low + high) / 2).buffer(1), *(high - low) / 2)
            else:
                geometry = shapely.box(*low, *high) if kind == _IMAGESCOPE_RECTANGLE else _polygon(points)
            name = layer.get("Name", "")
            name = region.get("Text", "") if not name or name.startswith("Layer ") else name
            yield Shape(geometry, name, cuts=region.get("NegativeROA") == "1", layer=number)


def _points(vertices: Iterable[Element]) -> list[list[float]]:
    # ASAP writes numbers in the computer's own locale.
    return [[float(vertex.attrib[axis].replace(",", ".")) for axis in "XY"] for vertex in vertices]


def _polygon(points: list[list[float]]) -> Geometry:
    return shapely.Polygon(points if len(points) >= 3 else None)


def _repaired(geometry: Geometry) -> Geometry:
    """All that a line encloses, wherever it crosses itself: both lobes of an 8, and a loop drawn twice."""
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise ValueError("a coordinate is not a number")
    valid = shapely.make_valid(polygons_of(shapely.force_2d(geometry)), method="structure", keep_collapsed=False)
    return shapely.union_all(valid)
