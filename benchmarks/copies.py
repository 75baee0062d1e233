"""Near copies: how many are grouped, how many other images are grouped with them, and what the search costs.

Usage: python benchmarks/copies.py DATA [--arrays mnist.npz cifar10.npz] [--images 100000] [--only real planted scale]

Times are CPU seconds, with an empty cache.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageEnhance
from scipy.ndimage import gaussian_filter

from dubio.inputs import Samples, read_samples
from dubio.labels import read_labels

RANDOM = np.random.default_rng(1)


def cropped(image: Image.Image, share: float) -> Image.Image:
    """The image less that share of each side, at a random place."""
    corner = RANDOM.random(2) * share
    return image.crop(tuple(np.round(np.r_[corner, corner + 1 - share] * (image.size * 2))))


def marked(image: Image.Image) -> Image.Image:
    """The image with a caption and a measuring line."""
    (width, height), draw = image.size, ImageDraw.Draw(image := image.copy())
    draw.text((width * 0.1, height * 0.75), "LEFT 12", fill="white", font_size=max(height // 10, 6))
    draw.line((width * 0.3, height * 0.3, width * 0.6, height * 0.5), fill="white", width=max(1, width // 150))
    return image


# Each edit, and the JPEG quality at which it is saved.
EDITS = {
    "JPEG 50": (lambda image: image, 50),
    "Resized to 60%": (lambda image: image.resize((round(image.width * 0.6), round(image.height * 0.6))), 85),
    "Cropped 4%": (lambda image: cropped(image, 0.04), 85),
    "Cropped 10%": (lambda image: cropped(image, 0.1), 85),
    "Brighter": (lambda image: ImageEnhance.Brightness(image).enhance(1.15), 85),
    "Marked": (marked, 85),
}


def smooth_noise(sigma: float, side: int) -> np.ndarray:
    """A square of blurred white noise."""
    return gaussian_filter(RANDOM.normal(size=(side, side)), sigma)


def chest() -> np.ndarray:
    """One drawing of lungs and ribs, slightly warped, with a faint texture of its own."""
    y, x = (
        axis * RANDOM.normal(1, 0.04) + RANDOM.normal(0, 0.015) + smooth_noise(14, 128) / 2
        for axis in np.mgrid[:128, :128] / 128 - 0.5
    )
    lungs, body = ((abs(x) - 0.2) / 0.15) ** 2 + (y / 0.35) ** 2 < 1, abs(x) < 0.43
    drawing = 170.0 * body + lungs * (25 * np.sin(50 * (y - 1.5 * x**2)) - 100) + 40 * (abs(x) < 0.03)
    return gaussian_filter(drawing, 1) + 20 * body * smooth_noise(1.5, 128) + 2 * smooth_noise(0, 128)


def blank() -> np.ndarray:
    """Empty glass, with dark corners and, half of the time, a speck of dust."""
    y, x = np.mgrid[:96, :96] / 96 - 0.5
    dust = np.exp(-((x - RANDOM.normal(0, 0.2)) ** 2 + (y - RANDOM.normal(0, 0.2)) ** 2) / 0.002)
    glass = RANDOM.uniform(225, 250) - RANDOM.uniform(0, 12) * (x**2 + y**2)
    return glass + RANDOM.uniform(0, 2) * smooth_noise(0, 96) - 80 * RANDOM.integers(2) * dust


def pictures(arrays: Iterable[np.ndarray]) -> Iterator[Image.Image]:
    """Arrays as 8-bit images."""
    return (Image.fromarray(each.clip(0, 255).astype(np.uint8)) for each in arrays)


def plant(images: Iterable[Image.Image], copies: int, folder: Path) -> pd.DataFrame:
    """Save the images and an edited copy of the first few, and return each file's path, original and edit."""
    rows = []
    for index, image in enumerate(images):
        image.save(path := folder / f"{index}.png", compress_level=1)
        rows.append((str(path), index, ""))
        if index < copies:
            name, (edit, quality) = list(EDITS.items())[index % len(EDITS)]
            edit(image).save(path := folder / f"{index}.jpg", quality=quality)
            rows.append((str(path), index, name))
    return pd.DataFrame(rows, columns=["path", "copy_group", "edit"])


def read(truth: pd.DataFrame) -> Samples:
    """The images of a table, as `train` reads them."""
    return read_samples(read_labels(truth[["path"]], required=False))


def scores(truth: pd.DataFrame, found: np.ndarray) -> str:
    """The share of copies that are grouped with a true copy, that of other images in any group, and the largest."""
    table = truth.assign(found=found)
    is_copy, grouped = (table.duplicated(column, keep=False) for column in ("copy_group", "found"))
    right = table.duplicated(["copy_group", "found"], keep=False)
    edits = [f"{name} {right[table['edit'] == name].mean():.0%}" for name in EDITS if "edit" in table]
    edits = edits if is_copy.any() else []
    return (
        f"{right.sum():,} of {is_copy.sum():,} copies; {grouped[~is_copy].sum():,} of {(~is_copy).sum():,} others; "
        f"largest group {table['found'].value_counts().max()}. {', '.join(edits)}"
    )


def measure(name: str, truth: pd.DataFrame) -> None:
    """Print the scores and times for one set."""
    start = time.process_time()
    images = read(truth)
    identities, reading = images.identities, time.process_time() - start
    print(f"{name}: {scores(truth, images.copies)}")
    print(f"  identical files only: {scores(truth.drop(columns='edit', errors='ignore'), identities)}")
    print(f"  reading {reading:.1f} s, search {time.process_time() - start - reading:.1f} s", flush=True)


def real(data: Path) -> None:
    """The sets as they are."""
    busi, idc = pd.read_csv(data / "busi/truth.csv"), pd.read_csv(data / "idc/labels.csv")
    measure("busi", busi.assign(path=[str(data / "busi" / path) for path in busi["path"]]))
    measure("idc", pd.DataFrame({"path": [str(data / "idc" / path) for path in idc["path"]], "copy_group": idc.index}))


def planted(data: Path, arrays: list[Path], folder: Path) -> None:
    """Copies planted among real and drawn images."""

    def opened(pattern: str, most: int) -> Iterator[Image.Image]:
        return (Image.open(path).convert("RGB") for path in RANDOM.permutation(sorted(data.glob(pattern)))[:most])

    sets = {
        "glas": (opened("glas/images/*", 165), 90),
        "lung": (opened("lung/images/*", 98), 60),
        "idc": (opened("idc/tiles/*", 3000), 300),
        "drawn chests": (pictures(chest() for _ in range(1000)), 300),
        "blank tiles": (pictures(blank() for _ in range(1000)), 0),
        **{path.stem: (pictures(np.load(path)["x_test"][:3000]), 300) for path in arrays},
    }
    for name, (images, copies) in sets.items():
        measure(name, plant(images, copies, folder))


def scale(count: int, folder: Path) -> None:
    """Many generated textures, of which one in fifty is a copy."""
    textures = (128 + 150 * smooth_noise(1.5, 64) + 300 * smooth_noise(5, 64) for _ in range(count - count // 50))
    measure(f"{count:,} textures", plant(pictures(textures), count // 50, folder))
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


def main() -> None:
    """Run the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--arrays", type=Path, nargs="*", default=[])
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", default=["real", "planted", "scale"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DUBIO_CACHE"] = folder
        if "real" in options.only:
            real(options.data)
        if "planted" in options.only:
            planted(options.data, options.arrays, Path(folder))
        if "scale" in options.only:
            scale(options.images, Path(folder))


if __name__ == "__main__":
    main()
