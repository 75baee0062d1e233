import shutil

import numpy as np
import openslide
import pytest
import tifffile

from dubio import InputError
from dubio.slides import open_slide, reading
from tests.slides.files import picture, png, pyramid

NOISE = np.random.default_rng(0).integers(0, 256, (512, 768, 3), dtype=np.uint8)


@pytest.mark.parametrize("write", [png, pyramid])
def test_a_region_has_the_files_own_pixels_and_is_white_off_the_slide(tmp_path, write):
    slide = open_slide(write(tmp_path / ("a.png" if write is png else "a.tif"), NOISE), 0.25)
    region = slide.read((700, 100, 800, 164), 100, 64)
    assert np.array_equal(region[:, :68], NOISE[100:164, 700:])
    assert (region[:, 68:] == 255).all()


def test_a_large_region_is_the_same_when_read_in_pieces(tmp_path, monkeypatch):
    slide = open_slide(pyramid(tmp_path / "a.tif", NOISE))
    monkeypatch.setattr(reading, "_PIECE_PIXELS", 50)
    block_means = NOISE.reshape(128, 4, 192, 4, 3).mean(axis=(1, 3))
    assert np.abs(slide.overview(192) - block_means).max() <= 1


def test_an_overview_is_a_stored_level_if_that_is_nearly_large_enough(tmp_path):
    slide = open_slide(pyramid(tmp_path / "a.tif", NOISE))
    smallest = min(width for width, _ in openslide.OpenSlide(slide.path).level_dimensions)
    wanted = [smallest - 10, smallest * 4 // 3, smallest * 7 // 4, 9999]
    assert [slide.overview(side).shape[1] for side in wanted] == [smallest - 10, smallest, smallest * 7 // 4, 768]


def test_the_resolution_comes_from_the_file_unless_it_is_given(tmp_path):
    path = pyramid(tmp_path / "a.tif", NOISE, mpp=0.25)
    assert open_slide(path).mpp == pytest.approx(0.25)
    assert open_slide(path, 0.5).mpp == 0.5
    assert open_slide(png(tmp_path / "a.png", NOISE, dpi=(50_800, 50_800))).mpp == pytest.approx(0.5)


@pytest.mark.parametrize("options", [{}, {"dpi": (72, 72)}, {"dpi": (300, 300)}])
def test_a_printers_resolution_is_not_taken_for_a_microscopes(tmp_path, options):
    with pytest.raises(InputError, match="does not record its resolution"):
        open_slide(png(tmp_path / "a.png", NOISE, **options))


def test_pixels_that_are_not_square_are_refused_unless_the_user_knows_better(tmp_path):
    path = png(tmp_path / "a.png", NOISE, dpi=(50_800, 25_400))
    with pytest.raises(InputError, match=r"pixels of 0\.5 × 1 µm"):
        open_slide(path)
    assert open_slide(path, 0.5).mpp == 0.5


def test_twelve_bits_in_a_sixteen_bit_file_fill_the_range(tmp_path):
    pixels = picture(64, 64, (255, 128, 0))
    tifffile.imwrite(tmp_path / "a.tif", pixels.astype(np.uint16) * 16)
    assert np.array_equal(open_slide(tmp_path / "a.tif", 1).overview(64), pixels)


def test_a_file_that_changes_is_read_again_and_a_copy_is_recognised(tmp_path):
    first = open_slide(png(tmp_path / "a.png", NOISE), 1)
    identity = first.identity
    assert open_slide(shutil.copy(first.path, tmp_path / "b.png"), 1).identity == identity
    second = open_slide(png(tmp_path / "a.png", NOISE[::-1]), 1)
    assert second.identity != identity
    assert np.array_equal(second.overview(768), NOISE[::-1])


@pytest.mark.parametrize("content", [None, b"", b"II*\0 not a slide"])
def test_what_is_no_slide_is_refused_by_name(tmp_path, content):
    if content is not None:
        (tmp_path / "a.svs").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.svs"):
        open_slide(tmp_path / "a.svs", 1)


def test_a_plain_tiff_keeps_the_stored_coordinates_that_its_outlines_have(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((40, 60, 3), np.uint8), extratags=[(274, "H", 1, 6)])
    slide = open_slide(tmp_path / "a.tif", 0.5)
    assert (slide.width, slide.height) == (60, 40)
