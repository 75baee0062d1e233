"""Small output folders with a planted truth, and ways to answer in them without a browser."""

import numpy as np
import pandas as pd
from PIL import Image

import dubio
from dubio.review.desk import Desk
from dubio.review.materials import Showing
from dubio.review.review import Review

COLOURS = {"blue": (20, 40, 220), "green": (20, 200, 40), "red": (220, 30, 30)}
CLASSES = list(COLOURS)
COUNT = 60
# Each of these is labelled as the next class. The first four are for training, and the last is a test item.
WRONG = (7, 20, 33, 41, 55)
TRUTH = np.arange(COUNT) % 3
FEATURES = 4 * np.eye(3, 6)[TRUTH] + np.random.default_rng(0).normal(size=(COUNT, 6))


def label_table():
    """Six patients of ten items each, of whom the last is for testing."""
    given = (TRUTH + np.isin(np.arange(COUNT), WRONG)) % 3
    return pd.DataFrame(
        {
            "item": [f"case-{index}" for index in range(COUNT)],
            "label": np.array(CLASSES)[given],
            "patient": [f"00{index // 10}" for index in range(COUNT)],
            "split": np.where(np.arange(COUNT) < 50, "train", "test"),
        }
    )


def with_images(table, folder):
    """Give each item a square of its true colour, in a folder that is named for its label."""
    paths = [f"{label}/{item}.png" for item, label in zip(table["item"], table["label"], strict=True)]
    for index, path in enumerate(paths):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        image = Image.new("RGB", (16, 16), COLOURS[CLASSES[TRUTH[index]]])
        image.putpixel((0, 0), (index, 0, 0))
        image.save(folder / path)
    return table.assign(path=paths)


def audited(table, folder, **options):
    """Audit a table with the probabilities of a model that knows the truth, and return the output folder."""
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "labels.csv", index=False)
    scores = np.exp(FEATURES[: len(table), :3] + 3 * np.eye(3)[TRUTH[: len(table)]])
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    output = dubio.audit_labels(folder / "labels.csv", folder / "audit", probs=probabilities, overwrite=True, **options)
    return output.folder


def desk_at(folder, **showing):
    return Desk(Review.read(folder, Showing(**showing)))


def index_of(desk, item):
    return desk.docket.labels.items.tolist().index(item)


def say(desk, reviewer, item, scores):
    """Answer an item, by its name or position, with a class or with scores."""
    index = index_of(desk, item) if isinstance(item, str) else int(item)
    desk.answer(reviewer, {index: {scores: 1} if isinstance(scores, str) else scores}, blind=False)


def read(path, index="item"):
    table = pd.read_csv(path, dtype={"item": str, "patient": str}, keep_default_na=False, na_values=[""])
    return table.set_index(index) if index else table
