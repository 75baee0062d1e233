import base64
import io
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import dubio
from dubio.review.store import DATABASE
from tests.review.browser import ARGUMENTS, Reviewer
from tests.review.folders import CLASSES, COLOURS, FEATURES, TRUTH, WRONG, audited, desk_at, label_table, read

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=ARGUMENTS)


@pytest.fixture
def sit(browser):
    """Seats a reviewer at an address, or at a folder that is then served. No page may raise an error."""
    with ExitStack() as opened:
        reviewers = []

        def seat(where, name="Reader 1", **options):
            url = where if isinstance(where, str) else opened.enter_context(dubio.open_review(where, **options)).url
            reviewers.append(Reviewer(opened.enter_context(browser.new_page()), url, name))
            reviewers[-1].url = url
            return reviewers[-1]

        yield seat
    assert [error for reviewer in reviewers for error in reviewer.errors] == []


def votes(folder):
    return [(each.item, each.reviewer, each.shares) for _, each in desk_at(folder).review.votes]


def seen_class(reviewer):
    return {colour: name for name, colour in COLOURS.items()}[reviewer.pixel()]


def test_images_are_corrected_by_keyboard_exported_and_trained_on(sit, images, tmp_path):
    reviewer = sit(images)
    for _ in range(4):
        assert "likely wrong" in reviewer.text("#about")
        reviewer.press(str(CLASSES.index(seen_class(reviewer)) + 1))
    reviewer.press("Enter")
    assert reviewer.text("#counts") == "5 of 60 samples checked"
    assert reviewer.text("#estimate").startswith("4 errors found, about ")

    reviewer.press("x", "Enter")
    expect(reviewer.page.locator("#outcome")).to_contain_text("answered 5 of 60 samples, and corrected 4 labels")
    run = dubio.train(images / "reviewed/labels.csv", tmp_path / "run", features=FEATURES, folds=2)
    trained = read(run.folder / "audit.csv").sort_values("input_row")
    assert np.flatnonzero(trained["given"] != np.array(CLASSES)[TRUTH]).tolist() == [WRONG[-1]]
    assert trained["label_weight"].value_counts().to_dict() == {1: 55, 3: 5}


def test_doubt_takes_three_keys_and_undo_takes_it_back(sit, images):
    reviewer = sit(images)
    first = reviewer.title
    reviewer.press("w", "Escape", "e", "3")
    assert votes(images) == []
    reviewer.press("1")
    assert votes(images) == [(first, "Reader 1", {"red": 0.7, "blue": 0.3})]

    second = reviewer.title
    reviewer.press("s", "u")
    assert reviewer.title == second
    reviewer.press("u")
    assert reviewer.title == first
    assert votes(images) == []


def test_the_next_sample_is_loaded_before_the_answer(sit, images):
    reviewer = sit(images)
    loaded = "performance.getEntriesByType('resource').filter(({ name }) => name.includes('/samples/')).length > 1"
    while not reviewer.page.evaluate(loaded):
        reviewer.settle()
    reviewer.page.route("**/samples/*", lambda route: route.abort())
    reviewer.press("Enter")
    assert seen_class(reviewer) == CLASSES[TRUTH[int(reviewer.title.removeprefix("case-"))]]


def test_a_grid_page_is_kept_at_once_and_undone_at_once(sit, images):
    reviewer = sit(images)
    reviewer.press("g", "ArrowRight", "2", "Shift+Enter")
    assert len(votes(images)) == 24
    assert reviewer.text("#position") == "25 of 60 in this list"
    reviewer.press("u")
    assert [shares for *_, shares in votes(images)] == [{"green": 1}]

    reviewer.choose("[name=Patient]", "000")
    reviewer.choose("[name=Class]", "blue")
    assert reviewer.page.locator(".cell").count() == 4
    reviewer.press("Shift+Enter")
    assert "end of this list" in reviewer.text("#stage")


def test_two_reviewers_stay_apart_and_a_blind_one_sees_no_label(sit, images):
    first = sit(images)
    second, item = sit(first.url, "<img src=x> Reader 2"), first.title
    first.press("1")
    assert "Reader 1" not in second.text("#about")
    second.press("b")
    assert second.text("#about") == "Sample 1\nBlind: the given label and the model's opinion are hidden."
    second.press("Enter", "2")
    assert votes(images) == [(item, "Reader 1", {"blue": 1}), (item, "<img src=x> Reader 2", {"green": 1})]

    first.choose("#show", "disputed")
    assert first.title == item
    assert "<img src=x> Reader 2\ngreen" in first.text(".evidence")


