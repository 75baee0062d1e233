import numpy as np
import pytest
from shapely import box

from dubio import InputError
from dubio.slides.outlines import Naming, Outlines, read_outlines
from tests.slides.files import bare_grid, geojson

CLASSES = ("healthy", "G1", "G2")


@pytest.fixture
def read(tmp_path):
    def read(*named, label="", grid=None, **rename):
        path = geojson(tmp_path / "a.geojson", *named)
        return read_outlines(path, grid or bare_grid(tmp_path), Naming("healthy", CLASSES, rename), label)

    return read


@pytest.mark.parametrize(
    ("name", "label", "rename", "meaning"),
    [
        ("", "G2", {}, ["G2"]),
        ("Annotation 12", "G2", {}, ["G2"]),
        ("UT", "G2", {}, ["G2"]),
        ("g1 ", "G2", {}, ["G1"]),
        ("Necrosis", "", {}, ["Necrosis"]),
        ("UT", "G2", {"ut": "g1"}, ["G1"]),
        ("ROI", "G2", {"ROI": "ignore"}, []),
        ("ROI", "G2", {"ROI": ""}, []),
        ("Region*", "G2", {}, []),
        ("Normal", "healthy", {}, ["healthy"]),
    ],
)
def test_names_become_classes(read, name, label, rename, meaning):
    assert list(read((name, box(0, 0, 100, 100)), label=label, **rename).regions) == meaning


@pytest.mark.parametrize(
    ("name", "label", "advice"),
    [("", "", "Give the slide a label"), ("Normal", "G2", "--rename"), ("Tumor", "healthy", "--rename")],
)
def test_a_name_that_could_mean_the_opposite_is_not_guessed(read, name, label, advice):
    with pytest.raises(InputError, match=advice):
        read((name, box(0, 0, 100, 100)), label=label)


def test_the_smaller_outline_wins_and_an_island_in_an_exclusion_stays(read):
    outlines = read(
        ("G2", box(0, 0, 100, 100)),
        ("G1", box(0, 0, 1000, 1000)),
        ("Exclusion", box(500, 500, 900, 900)),
        ("G1", box(600, 600, 700, 700)),
    )
    assert {name: region.area / 100**2 for name, region in outlines.regions.items()} == {
        "G1": 100 - 1 - 16 + 1,
        "G2": 1,
    }


def test_a_tiles_label_is_its_covered_share(read, tmp_path):
    outlines = read(("G1", box(0, 0, 130, 100)), ("G2", box(130, 0, 160, 100)), ("Ignore*", box(220, 0, 300, 100)))
    grid = bare_grid(tmp_path).take(np.arange(4))
    whole = [[0, 1, 0], [0.4, 0.3, 0.3], [0, 0, 0], [1, 0, 0]]
    partly = [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 0], [0, 0, 0]]
    assert np.allclose(outlines.shares(grid, CLASSES, outside=True), whole)
    assert np.allclose(outlines.shares(grid, CLASSES, outside=False), partly)


def test_depth_is_measured_from_the_edge_in_the_tissue_and_not_from_the_scans_border(tmp_path):
    grid = bare_grid(tmp_path, columns=5, rows=1)
    assert np.allclose(Outlines({"G1": box(0, 0, 300, 100)}, "healthy").depths(grid), [2.5, 1.5, 0.5, -0.5, -1.5])
    assert np.isnan(Outlines({"G1": box(0, 0, 500, 100)}, "healthy").depths(grid)).all()


def test_outlines_that_miss_the_slide_or_its_tissue_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="miss the slide"):
        read(("G1", box(900, 900, 4000, 4000)))
    with pytest.raises(InputError, match="miss the tissue"):
        read(("G1", box(500, 500, 900, 900)), grid=bare_grid(tmp_path).take(np.arange(30)))
