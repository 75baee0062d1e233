import json

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from dubio import InputError
from dubio.slides.outlines import Naming, read_outlines, read_shapes
from tests.slides.files import bare_grid, geojson, png

OUTER, HOLE = shapely.box(100, 200, 700, 600), shapely.box(200, 300, 400, 400)
RING = OUTER - HOLE


def asap(path, *groups):
    def annotation(group, polygon):
        points = polygon.exterior.coords[:-1]
        vertices = [f'<Coordinate Order="{n}" X="{x:.0f},0" Y="{y}"/>' for n, (x, y) in enumerate(points)]
        vertices.insert(1, vertices.pop(2))
        return (
            f'<Annotation Name="Annotation 7" Type="Polygon" PartOfGroup="{group}">'
            f"<Coordinates>{''.join(vertices)}</Coordinates></Annotation>"
        )

    body = "".join(annotation(*each) for each in groups)
    path.write_text(f"<ASAP_Annotations><Annotations>{body}</Annotations></ASAP_Annotations>")
    return path


def imagescope(path, *layers):
    def region(kind, negative, points):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        return f'<Region Type="{kind}" NegativeROA="{negative}" Text=""><Vertices>{vertices}</Vertices></Region>'

    body = "".join(
        f'<Annotation Name="{name}"><Regions>{"".join(region(*each) for each in regions)}</Regions></Annotation>'
        for name, regions in layers
    )
    path.write_text(f"<Annotations>{body}</Annotations>")
    return path


def old_qupath(path):
    def feature(kind, geometry):
        properties = {"classification": {"name": "Tumor", "colorRGB": -3670016}, "isLocked": False}
        return {"type": "Feature", "id": kind, "geometry": shapely.geometry.mapping(geometry), "properties": properties}

    others = [feature("PathCellObject", HOLE), feature("PathAnnotationObject", shapely.Point(5, 5))]
    path.write_text(json.dumps([feature("PathAnnotationObject", RING), *others]), encoding="utf-8-sig")
    return path


def mask(value, scale=10):
    centres = np.arange(scale / 2, 1000, scale)
    return np.multiply.outer(shapely.contains_xy(RING, *np.meshgrid(centres, centres)), value).astype(np.uint8)


def tiff(path, pixels):
    tifffile.imwrite(path, pixels)
    return path


FILES = {
    "QuPath": lambda folder: geojson(folder / "a.geojson", ("Tumor", RING)),
    "old QuPath": lambda folder: old_qupath(folder / "a.json"),
    "ASAP": lambda folder: asap(folder / "a.xml", ("Exclusion", HOLE), ("Tumor", OUTER)),
    "CAMELYON16": lambda folder: asap(folder / "a.XML", ("_0", OUTER), ("_2", HOLE)),
    "ImageScope": lambda folder: imagescope(
        folder / "a.xml",
        ("", [(0, 0, OUTER.exterior.coords), (1, 1, [(200, 300), (400, 400)]), (4, 0, [(0, 0), (900, 900)])]),
    ),
    "mask of 1": lambda folder: png(folder / "a.png", mask(1)),
    "mask of 255": lambda folder: tiff(folder / "a.tif", mask(255, scale=4)),
    "colour mask": lambda folder: png(folder / "a.png", mask((255, 0, 0))),
    "JPEG mask": lambda folder: png(folder / "a.jpg", mask(255, scale=2)),
}


def read(path, label="2", **grid):
    return read_outlines(path, bare_grid(path.parent, **grid), Naming("healthy", ["1", "2"]), label).regions


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_ring_with_its_hole(tmp_path, form):
    regions = read(FILES[form](tmp_path))
    assert list(regions) == ["2"]
    assert regions["2"].equals(RING)


@pytest.mark.parametrize(
    "marks",
    [
        {"properties": {"objectType": "detection"}},
        {"properties": {"object_type": "cell"}},
        {"properties": {"objectType": "tmaCore"}},
        {"properties": {"object_type": "tma_core"}},
        {"id": "TMACoreObject"},
    ],
    ids=str,
)
def test_what_qupath_made_by_itself_is_no_outline_in_any_version(tmp_path, marks):
    path = FILES["QuPath"](tmp_path)
    made = {"type": "Feature", "geometry": shapely.geometry.mapping(HOLE), **marks}
    path.write_text(json.dumps([*json.loads(path.read_text())["features"], made]))
    assert read(path)["2"].equals(RING)


