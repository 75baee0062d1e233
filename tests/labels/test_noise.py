import numpy as np
import pytest

from dubio import InputError, Noise, add_noise
from dubio.labels import Labels
from tests.planted import labels_of

MATRIX = [[1, 0, 0], [0.5, 0.5, 0], [0.1, 0.2, 0.7]]


@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        (Noise("symmetric", 0.4), [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]]),
        (Noise("pair", 0.3), [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]]),
        (Noise("matrix", matrix=MATRIX), MATRIX),
    ],
)
def test_labels_move_as_often_as_asked(noise, expected):
    truth = np.arange(30_000) % 3
    noisy = add_noise(labels_of(truth), noise).distributions
    np.testing.assert_allclose([noisy[truth == index].mean(axis=0) for index in range(3)], expected, atol=0.015)


@pytest.mark.parametrize(("soft", "expected"), [("roll", [0.1, 0.6, 0.3]), ("swap", [0.3, 0.6, 0.1])])
def test_a_soft_labels_peak_moves_and_keeps_its_doubt(soft, expected):
    labels = Labels.of(np.array([[0.6, 0.3, 0.1]]), "abc")
    assert add_noise(labels, Noise("pair", 1, soft=soft)).distributions.tolist() == [expected]


def test_test_labels_and_unlabelled_items_are_left_alone():
    labels = labels_of([0, 1, -1], split=["train", "test", "train"])
    assert add_noise(labels, Noise(rate=1)).given.tolist() == [1, 1, -1]


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        (Noise("uniform"), "symmetric, pair and matrix"),
        (Noise(rate=40), "from 0 to 1"),
        (Noise("matrix"), "go together"),
        (Noise("matrix", matrix=[[1, 1], [0, 1]]), "sum to 1"),
    ],
)
def test_impossible_noise_is_refused(noise, message):
    with pytest.raises(InputError, match=message):
        add_noise(labels_of([0, 1]), noise)
