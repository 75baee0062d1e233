from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubio import InputError
from dubio.labels import assign_folds, hold_out
from dubio.labels.splits import check_trainable
from tests.planted import labels_of


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 11)), min_size=2, max_size=60), st.integers(0, 9))
def test_no_patient_is_on_two_sides_and_no_fold_is_empty(rows, seed):
    classes, patients = np.array([*rows, (0, 20), (0, 21), (0, 22)]).T
    labels = hold_out(labels_of(classes, patients=patients), "test", 0.2, seed)
    assert labels.within("test").any()
    assert not set(patients[labels.within("test")]) & set(patients[labels.within("train")])
    folds = assign_folds(labels, labels.within("train"), 5, seed)
    assert all(len(set(folds[patients == patient])) == 1 for patient in patients)
    assert set(folds) == {-1, *range(min(5, len(set(patients[labels.within("train")]))))}


@pytest.mark.parametrize("per_patient", [1, 4])
def test_a_rare_class_reaches_every_fold(per_patient):
    classes = np.repeat([0] * 95 + [1] * 5, per_patient)
    labels = labels_of(classes, patients=np.arange(len(classes)) // per_patient)
    folds = assign_folds(labels, labels.labelled, 5, seed=0)
    assert np.bincount(folds[classes == 1]).tolist() == [per_patient] * 5
    assert np.bincount(folds).tolist() == [20 * per_patient] * 5
    assert (folds != assign_folds(labels, labels.labelled, 5, seed=1)).any()


def test_a_classes_only_item_is_kept_for_training():
    labels = hold_out(labels_of([0, 0, 1, *[2] * 17]), "test", 0.2, seed=0)
    assert labels.split[2] == "train"


def test_copies_stay_together_without_patients():
    labels = labels_of(np.arange(60) % 2, copies=np.arange(60) % 30)
    folds = assign_folds(labels, labels.labelled, 5, seed=0)
    assert folds[:30].tolist() == folds[30:].tolist()


def test_one_class_is_refused_by_name():
    labels = labels_of([0, 0, 1], ["gas", "solid"])
    with pytest.raises(InputError, match="only one class, gas"):
        check_trainable(replace(labels, split=np.array(["train", "train", "test"])))


def test_patients_who_share_a_copy_stay_together():
    rows = np.arange(120)
    labels = labels_of(rows % 2, patients=(rows // 3).astype(str), copies=np.where(rows % 3, rows, rows % 60))
    for parts in (assign_folds(labels, labels.labelled, 5, 0), hold_out(labels, "test", 0.2, 0).split):
        assert len(set(parts)) > 1
        assert parts[:60].tolist() == parts[60:].tolist()


def test_a_validation_split_takes_no_copy_out_of_the_test_split():
    split = np.repeat(np.array(["train", "test"], dtype=object), 30)
    labels = hold_out(labels_of(np.arange(60) % 2, copies=np.arange(60) % 30, split=split), "valid", 0.2, 0)
    assert set(labels.split[30:]) == {"test"}
    assert labels.leaked.tolist() == [False] * 30 + [True] * 30
