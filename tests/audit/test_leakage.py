import numpy as np
import pandas as pd
import pytest

from dubio import read_labels
from dubio.audit.leakage import column_warnings, find_leaks
from dubio.inputs import read_samples

COUNT = 600
NOISE = np.random.default_rng(0).normal(size=(COUNT, 40))
ILL = NOISE[:, 0] > 0
RARE = NOISE[:, 0] > 1.8


def read(label, **columns):
    table = pd.DataFrame(NOISE[:, 2:]).assign(label=label, **columns)
    sheet = read_labels(table)
    return read_samples(sheet, table), sheet.labels


@pytest.mark.parametrize(
    ("label", "column", "by_gaps"),
    [
        (ILL, NOISE[:, 0], False),
        (RARE, NOISE[:, 0], False),
        (ILL ^ (np.arange(COUNT) % 70 == 0), ILL, False),
        (np.arange(COUNT) % 3, [f"ward {row % 30}" for row in range(COUNT)], False),
        (RARE, np.where(RARE, NOISE[:, 1], np.nan), True),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(label, column, by_gaps):
    features, labels = read(label, x=column)
    assert find_leaks(features, labels) == {"x": (pytest.approx(1, abs=0.03), by_gaps)}
    (sentence,) = column_warnings(features, labels)
    assert ("column x is empty" if by_gaps else "column x gives") in sentence


@pytest.mark.parametrize("label", [ILL, RARE])
def test_a_strong_predictor_is_not(label):
    assert not column_warnings(*read(label, x=3.5 * label + NOISE[:, 1], constant=1))


def test_a_value_that_only_marks_the_patient_is_not():
    patients = np.arange(COUNT) // 10
    assert not find_leaks(*read(ILL[patients], patient=patients, height=NOISE[patients, 1]))


def test_test_labels_have_no_say():
    tested = np.arange(COUNT) >= 300
    assert "x" in find_leaks(*read(ILL ^ tested, x=ILL, split=np.where(tested, "test", "train")))


def test_text_with_many_categories_is_named():
    (sentence,) = column_warnings(*read(ILL, pressure=[f"{100 + row % 60}/80" for row in range(COUNT)]))
    assert "many categories: pressure (60)" in sentence


def test_an_identifier_that_repeats_may_be_the_patient():
    assert "--patient-column" in column_warnings(*read(ILL, id=np.arange(COUNT) // 3))[0]
    assert column_warnings(*read(ILL, id=np.arange(COUNT))) == ["Left out of the features: id (an identifier)."]
