"""Answers when another command overwrites the folder."""

import pytest
from PIL import Image

import dubio
from dubio import InputError
from tests.review.folders import audited, desk_at, label_table, read, say


def answered(folder):
    desk = desk_at(folder)
    return {desk.docket.labels.items[index]: answer.shares for index, answer in desk.review.votes}


def test_answers_follow_their_images_and_never_pass_to_a_changed_one(images):
    desk, study = desk_at(images), images.parent
    say(desk, "A", "case-7", "green")
    say(desk, "A", "case-20", "red")
    Image.new("RGB", (16, 16)).save(study / "blue/case-20.png")
    audited(read(study / "labels.csv", None).iloc[:45][::-1], study)

    assert answered(images) == {"case-7": {"green": 1}}
    output = dubio.export_review(images)
    assert "Set aside: 1 earlier answer" in " ".join(output.summary)
    assert read(output.folder / "set_aside.csv")["label"].to_dict() == {"case-20": "red"}
    assert read(output.folder / "labels.csv").loc["case-20", "label"] == "blue"


def test_answers_on_bare_names_count_only_in_the_same_table_and_come_back_with_it(rows):
    say(desk_at(rows), "A", "case-7", "green")
    another = label_table()
    audited(another.assign(label=another["label"].to_numpy()[::-1]), rows.parent)
    assert answered(rows) == {}
    assert desk_at(rows).undo("A") == []

    audited(label_table(), rows.parent, seed=1)
    assert answered(rows) == {"case-7": {"green": 1}}


def test_classes_are_remembered_and_one_that_was_answered_stays_on_offer(rows):
    say(desk_at(rows, classes=["RED", "blurred"]), "A", "case-7", "blurred")
    assert desk_at(rows).docket.labels.classes == ("red", "blurred", "blue", "green")
    assert desk_at(rows, classes=["green"]).docket.labels.classes == ("green", "blue", "red", "blurred")


def test_a_folder_with_nothing_to_review_is_refused_and_left_alone(tmp_path):
    with pytest.raises(InputError, match=r"is no output folder\. Give a folder that dubio train"):
        dubio.open_review(tmp_path)
    assert not list(tmp_path.iterdir())
