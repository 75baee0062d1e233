from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import dubio
from dubio import InputError
from dubio.review.cards import Seat
from dubio.review.desk import Selection
from tests.review.folders import CLASSES, COUNT, TRUTH, WRONG, desk_at, index_of, read, say


def queued(desk, reviewer="A", count=COUNT, **selection):
    return desk.docket.labels.items[desk.queue(reviewer, Selection(**selection), None, count)[0]].tolist()


def test_the_planted_errors_come_first_and_test_items_last(rows):
    order = queued(desk_at(rows))
    assert set(order[:4]) == {f"case-{index}" for index in WRONG[:4]}
    assert set(order[50:]) == {f"case-{index}" for index in range(50, 60)}


def test_the_model_has_no_say_on_test_items(rows):
    desk = desk_at(rows)
    by_doubt = read(rows / "audit.csv").query("split == 'test'").index.tolist()
    assert queued(desk, flag="test set") != by_doubt
    assert "case-55" not in queued(desk, flag="likely wrong")
    card = Seat(desk, "A", blind=False).card(index_of(desk, "case-55"))
    assert card["flags"] == ["test set"]
    assert not {"suggested", "opinion", "doubt"} & card.keys()


def test_the_queue_goes_on_after_an_item_and_leaves_out_what_is_done(rows):
    desk = desk_at(rows)
    order, _ = desk.queue("A", Selection(), None, COUNT)
    say(desk, "A", order[3], "red")
    say(desk, "A", order[4], {})
    assert desk.queue("A", Selection(), order[1], 3) == ([order[2], order[5], order[6]], COUNT - 2)
    assert desk.queue("A", Selection("skipped"), None, 9)[0] == [order[4]]
    assert desk.queue("B", Selection(), None, COUNT)[0] == order


def test_filters_combine(rows):
    desk = desk_at(rows)
    assert queued(desk, groups={"Patient": "000", "Class": "red"}, flag="likely wrong") == ["case-7"]
    assert len(queued(desk, groups={"Patient": "003"})) == 10
    assert queued(desk, groups={"Patient": "3"}) == []


def test_reviewers_who_share_the_work_get_different_items(rows):
    desk = desk_at(rows)
    first, second = (queued(desk, reviewer, 20, show="untouched") for reviewer in "AB")
    assert len({*first, *second}) == 40


def test_undo_brings_back_the_earlier_answer_even_after_a_restart(rows):
    desk = desk_at(rows)
    say(desk, "A", "case-7", "green")
    say(desk, "A", "case-7", "blue")
    say(desk, "B", "case-7", "green")
    assert queued(desk, show="disputed") == ["case-7"]

    desk = desk_at(rows)
    assert desk.undo("A") == [index_of(desk, "case-7")]
    for each in (desk, desk_at(rows)):
        assert [(answer.reviewer, answer.shares) for _, answer in each.review.votes] == [
            ("A", {"green": 1}),
            ("B", {"green": 1}),
        ]
        assert queued(each, show="disputed") == []
    assert desk.undo("C") == []


def test_a_name_is_the_same_in_any_letter_case(rows):
    desk = desk_at(rows)
    say(desk, "Reader 1", "case-7", "green")
    assert desk.spelled("READER 1") == "Reader 1"
    assert queued(desk, "reader 1", show="answered") == ["case-7"]


def test_a_skip_does_not_erase_an_answer(rows):
    desk = desk_at(rows)
    say(desk, "A", "case-7", "green")
    say(desk, "A", "case-7", {})
    assert queued(desk_at(rows), show="answered") == ["case-7"]


def test_the_estimate_falls_as_the_errors_are_found(rows):
    desk = desk_at(rows)
    assert 3 <= desk.progress("A").to_find <= 6
    for index in (*WRONG, 0, 1):
        say(desk, "A", f"case-{index}", CLASSES[TRUTH[index]])
    progress = desk.progress("B")
    assert (progress.checked, progress.mine, progress.found) == (7, 0, 4)
    assert progress.to_find <= 1


def test_a_step_with_an_unknown_class_saves_none_of_its_answers(rows):
    with pytest.raises(InputError, match="no class called 'pink'"):
        desk_at(rows).answer("A", {0: {"red": 1}, 1: {"pink": 1}}, blind=False)
    assert desk_at(rows).review.votes == []


def test_reviewers_at_once_lose_nothing(rows):
    desk = desk_at(rows)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda step: say(desk, "ABCD"[step % 4], step // 4, "red"), range(40)))
    assert len(desk_at(rows).review.votes) == 40


def test_a_consensus_opens_with_its_divided_items(tmp_path):
    votes = pd.DataFrame({name: ["gas", "solid"] * 10 for name in "ABCD"})
    votes.loc[5, ["A", "B"]] = "gas"
    folder = dubio.consensus(votes, tmp_path / "panel", columns=dubio.Columns(raters=list("ABCD"))).folder
    desk = desk_at(folder)
    assert queued(desk)[0] == "5"
    assert Seat(desk, "E", blind=True).card(5)["facts"] == []

    say(desk, "E", 5, "solid")
    labels = dubio.read_labels(dubio.export_review(folder).folder / "labels.csv").labels
    assert labels.distributions[5].tolist() == [0, 1]
    assert labels.weights[5] > labels.weights[4]
