from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from dubio.methods.tnf.guard import Outlined, estimate_roughness, past_margin

FINE = 5


def planted(margin_tiles=0.0, gaps=False, contrast=3.0, radius=9):
    """Tiles of eight slides with a round lesion each, and the share of each tile that truly is lesion."""
    random = np.random.default_rng(0)
    distance = np.hypot(*np.mgrid[: 30 * FINE, : 30 * FINE] - 15 * FINE) / FINE
    slides = []
    for slide in range(8):
        reach = radius + random.random()
        holes = gaps & (ndimage.gaussian_filter(random.normal(size=distance.shape), 8) > 0.01)
        true, drawn = (
            mask.reshape(30, FINE, 30, FINE).mean(axis=(1, 3)).ravel()
            for mask in ((distance < reach) & ~holes, distance < reach + margin_tiles)
        )
        features = random.normal(size=(900, 16)) + 0.3 * random.normal(size=16)
        features[:, 0] += contrast * true
        depths = reach + margin_tiles - distance[2::FINE, 2::FINE].ravel()
        slides.append((features, drawn, np.zeros(900, int), depths, np.full(900, slide), true))
    *columns, truth = map(np.concatenate, zip(*slides, strict=True))
    return Outlined(*columns), truth


def kept(tiles):
    roughness = estimate_roughness(tiles)
    shares = tiles.shares * past_margin(tiles.shares, tiles.depths, roughness.margin_tiles) * (1 - roughness.doubts)
    return roughness.margin_tiles, shares


@pytest.mark.parametrize("margin", [0.75, 1.5, 3])
def test_the_margin_is_found(margin):
    tiles, truth = planted(margin)
    found, shares = kept(tiles)
    assert found == pytest.approx(margin, abs=0.25)
    assert shares.sum() == pytest.approx(truth.sum(), rel=0.08)


@pytest.mark.parametrize(("contrast", "radius"), [(3, 9), (1.5, 9), (1.5, 13)])
def test_exact_outlines_are_left_alone_even_where_the_classes_overlap(contrast, radius):
    tiles, truth = planted(contrast=contrast, radius=radius)
    found, shares = kept(tiles)
    assert found == 0
    assert shares.sum() > 0.9 * truth.sum()


@pytest.mark.parametrize("edges", [True, False])
def test_healthy_tissue_deep_inside_is_found_with_or_without_an_edge(edges):
    tiles, truth = planted(gaps=True, contrast=5)
    _, shares = kept(tiles if edges else replace(tiles, depths=np.full(len(truth), np.nan)))
    assert truth.sum() < 0.7 * tiles.shares.sum()
    assert np.abs(shares - truth).sum() < 0.35 * np.abs(tiles.shares - truth).sum()


def test_a_handful_of_tiles_is_no_evidence():
    tiles = planted(2)[0]
    tiles = tiles.take(np.arange(len(tiles.shares)) % 211 == 0)
    assert np.array_equal(kept(tiles)[1], tiles.shares)