def test_qupath_counts_from_the_bounds_and_asap_from_the_plane(tmp_path):
    assert read(FILES["QuPath"](tmp_path), corner=(100, 200))["2"].bounds == (200, 400, 800, 800)
    assert read(FILES["ASAP"](tmp_path), corner=(100, 200))["2"].bounds == OUTER.bounds


@pytest.mark.parametrize(
    ("points", "area"),
    [
        ([(0, 0), (400, 400), (400, 0), (0, 400)], 400**2 / 2),
        ([(0, 0), (400, 0), (400, 400), (100, 400), (100, 100), (300, 100), (300, 300), (0, 300)], 400**2 - 100**2),
    ],
    ids=["figure of eight", "loop drawn twice"],
)
def test_a_line_that_crosses_itself_keeps_all_that_it_encloses(tmp_path, points, area):
    assert read(geojson(tmp_path / "a.geojson", ("", shapely.Polygon(points))))["2"].area == pytest.approx(area)


def test_imagescope_has_ellipses_and_holes_that_stay_in_their_layer(tmp_path):
    corners = [(100, 100), (500, 300)]
    path = imagescope(tmp_path / "a.xml", ("1", [(2, 0, corners)]), ("2", [(1, 1, [(0, 0), (300, 300)])]))
    assert read(path)["1"].area == pytest.approx(np.pi * 200 * 100, rel=0.01)


def test_a_mask_of_several_values_names_its_classes(tmp_path):
    pixels = mask(1)
    pixels[80:] = 2
    assert {name: each.area for name, each in read(png(tmp_path / "a.png", pixels), "").items()} == {
        "1": RING.area,
        "2": 200_000,
    }


def test_a_mask_of_other_proportions_is_refused(tmp_path):
    with pytest.raises(InputError, match="must cover the whole slide"):
        read(png(tmp_path / "a.png", mask(1)[:70]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.geojson", "", "cannot be read"),
        ("a.geojson", "[" * 100_000, "cannot be read"),
        ("a.geojson", "[1, 2]", "not laid out"),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[0, 0], [9, NaN], [9, 9], [0, 0]]]}', "not a number"),
        ("a.xml", "<Annotations>", "cannot be read"),
        ("a.xml", "<svg/>", "not from ASAP or ImageScope"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "entities"),
        ("a.png", "text", "cannot be read"),
        ("a.qpdata", "", "no outline file"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=12))
def test_any_scribble_is_one_valid_area_in_every_format(tmp_path_factory, corners):
    folder, points = tmp_path_factory.mktemp("scribble"), [(100 * x, 100 * y) for x, y in corners]
    asap = "".join(f'<Coordinate Order="{at}" X="{x}" Y="{y}"/>' for at, (x, y) in enumerate(points))
    scope = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    texts = {
        "a.geojson": json.dumps({"type": "Polygon", "coordinates": [[*points, points[0]]]}),
        "b.xml": "<ASAP_Annotations><Annotations><Annotation><Coordinates>"
        f"{asap}</Coordinates></Annotation></Annotations></ASAP_Annotations>",
        "c.xml": f"<Annotations><Annotation><Regions><Region><Vertices>{scope}</Vertices></Region></Regions>"
        "</Annotation></Annotations>",
    }
    least, most = shapely.make_valid(shapely.Polygon(points)).area, shapely.MultiPoint(points).convex_hull.area
    areas = []
    for name, text in texts.items():
        (folder / name).write_text(text)
        shapes = read_shapes(folder / name, bare_grid(folder).slide)
        assert all(shape.geometry.is_valid for shape in shapes)
        areas.append(sum(shape.geometry.area for shape in shapes))
    assert areas == pytest.approx([areas[0]] * 3)
    assert areas[0] <= most + 1e-6
    assert areas[0] > 0 or least == 0


def test_an_annotation_inside_a_tissue_core_is_read(tmp_path):
    (lesion,) = json.loads(geojson(path := tmp_path / "a.geojson", ("Tumor", RING)).read_text())["features"]
    core = {
        "geometry": shapely.geometry.mapping(OUTER),
        "properties": {"objectType": "tmaCore", "childObjects": [lesion]},
    }
    path.write_text(json.dumps([core]))
    (shape,) = read_shapes(path, bare_grid(tmp_path).slide)
    assert shape.name == "Tumor"
    assert shape.geometry.equals(RING)
