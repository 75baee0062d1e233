import numpy as np
import pytest

from dubio.base.errors import InputError
from dubio.inputs.arrays import read_image_arrays

GREY = np.arange(3 * 16, dtype=np.uint8).reshape(3, 4, 4)
GOOD = {"x_train": GREY, "y_train": np.array([10, 2, 10]), "x_test": GREY[:1], "y_test": np.array([[2]])}


def test_grey_images_load_as_colour_with_their_split(tmp_path):
    np.savez(tmp_path / "set.npz", **GOOD)
    images, labels = read_image_arrays(tmp_path / "set.npz")
    assert (images.load(np.array([1, 3])) == GREY[[1, 0], ..., None].repeat(3, axis=3)).all()
    assert (labels.classes, labels.given.tolist()) == (("2", "10"), [1, 0, 1, 0])
    assert labels.split.tolist() == ["train", "train", "train", "test"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_test": None}, "lacks y_test"),
        ({"x_train": GREY / 255}, "must be uint8"),
        ({"x_train": GREY[:, None].repeat(3, axis=1)}, "must be uint8 of shape"),
        ({"x_test": GREY[:1, :2, :2]}, "in x_test"),
        ({"y_train": np.eye(3, dtype=int)}, "a whole number or a name"),
        ({"y_train": np.array(["a", "b", None])}, "cannot be read"),
    ],
)
def test_other_arrays_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "set.npz", **{name: array for name, array in (GOOD | change).items() if array is not None})
    with pytest.raises(InputError, match=message):
        read_image_arrays(tmp_path / "set.npz")
