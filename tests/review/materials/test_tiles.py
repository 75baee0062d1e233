import io

import numpy as np
import pytest
from PIL import Image

import dubio
from dubio import InputError
from dubio.review.cards import Seat
from dubio.slides import Tiling, open_slide, tissue_grid
from dubio.slides.labelling import annotate, naming_for
from dubio.slides.table import read_slide_table
from tests.review.folders import desk_at, read, say

CLASSES = ("healthy", "high grade", "low grade")


def tile_labels(path):
    """Every tile's soft label, as training reads a slide table."""
    table = read_slide_table(path)
    grids = {entry: tissue_grid(open_slide(entry.path, entry.mpp), Tiling(32, 0.5)) for entry in table.entries}
    slides = annotate(table, grids, naming_for(table, "healthy", {}), partly=False)
    return np.concatenate([slide.shares(CLASSES) for slide in slides])


def test_the_outlines_change_on_the_answered_tiles_and_nowhere_else(tiles):
    expected = tile_labels(tiles.parent / "data/rough.csv")
    inside, outside = np.flatnonzero(expected[:, 2] == 1)[0], np.flatnonzero(expected[:, 0] == 1)[5]
    desk = desk_at(tiles)
    say(desk, "A", inside, "healthy")
    say(desk, "A", outside, {"high grade": 0.7, "healthy": 0.3})
    output = dubio.export_review(tiles).folder

    expected[[inside, outside]] = [[1, 0, 0], [0.3, 0.7, 0]]
    np.testing.assert_allclose(tile_labels(output / "slides.csv"), expected, atol=1e-4)
    rectified = tile_labels(output / "rectified.csv")
    np.testing.assert_allclose(rectified[[inside, outside]], expected[[inside, outside]], atol=1e-4)
    assert rectified[:, 1:].sum() < expected[:, 1:].sum()

    options = dubio.SlideTraining(dubio.Cutting(32), dubio.Outlining("healthy"), tiles_per_slide=30)
    settings = {"method": "soft-ce", "model": str(tiles.parent / "encoder"), "folds": 0}
    run = dubio.train_slides(output / "slides.csv", tiles.parent / "again", options, **settings)
    assert dubio.Run.load(run).classes == CLASSES


def test_on_a_slide_without_outlines_only_the_answered_tiles_get_labels(tiles):
    study = tiles.parent
    slides = sorted(study.glob("data/slides/*"))[:2]
    folder = dubio.map_slides(study / "run", slides, study / "new", slide_mpp=0.5).folder
    say(desk_at(folder), "A", 40, "low grade")
    output = dubio.export_review(folder).folder
    assert len(read(output / "slides.csv", None)) == 1
    labels = tile_labels(output / "slides.csv")
    assert np.argwhere(labels).tolist() == [[40, 2]]


def test_pieces_show_the_slide_and_stay_inside_it(tiles):
    view = desk_at(tiles).review.material.slides[0]
    whole = Image.open(tiles.parent / "data/slides/slide_1.jpg")
    for place, expected in (((0, 1, 0), whole.crop((256, 0, 384, 256))), ((1, 0, 0), whole.reduce(2))):
        piece = np.asarray(Image.open(io.BytesIO(view.piece(*place))), float)
        assert np.abs(piece - np.asarray(expected)).mean() < 6
    for place in ((0, 2, 0), (0, 0, -1), (-1, 0, 0), (2, 0, 0), (10**9, 0, 0)):
        with pytest.raises(InputError, match="outside the slide"):
            view.piece(*place)


def test_a_blind_reviewer_gets_no_layers(tiles):
    desk, layers = desk_at(tiles), {"heat", "rough", "rectified"}
    assert layers <= Seat(desk, "A", blind=False).slide(0).keys()
    assert not layers & Seat(desk, "A", blind=True).slide(0).keys()
