import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from dubio.labels import Labels, one_hot
from dubio.results import Predictions
from dubio.slides.maps import SlideMap
from dubio.slides.outlines import Naming, Outlines, read_outlines
from dubio.slides.pictures import Canvas, slide_colours
from dubio.slides.scoring import score_tiles
from dubio.slides.writing import write_regions
from tests.slides.files import bare_grid, picture

CLASSES = ("healthy", "G1", "G2")


def map_of(tmp_path, *rows, corner=(0, 0)):
    predicted = np.array([[int(cell) for cell in row] for row in rows])
    grid = bare_grid(tmp_path, *predicted.shape[::-1], corner=corner)
    return SlideMap(grid, CLASSES, one_hot(predicted.ravel(), 3))


def test_the_grade_is_the_largest_lesion_and_specks_do_not_count(tmp_path):
    slide_map = map_of(tmp_path, "22201010", "00000000", "10101010")
    assert slide_map.grade() == "G2"
    assert slide_map.grade(least_share=0.2) == "healthy"
    assert slide_map.areas_mm2 == pytest.approx(np.array([15, 6, 3]) * 0.05**2)


def test_rectified_outlines_shrink_but_never_grow_or_change_class(tmp_path):
    rectified = map_of(tmp_path, "0222", "0000").rectified(Outlines({"G1": shapely.box(0, 0, 250, 200)}, "healthy"))
    assert list(rectified) == ["G1"]
    assert rectified["G1"].equals(shapely.box(100, 0, 250, 100))


def test_regions_are_written_as_qupath_reads_them_and_come_back_the_same(tmp_path):
    slide_map = map_of(tmp_path, "1110", "1012", "1110", corner=(300, 500))
    path = tmp_path / "regions.geojson"
    write_regions(path, slide_map.regions, slide_map.grid.slide, {"G1": "#ff0000", "G2": "#0000ff"})
    ring = json.loads(path.read_text())["features"][0]
    assert ring["properties"]["objectType"] == "annotation"
    assert ring["properties"]["classification"] == {"name": "G1", "color": [255, 0, 0]}
    assert shapely.geometry.shape(ring["geometry"]).equals(
        shapely.box(0, 0, 300, 300) - shapely.box(100, 100, 200, 200)
    )
    again = read_outlines(path, slide_map.grid, Naming("healthy")).regions
    assert all(again[name].equals(region) for name, region in slide_map.regions.items())


def test_the_heat_map_colours_a_lesion_where_it_is(tmp_path):
    slide_map = map_of(tmp_path, "002", "000", corner=(300, 500))
    pixels = Canvas(slide_map.grid, picture(30, 20)).heat(slide_map).pixels.astype(int)
    coloured = np.ptp(pixels, axis=2) > 0
    assert coloured[:10, 20:].all()
    assert coloured.sum() == 100
    assert slide_colours(CLASSES)["G2"] == "#009e73"
    assert pixels[0, -1].argmax() == 1


def test_dice_and_sensitivity_merge_the_grades():
    labels = Labels.of(np.array([[0, 1, 0], [0, 1, 0], [0.6, 0.4, 0], [1, 0, 0], [1, 0, 0]]), CLASSES)
    predictions = Predictions(labels.items, CLASSES, one_hot(np.array([2, 0, 1, 0, 0]), 3), np.ones(5, bool))
    scores = score_tiles(replace(labels, patients=labels.items), predictions).as_json()
    assert scores["dice"] == pytest.approx(2 * 1.4 / (2.4 + 2))
    assert scores["dice_by_class"]["G1"] == pytest.approx(2 * 0.4 / (2.4 + 1))
    assert (scores["sensitivity"], scores["specificity"]) == pytest.approx((1 / 2, 2 / 3))
