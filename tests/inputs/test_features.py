import numpy as np
import pandas as pd
import pytest

from dubio import Columns, InputError, read_labels
from dubio.inputs import read_samples

VALUES = np.arange(6.0).reshape(3, 2)


def sheet(**columns):
    return read_labels(pd.DataFrame({"label": "a", **columns}))


def test_whole_number_items_name_rows_and_others_pair_in_order():
    assert read_samples(sheet(item=[2, 0]), VALUES).values.tolist() == [[4, 5], [0, 1]]
    assert read_samples(sheet(item=["c", "b", "a"]), VALUES).values.tolist() == VALUES.tolist()
    assert read_samples(sheet(item=["c", "b"], input_row=[1, 0]), VALUES).values.tolist() == [[2, 3], [0, 1]]


def test_a_table_is_matched_by_item_and_by_column_name():
    features = pd.DataFrame({"item": ["b", "a"], "size": [1, 2], "weight": [70, 80]})
    trained = read_samples(sheet(item=["a", "b"]), features)
    assert trained.values.tolist() == [[2, 80], [1, 70]]
    again = read_samples(sheet(item=["a"]), features.iloc[:, ::-1].assign(extra=0), like=vars(trained.preprocessing))
    assert again.values.tolist() == [[2, 80]]


def test_labels_in_the_same_table_never_become_features(tmp_path):
    table = pd.DataFrame({"grade": [0, 1], "subject": [1, 2], "label_weight": [1, 2], "weight": [70, 80]})
    table.to_csv(tmp_path / "all.csv")
    labels = read_labels(tmp_path / "all.csv", Columns(label="grade", patient="subject"))
    assert read_samples(labels, tmp_path / "all.csv").preprocessing.names == ("weight",)


@pytest.mark.parametrize(
    ("items", "features", "message"),
    [
        (["a", "b"], VALUES, "2 items but .* 3 rows"),
        ([1, 2, 3], VALUES, "item 3 is past the end"),
        ([0, 1], np.array([[1, 2], [3, np.nan]]), r"row 1: its features hold NaN \(row 1, column 1"),
        ([0], np.zeros((1, 2, 2)), "shape"),
        (["a", "z"], pd.DataFrame({"item": ["a"], "size": [1]}), "item z has no row"),
        (["a"], pd.DataFrame({"item": ["a"], "size": [None]}), "size is empty"),
        (["a"], pd.DataFrame({"item": ["a"], "sex": ["f"]}), "sex is 'f', which is not a number"),
    ],
)
def test_faults_are_named(items, features, message):
    with pytest.raises(InputError, match=message):
        read_samples(sheet(item=items), features)


def test_a_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "features.npy", np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(InputError, match="cannot be read as an"):
        read_samples(sheet(item=[0]), tmp_path / "features.npy")
