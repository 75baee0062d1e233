"""Images that are held in memory."""

import zipfile
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, listing
from dubio.base.progress import track
from dubio.inputs.images import ImagePreprocessing, Images
from dubio.inputs.samples import Samples
from dubio.labels import Labels, class_order, one_hot
from dubio.labels.labels import MAX_CLASSES

_ARRAYS = ("x_train", "y_train", "x_test", "y_test")
_DECODING_BATCH = 256


class ImageArray(Samples):
    """(n, side, side, 1 or 3) bytes, loaded as RGB."""

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.preprocessing = ImagePreprocessing(pixels.shape[1])

    @classmethod
    def decoded(cls, images: Images, rows: IntArray) -> Self:
        """The images at `rows`, and black for the rest."""
        side = images.preprocessing.side
        pixels = np.zeros((len(images), side, side, 3), np.uint8)
        for batch in track(list(images.batches(rows, _DECODING_BATCH)), "Decoding"):
            pixels[batch] = images.load(batch)
        return cls(pixels)

    def __len__(self) -> int:
        return len(self.pixels)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pixels."""
        return fingerprint(self.pixels)

    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """The images."""
        return self.pixels[indices].repeat(3 // self.pixels.shape[3], axis=3)


def read_image_arrays(path: Path) -> tuple[ImageArray, Labels]:
    """The images, labels and split in an .npz file with `x_train`, `y_train`, `x_test` and `y_test`."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            missing = [name for name in _ARRAYS if name not in file]
            arrays = {} if missing else {name: file[name] for name in _ARRAYS}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as .npz arrays of numbers or text: {error}") from error
    if missing:
        raise InputError(f"{path} lacks {listing(missing)}. It must hold {listing(_ARRAYS)}.")
    images, names = zip(*(_part(path, arrays, split) for split in ("train", "test")), strict=True)
    if images[0].shape[1:] != images[1].shape[1:]:
        raise InputError(
            f"{path}: the images in x_train are {images[0].shape[1:]}, but {images[1].shape[1:]} in x_test."
        )
    found, codes = np.unique(np.concatenate(names), return_inverse=True)
    if len(found) > MAX_CLASSES:
        raise InputError(f"{path} has {len(found):,} classes, and the limit is {MAX_CLASSES:,}.")
    classes = class_order(found.tolist())
    given = np.array([classes.index(name) for name in found])[codes]
    split = np.array(["train", "test"], dtype=object).repeat([len(each) for each in names])
    items = np.arange(len(given)).astype(str).astype(object)
    labels = Labels(items, classes, one_hot(given, len(classes)), np.ones(len(given)), split=split)
    return ImageArray(np.concatenate(images)), labels


def _part(path: Path, arrays: dict[str, Array], split: str) -> tuple[Array, Array]:
    x, y = arrays[f"x_{split}"], arrays[f"y_{split}"]
    pixels = x[..., None] if x.ndim == 3 else x
    if x.dtype != np.uint8 or pixels.ndim != 4 or x.shape[1] != x.shape[2] or pixels.shape[3] not in (1, 3):
        raise InputError(
            f"{path}: x_{split} is {x.dtype} of shape {x.shape}. It must be uint8 of shape (images, side, side) "
            "or (images, side, side, 3)."
        )
    if y.shape not in ((len(x),), (len(x), 1)) or y.dtype.kind not in "iuU":
        raise InputError(
            f"{path}: y_{split} is {y.dtype} of shape {y.shape}. It must hold a whole number or a name for each "
            f"of the {len(x):,} images."
        )
    return pixels, y.reshape(-1).astype(str)
