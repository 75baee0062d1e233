import numpy as np
import pytest

from dubio import InputError
from dubio.slides import Tiles, Tiling, open_slide, tissue_grid
from dubio.slides.tiles import Part
from tests.slides.files import GLASS, PINK, picture, png, pyramid

TISSUE = {"eosin": PINK, "pale": (236, 224, 236), "nuclei": (70, 35, 115), "DAB": (150, 100, 60)}
NO_TISSUE = {
    "green pen": (40, 130, 90),
    "blue pen": (30, 70, 170),
    "black pen": (25, 25, 30),
    "red pen": (200, 35, 45),
    "shadow": (190, 190, 192),
}


def grid_of(tmp_path, pixels, tile=32, mpp=1.0, **options):
    return tissue_grid(open_slide(png(tmp_path / "a.png", pixels), mpp), Tiling(tile, mpp, **options))


@pytest.mark.parametrize("name", [*TISSUE, *NO_TISSUE])
def test_tissue_is_kept_and_pen_is_dropped_beside_dark_tissue(tmp_path, name):
    pixels = picture(320, 160, GLASS)
    pixels[32:64, 32:64] = (120, 50, 140)
    pixels[64:96, 190:258] = (TISSUE | NO_TISSUE)[name]
    assert grid_of(tmp_path, pixels).cells.tolist() == [[1, 1], *[[6, 2], [7, 2]] * (name in TISSUE)]


def test_yellowed_glass_is_no_tissue(tmp_path):
    pixels = picture(320, 160, (240, 236, 222))
    pixels[32:64, 32:64] = PINK
    assert grid_of(tmp_path, pixels).cells.tolist() == [[1, 1]]


@pytest.mark.parametrize(("mpp", "kept"), [(1, True), (8, False)])
def test_a_lumen_is_tissue_but_a_wide_gap_is_not(tmp_path, mpp, kept):
    pixels = picture(160, 160)
    pixels[32:128, 32:128] = GLASS
    assert ([2, 2] in grid_of(tmp_path, pixels, mpp=mpp).cells.tolist()) == kept


def test_blank_and_tiny_slides_are_refused_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match="--no-tissue-mask"):
        grid_of(tmp_path, picture(90, 70, GLASS))
    assert len(grid_of(tmp_path, picture(90, 70, GLASS), tissue_only=False)) == 3 * 2
    with pytest.raises(InputError, match="smaller --tile"):
        grid_of(tmp_path, picture(90, 70), tile=256)


def test_20x_and_40x_scans_give_the_same_tiles(tmp_path):
    ramp = picture(512, 256)
    ramp[..., 1] = np.arange(512) // 4
    tiling = Tiling(32, 0.5)
    fine = tissue_grid(open_slide(pyramid(tmp_path / "40x.tif", ramp, 0.25)), tiling)
    coarse = tissue_grid(open_slide(pyramid(tmp_path / "20x.tif", ramp[::2, ::2], 0.5)), tiling)
    assert (fine.side, coarse.side) == (64, 32)
    tiles = [Tiles.of(grid, tiling).load(np.arange(32)).astype(int) for grid in (fine, coarse)]
    assert np.abs(tiles[0] - tiles[1]).max() <= 1


def test_neighbourhoods_lie_as_the_tiles_do_and_hold_each_tile_once(tmp_path):
    pixels = picture(128, 96)
    pixels[..., 1] = np.arange(12).reshape(3, 4).repeat(32, 0).repeat(32, 1) + 100
    grid = grid_of(tmp_path, pixels)
    tiles = Tiles([Part(grid, np.array([0, 5])), Part(grid, np.array([11]))], Tiling(32, 1))
    context, around = tiles.neighbourhoods(np.arange(3), 3)
    numbers = np.append(context.load(np.arange(len(context)))[:, 0, 0, 1].astype(int) - 100, -1)[around]
    assert numbers.tolist() == [
        [[-1, -1, -1], [-1, 0, 1], [-1, 4, 5]],
        [[0, 1, 2], [4, 5, 6], [8, 9, 10]],
        [[6, 7, -1], [10, 11, -1], [-1, -1, -1]],
    ]
    assert len(context) == 9 + 4


def test_restaining_changes_tissue_repeatably_and_leaves_white_alone(tmp_path):
    pixels = picture(64, 32)
    pixels[:4] = 255
    grid, rows = grid_of(tmp_path, pixels), np.arange(2)
    plain, stained = (Tiles([Part(grid, rows, stain_seed=seed)], Tiling(32, 1)) for seed in (None, 0))
    tiles = stained.load(rows)
    assert np.array_equal(tiles, stained.load(rows[::-1])[::-1])
    assert len({PINK, *map(tuple, tiles[:, -1, 0]), tuple(stained.load(rows, np.full(2, 0.5))[0, -1, 0])}) == 4
    assert (tiles[:, :4] == 255).all()
    assert not set(plain.keys(rows)) & set(stained.keys(rows))
