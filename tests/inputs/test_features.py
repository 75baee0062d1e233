import numpy as np
import pandas as pd
import pytest

from dubio import Columns, InputError, read_labels
from dubio.inputs import Reading, read_samples
from dubio.workflows.common import read_labelled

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
        ([0, 1], np.array([[1, np.nan], [3, np.inf]]), r"row 1: its features hold inf \(row 1, column 1"),
        ([0], np.zeros((1, 2, 2)), "shape"),
        (["a", "z"], pd.DataFrame({"item": ["a"], "size": [1]}), "item z has no row"),
        (["a"], pd.DataFrame({"item": ["a"], "size": [None]}), "no columns of features: size is empty"),
        (["a"], pd.DataFrame({"item": ["a"], "size": [np.inf]}), "row 0: size is infinite"),
    ],
)
def test_faults_are_named(items, features, message):
    with pytest.raises(InputError, match=message):
        read_samples(sheet(item=items), features)


def test_a_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "features.npy", np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(InputError, match="cannot be read as an"):
        read_samples(sheet(item=[0]), tmp_path / "features.npy")


def test_nan_in_an_array_is_a_gap():
    np.testing.assert_equal(read_samples(sheet(item=[0]), np.array([[1, np.nan]])).values, [[1, np.nan]])


def test_an_array_cannot_stand_for_text():
    like = vars(read_samples(sheet(item=[0, 1]), pd.DataFrame({"sex": ["f", "m"]})).preprocessing)
    with pytest.raises(InputError, match="text or dates in sex"):
        read_samples(sheet(item=[0]), np.zeros((1, 1)), like=like)


def test_columns_are_ignored_by_name():
    table = pd.DataFrame({"Size": [1, 2], "age": [3, 4]})
    assert read_samples(sheet(item=[0, 1]), table, Reading(ignore="size")).values.tolist() == [[3], [4]]
    with pytest.raises(InputError, match="no column 'sise'"):
        read_samples(sheet(item=[0, 1]), table, Reading(ignore=["sise"]))
    with pytest.raises(InputError, match="--ignore names columns of a table"):
        read_samples(sheet(item=[0, 1]), VALUES, Reading(ignore=["size"]))


def test_several_annotators_rows_give_one_row_of_features():
    table = pd.DataFrame({"case": list("baba"), "reader": list("XXYY"), "label": list("pqpp")})
    table = table.assign(age=[None, 50, 70, 50], sex=["m", "f", "M", "F"], seconds=[3, 4, 5, 6])
    columns = Columns(item="case", annotator="reader")
    _, features = read_labelled(table, table, columns, Reading())
    assert features.values.tolist() == [[70, 1], [50, 0]]
    assert list(features.preprocessing.left_out) == ["seconds"]
    table = table.assign(age=[71, 50, 70, 50])
    with pytest.raises(InputError, match="rows differ in age"):
        read_labelled(table, table, columns, Reading(), vars(features.preprocessing))
