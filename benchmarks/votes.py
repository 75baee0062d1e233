"""Consensus beside crowd-kit: accuracy, calibration and speed.

    python benchmarks/votes.py DATA [--only accuracy|features|simulated|speed]

DATA holds `votes/<table>/votes.csv` and `truth.csv`. crowd-kit is no dependency of dubio: install it to run this.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

from dubio.labels import read_labels
from dubio.labels.consensus import find_consensus
from dubio.workflows.consensus import combine_votes

TABLES = ("bluebird", "dog", "labelme", "music", "rte", "sentiment", "weather", "web")
MILLION = 1_000_000


def ours(votes: pd.DataFrame, features: Path | None = None) -> pd.DataFrame:
    """Probabilities, with a row for each item and a column for each class."""
    items = combine_votes(votes, features).items.set_index("item")
    return items.filter(regex="^p_").rename(columns=lambda name: name[2:])


def peer(model: type) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """The same from one of crowd-kit's models, with its default settings."""
    return lambda votes: model().fit_predict_proba(votes.rename(columns={"item": "task", "annotator": "worker"}))


METHODS = {"dubio": ours, "Dawid-Skene": peer(DawidSkene), "majority": peer(MajorityVote)}


def scores(probabilities: pd.DataFrame, truth: pd.Series) -> pd.Series:
    """Accuracy in percent, log loss, and the points by which confidence exceeds accuracy."""
    probabilities = probabilities.rename(index=str, columns=str).loc[truth.index.astype(str)]
    chances, right = probabilities.to_numpy(), probabilities.columns.get_indexer(truth.astype(str))
    tied = chances == chances.max(axis=1, keepdims=True)
    accuracy = (tied[np.arange(len(right)), right] / tied.sum(axis=1)).mean()
    return pd.Series(
        {
            "accuracy": 100 * accuracy,
            "log loss": -np.log(chances[np.arange(len(right)), right].clip(min=1e-6)).mean(),
            "overconfidence": 100 * (chances.max(axis=1).mean() - accuracy),
        }
    )


def compared(votes: pd.DataFrame, truth: pd.Series) -> pd.Series:
    """Every method's scores on one table."""
    return pd.concat({name: scores(method(votes), truth) for name, method in METHODS.items()}).swaplevel().sort_index()


def load(data: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A table's votes and its truth."""
    folder = data / "votes" / name
    return pd.read_csv(folder / "votes.csv"), pd.read_csv(folder / "truth.csv", index_col="item")["label"]


def simulate(items: int, classes: int, annotators: int, each: int, imbalance: float, seed: int = 0) -> tuple:
    """Votes by annotators who know the answer 30% to 80% of the time and otherwise guess, and the truth."""
    random = np.random.default_rng(seed)
    shares = np.geomspace(imbalance, 1, classes)
    truth = random.choice(classes, items, p=shares / shares.sum())
    item = np.repeat(np.arange(items), each)
    annotator = (random.integers(annotators, size=(items, 1)) + np.arange(each)).ravel() % annotators
    knows = random.random(len(item)) < random.uniform(0.3, 0.8, annotators)[annotator]
    label = np.where(knows, truth[item], random.integers(classes, size=len(item)))
    return pd.DataFrame({"item": item, "annotator": annotator, "label": label}), pd.Series(truth)


def accuracy(data: Path) -> pd.DataFrame:
    """From the votes alone."""
    table = pd.DataFrame({name: compared(*load(data, name)) for name in TABLES})
    return table.assign(mean=table.mean(axis=1))


def features(data: Path) -> pd.DataFrame:
    """LabelMe with its features."""
    votes, truth = load(data, "labelme")
    return scores(ours(votes, data / "votes/labelme/features.npy"), truth).to_frame("labelme")


def simulated(_: Path) -> pd.DataFrame:
    """Small panels and rare classes, which the public tables lack. Each is the mean of five seeds."""
    cases = {
        "2 classes, 20:1": (1000, 2, 5, 3, 20),
        "4 classes, 2:1": (300, 4, 6, 3, 2),
        "4 classes, 7:1": (300, 4, 6, 3, 7),
        "8 classes, 20:1": (2000, 8, 10, 3, 20),
    }
    return pd.DataFrame(
        {name: sum(compared(*simulate(*case, seed)) for seed in range(5)) / 5 for name, case in cases.items()}
    )


def speed(data: Path) -> pd.DataFrame:
    """CPU seconds on a million votes: simulated ones, and real tables' items drawn again and again."""
    tables = {"simulated": simulate(MILLION // 5, 4, 500, 5, 1)[0]}
    for name in ("dog", "sentiment", "web"):
        votes = load(data, name)[0]
        copies = (votes.assign(item=votes["item"] + copy * len(votes)) for copy in range(MILLION // len(votes) + 1))
        tables[name] = pd.concat(copies, ignore_index=True).head(MILLION)

    def seconds(work: Callable, given: object) -> float:
        start = time.process_time()
        work(given)
        return time.process_time() - start

    rows = {}
    for name, votes in tables.items():
        theirs, whole = seconds(METHODS["Dawid-Skene"], votes), seconds(combine_votes, votes)
        model = seconds(find_consensus, read_labels(votes).labels)
        rows[name] = {"crowd-kit": theirs, "combine_votes": whole, "ratio": theirs / whole, "without reading": model}
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, features, simulated, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        print(f"\n{parts[name].__doc__}\n{parts[name](options.data).round(2).to_string()}", flush=True)
