"""Near copies that were planted are grouped, and look-alikes are not."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from dubio.inputs import images
from dubio.inputs.copies import group_copies, make_thumbnail
from dubio.inputs.images import Images
from tests.planted import texture, write_pictures


def grouped(pictures):
    codes = group_copies([make_thumbnail(np.atleast_3d(np.asarray(each))) for each in pictures])
    return sorted(rows for code in set(codes) if len(rows := np.flatnonzero(codes == code).tolist()) > 1)


def marked(picture):
    ImageDraw.Draw(picture := picture.copy()).text((8, 60), "LEFT 12", fill=255, font_size=14)
    return picture


EDITS = {
    "resized": lambda picture: picture.resize((60, 50)),
    "cropped": lambda picture: picture.crop((9, 0, 96, 88)),
    "brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    "marked": marked,
    "deep": lambda picture: np.asarray(picture).astype(np.uint16) * 16,
}


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_picture_is_grouped_with_its_original_alone(edit, count):
    pictures = [texture(seed) for seed in range(count)]
    assert grouped([*pictures, EDITS[edit](pictures[0])]) == [[0, count]]


def test_pictures_that_share_most_of_their_detail_are_no_copies():
    shared = np.asarray(texture(99), float)
    pictures = [(0.65 * shared + 0.35 * np.asarray(texture(seed))).astype(np.uint8) for seed in range(40)]
    assert grouped([*pictures, Image.fromarray(pictures[3]).resize((80, 80))]) == [[3, 40]]


def test_blank_tiles_spots_and_noise_are_no_copies(tmp_path):
    blank = [np.full((50, 50), level, np.uint8) for level in (0, 200, 255)]
    (y, x), random = np.mgrid[:50, :50], np.random.default_rng(0)
    dust = [np.exp(-((y - row) ** 2 + (x - column) ** 2) / 5) for row, column in random.normal(25, 5, (40, 2))]
    spots = [random.normal(240 - 80 * each, 1).astype(np.uint8) for each in dust]
    noise = [np.asarray(Image.open(path).copy()) for path in write_pictures(tmp_path).glob("*/*")]
    assert grouped([*blank, *spots, *noise, np.zeros((1, 1), np.uint8)]) == []


def test_overlapping_tiles_do_not_chain_into_one_group():
    strip = texture(0, width=600)
    sizes = [len(rows) for rows in grouped([strip.crop((x, 0, x + 96, 96)) for x in range(0, 500, 5)])]
    assert 2 < max(sizes) <= 32


def test_the_groups_are_cached_whatever_the_order_of_the_rows(tmp_path, monkeypatch):
    paths = [tmp_path / name for name in ("a.png", "b.png", "a.jpg")]
    for path, seed in zip(paths, (0, 1, 0), strict=True):
        texture(seed).save(path)
    monkeypatch.setattr(images, "_WORTH_CACHING", 0)
    a, b, resaved = Images(paths, None).copies
    assert a == resaved != b
    monkeypatch.delattr(images, "group_copies")
    b, resaved, a = Images([*paths[1:], paths[0]], None).copies
    assert a == resaved != b