@contextmanager
def command_line(folder):
    command = [sys.executable, "-c", "from dubio.cli import main; main()", "review", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_killed_server_loses_no_answer_and_the_page_says_what_was_not_saved(sit, images):
    with command_line(images) as url:
        reviewer = sit(url)
        first = reviewer.title
        reviewer.press("2")
    second = reviewer.title
    reviewer.press("3")
    assert "NOT saved" in reviewer.text("#failure")
    assert reviewer.title == second

    reviewer = sit(images)
    assert (reviewer.title, reviewer.text("#counts")) == (second, "1 of 60 samples checked")
    assert votes(images) == [(first, "Reader 1", {"green": 1})]

    (images / DATABASE).rename(images / "away")
    reviewer.press("3")
    assert "NOT saved" in reviewer.text("#failure")
    (images / "away").rename(images / DATABASE)
    reviewer.press("3")
    expect(reviewer.page.locator("#failure")).to_be_hidden()
    assert len(votes(images)) == 2


def test_a_signal_shows_its_spike_where_it_is(sit, tmp_path):
    np.save(tmp_path / "spike.npy", np.eye(1, 200_000, 150_000)[0] * [[1], [0]])
    reviewer = sit(audited(label_table().assign(path="spike.npy"), tmp_path), sample_rate=500)
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(reviewer.picture().partition(",")[2]))), int)
    trace = (pixels[..., 2] - pixels[..., 0] > 100) & (pixels[..., 3] > 100)
    baseline, spike = np.flatnonzero(trace.any(axis=0)), np.flatnonzero(trace[len(trace) // 5]).mean()
    assert (spike - baseline[0]) / np.ptp(baseline) == pytest.approx(0.75, abs=0.01)


def test_features_show_as_values_and_many_classes_are_found_by_name(sit, rows):
    reviewer = sit(rows, features=FEATURES, classes=[f"<b>kind {number}" for number in range(20)])
    item = reviewer.title
    assert reviewer.page.locator(".values > div").count() == FEATURES.shape[1]
    reviewer.press("/")
    reviewer.page.keyboard.type("d 17")
    assert reviewer.page.locator("#classes button:visible").all_inner_texts() == ["<b>kind 17"]
    reviewer.press("Enter")
    assert votes(rows) == [(item, "Reader 1", {"<b>kind 17": 1})]


def test_a_doppler_event_is_seen_heard_and_counted(sit, events):
    reviewer = sit(events, classes=["solid", "gas", "artifact"])
    forward, reverse = (sum(sum(reviewer.pixel(x, down)) for x in (0.3, 0.5, 0.7)) for down in (0.36, 0.66))
    assert forward > 2 * reverse
    assert "cm/s" in reviewer.text(".facts")
    reviewer.page.evaluate("""const play = Audio.prototype.play;
        window.heard = new Promise((ended) => (Audio.prototype.play = function () {
            this.onloadedmetadata = () => ended(this.duration);
            return play.call(this);
        })); null""")
    reviewer.press(" ")
    assert reviewer.page.evaluate("window.heard") == pytest.approx(0.25, abs=0.01)

    reviewer.press("e", "2", "1", "3", "x", "Enter")
    expect(reviewer.page.locator("#outcome")).to_contain_text("0 solid, 1 gas and 1 artifact")


def test_a_tile_is_seen_in_its_surroundings_and_on_its_slide_under_layers(sit, tiles):
    reviewer = sit(tiles)
    first, (red, green, _) = reviewer.title, reviewer.pixel()
    assert red > green
    reviewer.press("m")
    while not any(reviewer.pixel()):
        reviewer.settle()
    pictures = [reviewer.picture()]
    for key in "hdc+":
        reviewer.press(key)
        pictures.append(reviewer.picture())
    assert len(set(pictures)) == 5

    reviewer.press("-")
    canvas = reviewer.page.locator("#stage canvas")
    size = canvas.bounding_box()
    # The square slide fills the canvas's height. This is the middle of the tile at 192, 96.
    canvas.click(position={"x": size["width"] / 2 + size["height"] * 16 / 384, "y": size["height"] * 112 / 384})
    reviewer.settle()
    reviewer.press("1", "ArrowDown", "3")
    slide = first.partition(" ")[0]
    assert votes(tiles) == [
        (f"slides/{slide}:192,96", "Reader 1", {"healthy": 1}),
        (f"slides/{slide}:192,128", "Reader 1", {"low grade": 1}),
    ]
