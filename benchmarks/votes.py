"""Consensus beside crowd-kit: accuracy, calibration and speed.

    python benchmarks/votes.py DATA [--only accuracy|features|readers|simulated|rare|grades|speed]

DATA holds `votes/<table>/votes.csv` and `truth.csv`, and `ecg-readers/reads.csv` and `truth.csv`.
crowd-kit is no dependency of dubio: install it to run this.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

from dubio.labels import Columns, read_labels
from dubio.labels.consensus import find_consensus
from dubio.workflows.consensus import combine_votes

TABLES = ("bluebird", "dog", "labelme", "music", "rte", "sentiment", "weather", "web")
MILLION = 1_000_000


def ours(votes: pd.DataFrame, features: Path | None = None, columns: Columns | None = None) -> pd.DataFrame:
    """Probabilities, with a row for each item and a column for each class."""
    items = combine_votes(votes, features, columns=columns).items.set_index("item")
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


def judged(panels: Iterable[tuple[pd.DataFrame, pd.Series]]) -> pd.Series:
    """Over several panels' votes of 0 or 1: the errors, expected and real, and the raters' sensitivities."""
    rows = []
    for votes, truth in panels:
        items, annotators = combine_votes(votes)
        chance = items["p_1"].to_numpy()
        positive = truth.loc[items["item"].astype(int)].to_numpy() == 1
        found = votes[votes["item"].map(truth) == 1].groupby("annotator")["label"].mean().rename(index=str)
        value, low, high = (
            annotators.set_index("annotator").loc[found.index, f"true_1_said_1{end}"] for end in ("", "_low", "_high")
        )
        rows.append(
            {
                "expected errors": np.minimum(chance, 1 - chance).sum(),
                "real errors": ((chance > 0.5) != positive).sum(),
                "sensitivities": len(found),
                "within their intervals": found.between(low, high).sum(),
                "estimated less true, points": 100 * (value - found).mean(),
                "width of an interval, points": 100 * (high - low).mean(),
            }
        )
    table = pd.DataFrame(rows)
    return table.sum().where(~table.columns.str.endswith("points"), table.mean())


def readers(data: Path) -> pd.DataFrame:
    """Six rare findings in 827 ECGs, with one consensus for each."""
    reads = pd.read_csv(data / "ecg-readers/reads.csv")
    truth = pd.read_csv(data / "ecg-readers/truth.csv", index_col="item")
    everyone = reads["annotator"].unique()
    # The truth owes much to the two cardiologists, so the other three are the harder test.
    others = [name for name in everyone if not name.startswith("cardiologist")]
    cases = {
        "all five": [everyone],
        "the other three": [others],
        "every three": combinations(everyone, 3),
        "every two of the others": combinations(others, 2),
    }

    def panel(names: Iterable[str], finding: str) -> tuple[pd.DataFrame, pd.Series]:
        votes = reads.loc[reads["annotator"].isin(names), ["item", "annotator", finding]]
        return votes.rename(columns={finding: "label"}), truth[finding]

    return pd.DataFrame(
        {case: judged(panel(names, finding) for names in panels for finding in truth) for case, panels in cases.items()}
    )


def long_form(answers: np.ndarray) -> pd.DataFrame:
    """A row for each of the (items, raters) answers."""
    item, annotator = np.indices(answers.shape)
    return pd.DataFrame({"item": item.ravel(), "annotator": annotator.ravel(), "label": answers.astype(int).ravel()})


def simulate_severity(
    items: int, raters: int, shares: list[float], seed: int, noise: float = 0.3
) -> tuple[pd.DataFrame, pd.Series]:
    """Votes by raters who misjudge a severity, partly together, and then cut it into classes; and the truth."""
    random = np.random.default_rng(seed)
    cuts = [NormalDist().inv_cdf(share) for share in np.cumsum(shares)[:-1]]
    severity, shared = random.normal(size=(2, items, 1))
    seen = severity + 0.1 * shared + noise * (random.normal(size=(items, raters)) + random.normal(size=raters) / 2)
    return long_form(np.digitize(seen, cuts)), pd.Series(np.digitize(severity[:, 0], cuts))


def simulate_independent(items: int, raters: int, shares: list[float], seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Votes by independent raters with sensitivities of 65 to 95% and specificities from 98.5%; and the truth."""
    random = np.random.default_rng(seed)
    truth = random.random(items) < shares[1]
    chances = np.where(truth[:, None], random.uniform(0.65, 0.95, raters), random.uniform(0.001, 0.015, raters))
    return long_form(random.random(chances.shape) < chances), pd.Series(truth.astype(int))


def rare(_: Path) -> pd.DataFrame:
    """A simulated finding in 3% of 1,000 items, summed over ten seeds."""
    kinds = {"independent": simulate_independent, "erring together": simulate_severity}
    return pd.DataFrame(
        {
            f"{raters} {kind}": judged(make(1000, raters, [0.97, 0.03], seed) for seed in range(10))
            for kind, make in kinds.items()
            for raters in (3, 5)
        }
    )


def grades(_: Path) -> pd.DataFrame:
    """Five simulated grades in 300 items, each with votes by two of six raters. The mean of ten seeds."""

    def measure(order: range, seed: int) -> pd.Series:
        votes, truth = simulate_severity(300, 6, [0.2] * 5, seed, noise=0.6)
        votes = votes.groupby("item").sample(2, random_state=seed)
        found, given = ours(votes, columns=Columns(order=order)), votes.groupby("item")["label"]
        beyond = ~found.rename(index=int).idxmax(axis=1).astype(int).between(given.min(), given.max())
        return pd.concat([scores(found, truth), pd.Series({"beyond the votes, %": 100 * beyond.mean()})])

    orders = {"with --order": range(5), "without": range(0)}
    return pd.DataFrame({name: sum(measure(order, seed) for seed in range(10)) / 10 for name, order in orders.items()})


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
    parts = {part.__name__: part for part in (accuracy, features, readers, simulated, rare, grades, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        print(f"\n{parts[name].__doc__}\n{parts[name](options.data).round(2).to_string()}", flush=True)
