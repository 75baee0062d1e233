import numpy as np
import pytest

import dubio
from dubio import InputError
from tests.review.folders import CLASSES, FEATURES, TRUTH, audited, desk_at, label_table, read, say


def test_answers_are_pooled_trusted_and_kept_apart_as_votes(rows):
    desk, before = desk_at(rows), (rows / "audit.csv").read_bytes()
    say(desk, "A", "case-7", {"green": 70, "red": 30})
    say(desk, "B", "case-7", "green")
    output = dubio.export_review(rows).folder

    labels = dubio.read_labels(output / "labels.csv").labels
    expected = dubio.read_labels(rows.parent / "labels.csv").labels
    assert labels.items.tolist() == expected.items.tolist()
    assert labels.patients.tolist() == expected.patients.tolist()
    expected.distributions[7] = [0, 0.85, 0.15]
    np.testing.assert_allclose(labels.distributions, expected.distributions)
    assert labels.weights[7] > np.delete(labels.weights, 7).max()
    assert read(output / "labels.csv").loc["case-7", ["reviewed_by", "original_label"]].tolist() == ["A; B", "red"]

    votes = dubio.read_labels(output / "votes.csv").labels.votes
    assert votes.annotators == ("A", "B")
    np.testing.assert_allclose(votes.amount, [0.7, 0.3, 1])
    assert (rows / "audit.csv").read_bytes() == before


def test_test_labels_change_only_on_request_and_gain_no_weight(rows):
    say(desk_at(rows), "A", "case-55", "green")
    output = dubio.export_review(rows)
    assert read(output.folder / "labels.csv").loc["case-55", "label"] == "red"
    assert read(output.folder / "votes.csv").loc["case-55", "label"] == "green"
    assert "--correct-test" in " ".join(output.summary)

    output = dubio.export_review(rows, correct_test=True, overwrite=True)
    assert read(output.folder / "labels.csv").loc["case-55", ["label", "label_weight"]].tolist() == ["green", 1]


def test_a_second_round_keeps_the_first_rounds_marks_and_weights(rows):
    say(desk_at(rows), "A", "case-7", "green")
    audited(read(dubio.export_review(rows).folder / "labels.csv", None), rows.parent)
    desk = desk_at(rows)
    assert desk.docket.labels.items[desk.docket.order[49]] == "case-7"
    say(desk, "B", "case-20", "red")

    table = read(dubio.export_review(rows, overwrite=True).folder / "labels.csv")
    marked = table.loc[["case-7", "case-20"], ["label", "label_weight", "reviewed_by", "original_label"]]
    assert marked.to_numpy().tolist() == [["green", 3, "A", "red"], ["red", 3, "B", "blue"]]


def test_counts_and_weights_survive_and_a_p_value_is_no_class(tmp_path):
    table = label_table().drop(columns="label").assign(label_weight=5, p_value=0.04)
    table[[f"n_{name}" for name in CLASSES]] = 1 + 7 * np.eye(3)[TRUTH]
    folder = audited(table, tmp_path)
    say(desk_at(folder), "A", "case-0", "red")
    labels = dubio.read_labels(dubio.export_review(folder).folder / "labels.csv").labels
    assert labels.classes == tuple(CLASSES)
    np.testing.assert_allclose(labels.distributions[:2], [[0, 0, 1], [0.1, 0.8, 0.1]])
    assert labels.weights[:2].tolist() == [15, 5]


def test_names_and_labels_stay_text_in_a_spreadsheet(rows):
    say(desk_at(rows, classes=["=1+1"]), "@SUM(A1)", "case-7", "=1+1")
    output = dubio.export_review(rows).folder
    assert read(output / "votes.csv").loc["case-7", ["annotator", "label"]].tolist() == ["'@SUM(A1)", "'=1+1"]
    assert read(output / "labels.csv").loc["case-7", "reviewed_by"] == "'@SUM(A1)"
    assert "=1+1" in dubio.read_labels(output / "labels.csv").labels.classes


def test_an_export_replaces_nothing_unasked(rows):
    with pytest.raises(InputError, match="Nobody has answered"):
        dubio.export_review(rows)
    desk = desk_at(rows)
    say(desk, "A", "case-7", "green")
    dubio.export_review(rows)
    say(desk, "A", "case-20", "red")
    with pytest.raises(InputError, match="--overwrite"):
        dubio.export_review(rows)
    with pytest.raises(InputError, match="itself"):
        dubio.export_review(rows, rows, overwrite=True)


def test_features_pair_with_the_sorted_table(rows):
    desk = desk_at(rows, features=FEATURES)
    index = desk.docket.labels.items.tolist().index("case-7")
    shown = desk.review.material.view(index, small=False)["values"]
    np.testing.assert_allclose([value for _, value, _ in shown], FEATURES[7], rtol=1e-6)
    np.testing.assert_allclose([rank for *_, rank in shown], (FEATURES[7] > FEATURES).mean(axis=0), atol=0.01)
